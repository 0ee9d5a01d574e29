package jobstate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Filter chooses a subgraph to run. The zero value selects every job.
type Filter struct {
	// JobIDs are top-level jobs. Their needs also run, unless PreviousResults covers them.
	JobIDs []string
	// Matrix chooses among the rows of those jobs.
	Matrix          MatrixFilter
	PreviousResults []*stream.Result
}

// A FilterError reports a [Filter] that does not match the workflows.
type FilterError struct{ error }

type jobMode int

const (
	modeIgnore  jobMode = iota // no selected job needs it
	modeRun                    // it runs
	modeRestore                // its results come from a previous run
)

// A Selection is the result of applying a [Filter] to a graph.
type Selection struct {
	Workflows []*plan.WorkflowInstance // those that have a job to run
	Recorded  RecordedResults

	filter Filter
	modes  map[stream.JobRef]jobMode // of top-level jobs
}

// Select applies filter to the admitted workflows. It fails if a selected job
// needs one that has neither a plan in the stream nor a previous result.
func Select(workflows []*plan.WorkflowInstance, filter Filter) (*Selection, error) {
	s := &Selection{Recorded: IndexResults(filter.PreviousResults), filter: filter, modes: map[stream.JobRef]jobMode{}}
	var jobIDs []string
	for _, workflow := range workflows {
		previousCount := len(s.modes)
		for _, n := range slices.Backward(workflow.Nodes) { // dependents first
			jobIDs = append(jobIDs, n.Definition.ID)
			if err := s.assignMode(n); err != nil {
				return nil, err
			}
		}
		if len(s.modes) > previousCount {
			s.Workflows = append(s.Workflows, workflow)
		}
	}
	if len(jobIDs) == 0 {
		return s, nil
	}
	for _, id := range filter.JobIDs {
		if !containsJobID(jobIDs, id) {
			return nil, newUnknownJobError(id, jobIDs)
		}
	}
	return s, s.checkMatrix((*plan.WorkflowInstance).Walk)
}

func containsJobID(jobIDs []string, id string) bool {
	return slices.ContainsFunc(jobIDs, func(candidate string) bool { return strings.EqualFold(candidate, id) })
}

func newUnknownJobError(id string, jobIDs []string) error {
	if closest, ok := diag.FindClosest(id, jobIDs); ok {
		return &FilterError{fmt.Errorf("no triggered workflow has a job %q: did you mean %q?", id, closest)}
	}
	return &FilterError{fmt.Errorf("no triggered workflow has a job %q", id)}
}

// assignMode sets the mode of a top-level job whose dependents already have theirs.
func (s *Selection) assignMode(n *plan.Node) error {
	ref := n.Ref()
	switch {
	case s.isRequested(n) && hasPlans(n):
		s.modes[ref] = modeRun
	case s.modes[ref] == modeIgnore:
		return nil
	case s.Recorded.Contains(n):
		s.modes[ref] = modeRestore
	case hasPlans(n):
		s.modes[ref] = modeRun
	default:
		return newMissingPlanError(n)
	}
	for _, need := range n.Needs() {
		if s.modes[ref] == modeRun || s.Recorded.Contains(need) {
			s.modes[need.Ref()] = modeRestore // until assignMode reaches it
		}
	}
	if s.modes[ref] != modeRun {
		return nil
	}
	return s.checkCalledJobs(n)
}

// checkCalledJobs fails if a job that n calls needs one that was filtered out of the stream.
func (s *Selection) checkCalledJobs(n *plan.Node) (err error) {
	for _, called := range n.Calls {
		called.Walk(func(job *plan.Node) {
			if err == nil && !hasPlans(job) && !s.Recorded.Contains(job) && isNeeded(job) {
				err = newMissingPlanError(job)
			}
		})
	}
	return err
}

// isNeeded reports whether a job with plans needs n, or needs a call that leads to n.
func isNeeded(n *plan.Node) bool {
	for ; n != nil; n = n.Workflow.Caller {
		for _, sibling := range n.Workflow.Nodes {
			if slices.ContainsFunc(sibling.Needs(), func(need *plan.Node) bool { return need.Definition == n.Definition }) && hasPlans(sibling) {
				return true
			}
		}
	}
	return false
}

func newMissingPlanError(n *plan.Node) error {
	return fmt.Errorf("%s: job %s is needed, but the stream has no plan for it and there is no earlier result", n.Workflow.TopLevel.Name(), n.Name())
}

// isRequested reports whether the filter names n, or the top-level job that calls it.
func (s *Selection) isRequested(n *plan.Node) bool {
	return len(s.filter.JobIDs) == 0 || containsJobID(s.filter.JobIDs, n.Ref().Job)
}

// hasPlans reports whether the stream has anything to run for n.
func hasPlans(n *plan.Node) (found bool) {
	n.Walk(func(job *plan.Node) { found = found || len(job.Plans) > 0 || job.Deferred != nil })
	return found
}

// ShouldRun reports whether n runs. Any other job gets its outcome from [State.Restore].
func (s *Selection) ShouldRun(n *plan.Node) bool {
	if n.Workflow.Caller == nil {
		return s.modes[n.Ref()] == modeRun
	}
	return hasPlans(n)
}

// RestoredResults returns the previous results that the selected jobs depend on.
func (s *Selection) RestoredResults() []*stream.Result {
	return s.filterResults(s.filter.PreviousResults, modeRestore)
}

// RetainResults returns those of results whose jobs this run does not run again.
func (s *Selection) RetainResults(results []*stream.Result) []*stream.Result {
	return s.filterResults(results, modeRestore, modeIgnore)
}

func (s *Selection) filterResults(results []*stream.Result, modes ...jobMode) (matching []*stream.Result) {
	for _, result := range results {
		topLevelJob := stream.JobRef{Workflow: result.Workflow, Job: result.Job, Node: result.Job}
		if slices.Contains(modes, s.modes[topLevelJob]) {
			matching = append(matching, result)
		}
	}
	return matching
}
