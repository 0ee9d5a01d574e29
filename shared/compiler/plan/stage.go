package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// Run plans each workflow that is triggered and has no error so far. A workflow that cannot be planned gets
// diagnostics and no plans.
func Run(s *stream.Stream, runners config.Runners) error {
	if len(s.Jobs) > 0 || s.Admission != nil {
		return errors.New("the stream is already planned")
	}
	g := newGraph(s)
	facts, jobCounts := map[string]*stream.Facts{}, map[string]int{}
	environments := map[string]stream.Environments{}
	for _, f := range s.Facts {
		facts[f.Root] = f
		environments[f.Root] = f.Environments
		if f.Environments != nil {
			f.Environments = nil // every job receives the facts, but only its own environment
			s.SetDigest(f)
		}
	}
	for _, w := range s.ListRunnableWorkflows() {
		event := s.FindEvent(w)
		switch {
		case w.Locks == nil:
			return fmt.Errorf("%s: %w", w.Name(), ErrNotLocked)
		case event == nil || facts[w.Root] == nil || w.Definition == nil:
			return fmt.Errorf("%s: the stream has no event for it", w.Name())
		}
		p := &planner{runners: runners, environments: environments[w.Root], remainingJobs: MaxJobs - jobCounts[w.Root], setDigest: s.SetDigest}
		p.planWorkflow(g.addWorkflow(w, event, facts[w.Root], w.Inputs))
		s.AddDiagnostics(w, p.diagnostics.Sorted()...)
		if p.diagnostics.HasErrors() {
			continue
		}
		w.Planned = true
		jobCounts[w.Root] = MaxJobs - p.remainingJobs
		s.Jobs = append(s.Jobs, p.Jobs...)
		s.Plans = append(s.Plans, p.Plans...)
		s.Deferred = append(s.Deferred, p.Deferred...)
	}
	dropUntriggered(s, g)
	return nil
}

// dropUntriggered removes the locks and errors of untriggered workflows, so that the order of the event and
// lock stages does not affect the stream.
func dropUntriggered(s *stream.Stream, g *Graph) {
	untriggered, used := map[string]bool{}, map[*stream.Lock]bool{}
	for _, w := range s.Workflows {
		if w.Untriggered != "" && w.Locks != nil && !w.KeepLocks {
			untriggered[w.Name()] = true
			w.Locks = nil
		}
	}
	if len(untriggered) == 0 {
		return
	}
	for _, w := range s.Workflows {
		for _, lock := range lockset.CollectTransitive(w.Locks, func(d stream.Digest) *stream.Lock { return g.Locks[d] }) {
			used[lock] = true
		}
	}
	s.Locks = slices.DeleteFunc(s.Locks, func(lock *stream.Lock) bool { return !used[lock] })
	s.Diagnostics = slices.DeleteFunc(s.Diagnostics, func(d *diag.Diagnostic) bool { return untriggered[d.Workflow] && d.Severity == diag.Error })
}

// ErrNotLocked is returned for a stream that skipped the lock stage.
var ErrNotLocked = errors.New("the workflow is not locked")
