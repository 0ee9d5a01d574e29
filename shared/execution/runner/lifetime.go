package runner

import (
	"cmp"
	"context"
	"time"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// GitHub's defaults for `timeout-minutes` and `cancel-timeout-minutes`.
const (
	defaultJobTimeout    = 360 * time.Minute
	defaultCancelTimeout = 5 * time.Minute
)

// A jobLifetime has the three contexts that stop a job, from the first to be cancelled to the last.
type jobLifetime struct {
	// jobCtx is cancelled on job cancellation or timeout-minutes. Steps whose `if` is still true keep running.
	jobCtx context.Context
	// stepCtx is cancelled cancel-timeout-minutes after jobCtx, or with killCtx. It stops every step.
	stepCtx context.Context
	// killCtx is [Task.Kill].
	killCtx context.Context
}

func (l *jobLifetime) isCancelled() bool { return l.jobCtx.Err() != nil }

// startTimeouts starts the job's timeout-minutes, evaluated in scope.
func startTimeouts(ctx context.Context, task Task, scope *expr.Scope, cleanups *cleanupStack) (*jobLifetime, error) {
	timeout, err := evaluateTimeout(task.Node.Definition.TimeoutMinutes, scope)
	if err != nil {
		return nil, err
	}
	cancelTimeout, err := evaluateTimeout(task.Node.Definition.CancelTimeoutMinutes, scope)
	if err != nil {
		return nil, err
	}
	timeout = cmp.Or(timeout, defaultJobTimeout)

	jobCtx, cancelJob := context.WithTimeoutCause(ctx, timeout, stream.NewCancellation(stream.ReasonTimeout, "the job exceeded its timeout of %v", timeout))
	stepCtx, cancelSteps := context.WithCancelCause(task.Kill)
	stopCancelTimer := context.AfterFunc(jobCtx, func() {
		select {
		case <-time.After(cmp.Or(cancelTimeout, defaultCancelTimeout)):
			cancelSteps(context.Cause(jobCtx))
		case <-stepCtx.Done():
		}
	})
	cleanups.pushFunc(func() {
		stopCancelTimer()
		cancelJob()
		cancelSteps(nil)
	})
	return &jobLifetime{jobCtx: jobCtx, stepCtx: stepCtx, killCtx: task.Kill}, nil
}

// evaluateTimeout evaluates a number of minutes. It returns 0, for no timeout, unless the number is positive.
func evaluateTimeout(template *workflow.Template, scope *expr.Scope) (time.Duration, error) {
	const maxMinutes = 1e6 // prevents an overflow
	minutes, err := template.AsNumber(scope)
	if !(minutes > 0) { // also NaN
		return 0, err
	}
	return time.Duration(min(minutes, maxMinutes) * float64(time.Minute)), nil
}
