package runner

import (
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/model/stream"
)

// An outcome is the status of a step or of a list of steps.
type outcome struct {
	status stream.Status
	// The remaining fields describe the first failure.
	reason   stream.Reason
	stepName string
	message  string
	exitCode int
}

var (
	successOutcome = outcome{status: stream.Success}
	skippedOutcome = outcome{status: stream.Skipped}
)

// newErrorOutcome returns the outcome of the step stepName, which ended with err.
func newErrorOutcome(stepName string, err error) outcome {
	jobErr := stream.AsJobError(err, stream.ReasonStepFailed)
	exitCode, _ := errors.AsType[exitError](err)
	return outcome{status: jobErr.Status, reason: jobErr.Reason, stepName: stepName, message: err.Error(), exitCode: int(exitCode)}
}

// merge returns the more severe of o and next, or o if they are equally severe.
func (o outcome) merge(next outcome) outcome {
	if o.status.Merge(next.status) != o.status {
		return next
	}
	return o
}

// allowsContinueOnError reports whether `continue-on-error` applies to o. It never applies to a refusal or an outage.
func (o outcome) allowsContinueOnError() bool {
	return o.status == stream.Failure && o.reason != stream.ReasonRefused && o.reason != stream.ReasonOutage
}

// toError returns nil unless o is a failure or a cancellation.
func (o outcome) toError() error {
	if o.status == stream.Success || o.status == stream.Skipped {
		return nil
	}
	return nestedStepError{o}
}

// A nestedStepError is the outcome of composite or background steps, which have already logged their errors.
type nestedStepError struct{ outcome outcome }

func (e nestedStepError) Error() string { return e.outcome.message }

// An exitError is the non-zero exit code of a step's process.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("the process exited with code %d", int(e)) }

// runInternalStep logs fn as a step that belongs to the runner and not to the workflow.
func runInternalStep(log *joblog.Log, name string, fn func(*joblog.Step) error) outcome {
	stepLog := log.StartStep(joblog.StepOptions{Name: name})
	result := successOutcome
	if err := fn(stepLog); err != nil {
		result = newErrorOutcome(name, stream.AsJobError(err, stream.ReasonInvalid))
		stepLog.Error(result.message)
	}
	stepLog.Close()
	stepLog.ReportOutcome(joblog.Outcome(result.status))
	return result
}
