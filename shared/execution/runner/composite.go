package runner

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// runCompositeAction runs the pre or main phase of a composite action's steps, in a new frame.
func runCompositeAction(ctx context.Context, s *step, action *invocation, inputs []envvar.Var) error {
	if s.frame.depth >= lock.MaxActionDepth { // the lock stage cannot check this for unlocked actions
		return fmt.Errorf("composite actions are nested more than %d deep", lock.MaxActionDepth)
	}
	inner := &frame{
		state: s.frame.state, stepsContext: expr.NewObject(), outcome: successOutcome,
		file: action.lock.File(), locks: action.lock.Locks,
		github: s.github.Clone().SetString("action_path", action.dir),
		inputs: setVars(expr.NewObject(), inputs), enclosingEnv: s.stepEnv,
		keyPrefix: s.getKey() + "/", depth: s.frame.depth + 1, ignoresCancel: s.ignoresCancel,
	}
	metadata := action.lock.Action
	if s.phase == prePhase {
		s.job.runPreSteps(ctx, inner, metadata.Steps)
		return inner.outcome.toError()
	}
	s.job.runMainSteps(ctx, inner, metadata.Steps)

	outputs, outputsErr := evaluateCompositeOutputs(s.job, inner, metadata)
	s.outputs = outputs
	if lifetime := s.job.lifetime; lifetime.isCancelled() && inner.getStatus(true) == stream.Cancelled {
		inner.outcome = inner.outcome.merge(newErrorOutcome("", context.Cause(lifetime.jobCtx)))
	}
	return cmp.Or(inner.outcome.toError(), inner.file.WrapError(outputsErr))
}

// evaluateCompositeOutputs evaluates each output in the scope of an empty step appended to f. It returns the first error.
func evaluateCompositeOutputs(j *job, f *frame, metadata *workflow.Action) ([]envvar.Var, error) {
	lastStep := newStep(j, f, &workflow.Step{}, mainPhase)
	firstErr := lastStep.evaluateEnv()
	var outputs []envvar.Var
	for _, output := range metadata.Outputs {
		value, err := output.Value.AsString(lastStep.newScope())
		outputs = append(outputs, envvar.Var{Name: output.Name, Value: value})
		firstErr = cmp.Or(firstErr, err)
	}
	return outputs, firstErr
}
