// Package retry repeats a failed operation with exponential backoff.
//
// [Do] runs the loop. The operation classifies its errors with [Permanent] and
// [After], or the [Policy] does with IsRetryable.
package retry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	defaultMultiplier = 2
	defaultMaxDelay   = time.Minute
)

// A Policy bounds the attempts of an operation and sets the delays between them.
type Policy struct {
	// MaxAttempts includes the first attempt. Zero means one attempt.
	MaxAttempts uint
	// InitialDelay is the delay before the second attempt.
	InitialDelay time.Duration
	// Multiplier scales each further delay. Zero means 2.
	Multiplier float64
	// MaxDelay caps the backoff. If [After] requests a longer delay, Do stops. Zero means one minute.
	MaxDelay time.Duration
	// Jitter randomizes each backoff delay by up to this fraction in either direction.
	Jitter float64
	// IsRetryable reports whether another attempt may succeed after err. Nil retries every error.
	IsRetryable func(err error) bool
}

// Permanent marks err so that [Do] returns it without another attempt. Permanent(nil) is nil.
func Permanent(err error) error { return backoff.Permanent(err) }

// After marks err so that [Do] waits for delay, such as a server's Retry-After, instead of the backoff.
func After(delay time.Duration, err error) error { return backoff.RetryAfter(delay, err) }

// Do calls operation until it succeeds or policy allows no further attempt, and returns the last
// error without the mark of [Permanent] or [After]. It starts no delay that would end after the
// deadline of ctx. If ctx is cancelled between attempts, Do returns the cause.
func Do(ctx context.Context, policy Policy, operation func() error) error {
	maxDelay := cmp.Or(policy.MaxDelay, defaultMaxDelay)
	var timeLimit time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeLimit = cmp.Or(time.Until(deadline), -1) // zero would mean no limit
	}
	attempt := func() (struct{}, error) {
		err := operation()
		if delayed, ok := errors.AsType[*backoff.RetryAfterError](err); ok {
			if delayed.Duration > maxDelay || !policy.canRetry(delayed.Unwrap()) {
				err = Permanent(delayed.Unwrap())
			}
		} else if err != nil && !policy.canRetry(err) {
			err = Permanent(err)
		}
		return struct{}{}, err
	}
	_, err := backoff.Retry(ctx, attempt,
		backoff.WithMaxTries(max(policy.MaxAttempts, 1)),
		backoff.WithMaxElapsedTime(timeLimit),
		backoff.WithBackOff(&backoff.ExponentialBackOff{
			InitialInterval:     policy.InitialDelay,
			RandomizationFactor: policy.Jitter,
			Multiplier:          cmp.Or(policy.Multiplier, defaultMultiplier),
			MaxInterval:         maxDelay,
		}))
	return backoff.LastError(err)
}

func (p Policy) canRetry(err error) bool { return p.IsRetryable == nil || p.IsRetryable(err) }

// Sleep waits for delay. If ctx is done first, it returns the cause.
func Sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(delay):
		return nil
	}
}
