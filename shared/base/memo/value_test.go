package memo_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gha-project/gha/shared/base/memo"
)

func TestValue_ComputesOnce(t *testing.T) {
	var result memo.Value[int32]
	var callCount atomic.Int32
	var callers sync.WaitGroup
	for range 10 {
		callers.Go(func() {
			if actual := result.Do(func() int32 { return callCount.Add(1) }); actual != 1 {
				t.Errorf("expected the result of call 1, got that of call %d", actual)
			}
		})
	}
	callers.Wait()
}
