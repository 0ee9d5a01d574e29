package jobstate

import (
	"context"
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// EvaluateCondition returns nil if the `if` of n is true. Otherwise it returns the evaluation error,
// or cancelCause, or an error with status skipped. cancelCause is nil unless the run is cancelled.
func (s *State) EvaluateCondition(n *plan.Node, cancelCause error) error {
	value, err := s.Bind(n).EvaluateCondition(expr.Bool(cancelCause != nil))
	switch {
	case err != nil:
		return err
	case expr.IsTruthy(value):
		return nil
	case cancelCause != nil:
		return cancelCause
	}
	cause := errors.New("the job's condition is false")
	if blocker := s.findBlockingNeed(n); blocker != nil {
		cause = fmt.Errorf("%s did not succeed", blocker.Definition.ID)
	}
	return &stream.JobError{Status: stream.Skipped, Reason: stream.ReasonCondition, Err: cause}
}

// EvaluateCallChain is [State.EvaluateCondition], in a run that is not cancelled,
// for each call that leads to n, outermost first, and then for n.
func (s *State) EvaluateCallChain(n *plan.Node) error {
	if caller := n.Workflow.Caller; caller != nil {
		if err := s.EvaluateCallChain(caller); err != nil {
			return err
		}
	}
	return s.EvaluateCondition(n, nil)
}

// StartJob evaluates the condition of n and returns the context to run it in. As on GitHub, a job
// whose condition is true in a cancelled run ignores runCtx; only killCtx cancels it.
// The caller must call release, also after an error.
func (s *State) StartJob(runCtx, killCtx context.Context, n *plan.Node) (_ context.Context, release func(), _ error) {
	if err := s.EvaluateCondition(n, context.Cause(runCtx)); err != nil {
		return nil, func() {}, err
	}
	if s.EvaluateCondition(n, context.Canceled) != nil {
		return runCtx, func() {}, nil
	}
	jobCtx, cancel := context.WithCancelCause(context.WithoutCancel(runCtx))
	stop := context.AfterFunc(killCtx, func() { cancel(context.Cause(killCtx)) })
	return jobCtx, func() { stop(); cancel(nil) }, context.Cause(killCtx)
}

// findBlockingNeed returns a transitive need that did not succeed and so skips n.
// It returns nil if there is none, or if the condition of n calls a status function.
func (s *State) findBlockingNeed(n *plan.Node) *plan.Node {
	if n.RunsAfterFailure() {
		return nil
	}
	for needs := n.Needs(); len(needs) > 0; {
		switch outcome := s.GetOutcome(needs[0]); {
		case outcome.Status == "": // only the result of its dependent was recorded
			return nil
		case outcome.Status != stream.Success:
			return needs[0]
		case outcome.Upstream.Unsuccessful:
			needs = needs[0].Needs()
		default:
			needs = needs[1:]
		}
	}
	return nil
}
