package retry_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/retry"
)

var (
	errTransient = errors.New("transient")
	errFatal     = errors.New("fatal")
)

func TestDo_SchedulesAttempts(t *testing.T) {
	basic := retry.Policy{MaxAttempts: 4, InitialDelay: time.Second}
	selective := basic
	selective.IsRetryable = func(err error) bool { return errors.Is(err, errTransient) }
	for name, test := range map[string]struct {
		policy          retry.Policy
		timeout         time.Duration
		results         []error // the last one repeats
		expectedSeconds []float64
		expectedErr     error
	}{
		"immediate success":    {basic, 0, []error{nil}, []float64{0}, nil},
		"success after errors": {basic, 0, []error{errTransient, errTransient, nil}, []float64{0, 1, 3}, nil},
		"attempts exhausted":   {basic, 0, []error{errTransient}, []float64{0, 1, 3, 7}, errTransient},
		"zero policy":          {retry.Policy{}, 0, []error{errTransient}, []float64{0}, errTransient},
		"capped multiplier": {
			retry.Policy{MaxAttempts: 4, InitialDelay: time.Second, Multiplier: 8, MaxDelay: 10 * time.Second},
			0, []error{errTransient}, []float64{0, 1, 9, 19}, errTransient,
		},
		"permanent":                     {basic, 0, []error{errTransient, retry.Permanent(errFatal)}, []float64{0, 1}, errFatal},
		"not retryable":                 {selective, 0, []error{errTransient, errFatal}, []float64{0, 1}, errFatal},
		"not retryable despite a delay": {selective, 0, []error{retry.After(time.Second, errFatal)}, []float64{0}, errFatal},
		"requested delay":               {basic, 0, []error{retry.After(7*time.Second, errTransient)}, []float64{0, 7, 14, 21}, errTransient},
		"requested delay over the cap":  {basic, 0, []error{retry.After(time.Hour, errTransient)}, []float64{0}, errTransient},
		"delay past the deadline":       {basic, 5 * time.Second, []error{errTransient}, []float64{0, 1, 3}, errTransient},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if test.timeout > 0 {
					var cancel context.CancelFunc
					ctx, cancel = context.WithTimeout(ctx, test.timeout)
					defer cancel()
				}
				start := time.Now()
				var actualSeconds []float64
				err := retry.Do(ctx, test.policy, func() error {
					actualSeconds = append(actualSeconds, time.Since(start).Seconds())
					return test.results[min(len(actualSeconds), len(test.results))-1]
				})
				if err != test.expectedErr { //nolint:errorlint // Do must return the error without a wrapper
					t.Errorf("expected error %v, got %v", test.expectedErr, err)
				}
				if diff := cmp.Diff(test.expectedSeconds, actualSeconds); diff != "" {
					t.Errorf("attempt times (-expected +actual):\n%s", diff)
				}
			})
		})
	}
}

func TestDo_ReturnsCancellationCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(errFatal) })
		err := retry.Do(ctx, retry.Policy{MaxAttempts: 9, InitialDelay: time.Minute}, func() error { return errTransient })
		if !errors.Is(err, errFatal) {
			t.Errorf("expected %v, got %v", errFatal, err)
		}
		if err := retry.Sleep(ctx, time.Hour); !errors.Is(err, errFatal) {
			t.Errorf("Sleep: expected %v, got %v", errFatal, err)
		}
	})
}
