package stream

import (
	"context"
	"errors"
	"fmt"
)

// A JobError is an error with the status and reason of the job that it ends. It is also used as the
// cancellation cause of a job's context.
type JobError struct {
	Status Status
	Reason Reason
	Err    error
}

func (h *JobError) Error() string { return h.Err.Error() }
func (h *JobError) Unwrap() error { return h.Err }

// NewFailure returns an error that fails a job for the given reason.
func NewFailure(reason Reason, format string, args ...any) error {
	return &JobError{Failure, reason, fmt.Errorf(format, args...)}
}

// NewCancellation returns a cause that cancels a job for the given reason.
func NewCancellation(reason Reason, format string, args ...any) error {
	return &JobError{Cancelled, reason, fmt.Errorf(format, args...)}
}

// AsJobError returns err with the status and reason of the [JobError] that it wraps. Any other error becomes a
// failure with defaultReason, or a cancellation if it is [context.Canceled].
func AsJobError(err error, defaultReason Reason) *JobError {
	if halt, ok := errors.AsType[*JobError](err); ok {
		return &JobError{halt.Status, halt.Reason, err}
	}
	if errors.Is(err, context.Canceled) {
		return &JobError{Cancelled, ReasonInterrupted, err}
	}
	return &JobError{Failure, defaultReason, err}
}

// ToResult returns the result of a plan that h ended before it started.
func (h *JobError) ToResult(p *Plan) *Result { return NewResult(p, h.Status, h.Reason, h.Error()) }
