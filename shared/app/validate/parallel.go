package validate

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// runInParallel calls runTask for each index below taskCount, on every processor, and emits the reports
// in index order. The worker that finishes the next task in that order emits its reports and those of
// later finished tasks, so no worker waits for another. The first error cancels the remaining tasks.
func runInParallel(ctx context.Context, taskCount int, runTask func(context.Context, int) ([]*Report, error), emit func(*Report)) error {
	var (
		startedCount atomic.Int64
		mu           sync.Mutex
		finished     = map[int][]*Report{}
		nextIndex    int
	)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	emitFinished := func(index int, reports []*Report) {
		mu.Lock()
		defer mu.Unlock()
		finished[index] = reports
		for ; finished[nextIndex] != nil; nextIndex++ {
			for _, report := range finished[nextIndex] {
				emit(report)
			}
			delete(finished, nextIndex)
		}
	}
	runWorker := func() {
		for {
			index := int(startedCount.Add(1)) - 1
			if index >= taskCount {
				return
			}
			reports, err := runTask(ctx, index)
			if err := cmp.Or(err, ctx.Err()); err != nil {
				cancel(err)
				return
			}
			emitFinished(index, reports)
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), taskCount) - 1 {
		workers.Go(runWorker)
	}
	runWorker()
	workers.Wait()
	return context.Cause(ctx)
}
