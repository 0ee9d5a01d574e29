package runner

import (
	"context"
	"slices"

	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxBackgroundSteps is how many background steps GitHub runs concurrently. Further steps are queued.
const maxBackgroundSteps = 10

// errCancelledByStep is the cause with which a `cancel` step cancels a background step.
var errCancelledByStep = stream.NewCancellation(stream.ReasonInterrupted, "stopped by a cancel step")

// A backgroundStep has been started, and has not been waited for.
type backgroundStep struct {
	id     string
	state  *jobState // a fork of the job's
	cancel context.CancelCauseFunc
	done   chan struct{}
	result stepResult // set before done is closed
}

// startBackgroundStep starts s, whose frame is a fork of top, if its condition is true.
func startBackgroundStep(ctx context.Context, top *frame, s *step) {
	if result, shouldRun := s.evaluateCondition(s.definition.If); !shouldRun {
		top.recordStep(s.definition.ID, result)
		return
	}
	ctx, cancel := context.WithCancelCause(ctx)
	background := &backgroundStep{id: s.definition.ID, state: s.frame.state, cancel: cancel, done: make(chan struct{})}
	top.backgroundSteps = append(top.backgroundSteps, background)
	slots := top.backgroundSlots
	go func() {
		defer close(background.done)
		defer cancel(nil)
		if slots.Acquire(ctx, 1) != nil {
			background.result = s.finishWithError(context.Cause(ctx))
			return
		}
		defer slots.Release(1)
		background.result = s.runWithTimeout(ctx)
	}()
}

// runControlStep runs a `wait`, `wait-all` or `cancel` step, which GitHub runs regardless of the
// job's status. A background step's outputs, variables and failure take effect only here.
func runControlStep(s *step) stepResult {
	if result, shouldRun := s.evaluateCondition(alwaysCondition()); !shouldRun {
		return result
	}
	f, definition := s.frame, s.definition
	merged := successOutcome
	var remaining []*backgroundStep
	for _, background := range f.backgroundSteps {
		shouldCancel := definition.Cancel != nil && definition.Cancel.Text == background.id
		shouldWait := definition.WaitAll || slices.ContainsFunc(definition.Wait, func(id workflow.String) bool { return id.Text == background.id })
		if !shouldCancel && !shouldWait {
			remaining = append(remaining, background)
			continue
		}
		if shouldCancel {
			background.cancel(errCancelledByStep)
		}
		<-background.done
		for _, changes := range background.state.journal {
			f.state.applyChanges(changes)
		}
		f.addToStepsContext(background.id, background.result)
		if !shouldCancel || background.result.status != stream.Cancelled {
			merged = merged.merge(background.result.conclusion)
		}
	}
	f.backgroundSteps = remaining
	return s.finishWithError(merged.toError())
}
