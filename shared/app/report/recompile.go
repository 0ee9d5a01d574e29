package report

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// recompileStream compiles copies of the input's workflows again, with the event unknown.
func (o Options) recompileStream(ctx context.Context, input *stream.Stream) (*stream.Stream, error) {
	s := (&stream.Stream{Begin: input.Begin, Workflows: input.Workflows, Locks: input.Locks}).Clone()
	s.Workflows = slices.DeleteFunc(s.Workflows, func(w *stream.Workflow) bool { return w.Definition == nil })
	for _, w := range s.Workflows {
		locks := w.Locks
		w.Annotations = stream.Annotations{}
		if len(locks) > 0 {
			w.Locks = locks
		} else if _, err := os.Stat(filepath.Join(s.ResolveRoot(w.Root), w.Path)); err != nil {
			addUnresolvedLocks(s, w) // the checkout is on another machine
		}
	}
	if err := compiler.Compile(ctx, s, compiler.Options{Mode: compiler.Analyze, Config: o.Config, Policy: o.Policy}); err != nil {
		return nil, err
	}
	for _, w := range s.Workflows {
		if len(w.Locks) == 0 {
			addUnresolvedLocks(s, w) // most rules still apply to a workflow that failed to lock
		}
	}
	return s, nil
}

// addUnresolvedLocks gives each `uses` of w a placeholder lock.
func addUnresolvedLocks(s *stream.Stream, w *stream.Workflow) {
	w.Locks = map[string]stream.Digest{}
	addLock := func(uses *workflow.Uses) {
		l := &stream.Lock{Type: stream.LockUnresolved, Uses: uses.Text, Repository: uses.Repository}
		if uses.IsCheckout() {
			l.Type = stream.LockCheckout
		}
		s.SetDigest(l)
		s.Locks = append(s.Locks, l)
		w.Locks[uses.Text] = l.Digest
	}
	workflow.Walk(w.Definition, workflow.Visitor{
		Job: func(job *workflow.Job) {
			if job.Call != nil {
				addLock(&job.Call.Uses)
			}
		},
		Step: func(_ *workflow.Job, step *workflow.Step) {
			if step.Uses != nil {
				addLock(step.Uses)
			}
		},
	})
}
