package memo_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gha-project/gha/shared/base/memo"
)

func TestMap_ComputesEachKeyOnceInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var results memo.Map[int, int]
		var callCount atomic.Int32
		var group sync.WaitGroup
		start := time.Now()
		for index := range 10 {
			group.Go(func() {
				key := index % 2
				actual, err := results.Do(t.Context(), key, func() (int, error) {
					callCount.Add(1)
					time.Sleep(time.Second)
					return key + 100, nil
				})
				if actual != key+100 || err != nil {
					t.Errorf("expected %d, got %d (error %v)", key+100, actual, err)
				}
			})
		}
		group.Wait()
		if callCount.Load() != 2 || time.Since(start) != time.Second {
			t.Errorf("expected 2 calls in 1s, got %d in %v", callCount.Load(), time.Since(start))
		}
	})
}

func TestMap_CachesErrors(t *testing.T) {
	for name, test := range map[string]struct {
		keepErrors, isCancelled bool
		expectedErr             error
	}{
		"default":                   {false, false, nil},
		"KeepErrors":                {true, false, io.EOF},
		"KeepErrors after a cancel": {true, true, nil},
	} {
		results := memo.Map[string, int]{KeepErrors: test.keepErrors}
		ctx, cancel := context.WithCancel(t.Context())
		_, _ = results.Do(ctx, "key", func() (int, error) {
			if test.isCancelled {
				cancel()
			}
			return 0, io.EOF
		})
		cancel()
		if _, err := results.Do(t.Context(), "key", func() (int, error) { return 1, nil }); !errors.Is(err, test.expectedErr) {
			t.Errorf("%s: expected %v from the second call, got %v", name, test.expectedErr, err)
		}
	}
}

func TestMap_CancelsWaitingCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var results memo.Map[string, int]
		release := make(chan int)
		defer close(release)
		compute := func() (int, error) { return <-release, nil }
		go func() { _, _ = results.Do(t.Context(), "key", compute) }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := results.Do(ctx, "key", compute); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("expected DeadlineExceeded, got %v", err)
		}
	})
}
