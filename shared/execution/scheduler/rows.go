package scheduler

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// rowCallbacks let one matrix row signal the others.
type rowCallbacks struct {
	// onQueued lets the next row proceed. Rows join queues in order, so they start in order.
	onQueued func()
	// onFailure cancels the other rows, if the strategy has fail-fast.
	onFailure func(rowName string)
}

// runRows calls runRow for each index below rowCount, under the max-parallel and fail-fast of strategy.
func runRows(ctx context.Context, rowCount int, strategy stream.Row, runRow func(context.Context, int, rowCallbacks)) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	onFailure := func(rowName string) {
		if strategy.FailFast {
			cancel(stream.NewCancellation(stream.ReasonFailFast, "%s failed", rowName))
		}
	}
	rowSlots := semaphore.NewWeighted(int64(cmp.Or(strategy.MaxParallel, rowCount)))
	var running sync.WaitGroup
	for index := range rowCount {
		_ = rowSlots.Acquire(context.WithoutCancel(ctx), 1) // a cancelled row still has to report its result
		queued := make(chan struct{})
		callbacks := rowCallbacks{sync.OnceFunc(func() { close(queued) }), onFailure}
		running.Go(func() {
			defer rowSlots.Release(1)
			defer callbacks.onQueued()
			runRow(ctx, index, callbacks)
		})
		<-queued
	}
	running.Wait()
}

func (s *scheduler) runPlans(ctx context.Context, n *plan.Node) {
	var (
		mu      sync.Mutex
		results []*stream.Result
	)
	if plans := s.selection.SelectPlans(n); len(plans) > 0 {
		runRows(ctx, len(plans), plans[0].Row, func(ctx context.Context, index int, callbacks rowCallbacks) {
			result := s.runPlan(ctx, n, plans[index], callbacks)
			mu.Lock()
			defer mu.Unlock()
			results = append(results, s.reportResult(result)) // one lock, so that a restored run sees the same order
		})
	}
	s.state.RecordResult(n, results...)
}

func (s *scheduler) runPlan(ctx context.Context, n *plan.Node, p *stream.Plan, callbacks rowCallbacks) *stream.Result {
	if p.Skip {
		return stream.NewResult(p, stream.Skipped, stream.ReasonEmptyMatrix, "the job's matrix has no rows")
	}
	if mismatch := s.options.Host.explainMismatch(p.Runner); mismatch != "" {
		return stream.NewResult(p, stream.Skipped, stream.ReasonNotRun, mismatch)
	}
	if p.Concurrency != nil && ctx.Err() == nil {
		request := GroupRequest{Event: n.Workflow.Event, Entered: []*workflow.Concurrency{p.Concurrency}}
		groupCtx, leave, err := s.enterGroups(ctx, request, callbacks.onQueued)
		defer leave()
		if err != nil {
			return stream.AsJobError(err, stream.ReasonInvalid).ToResult(p)
		}
		ctx = groupCtx
	}
	if s.jobSlots.Acquire(ctx, 1) != nil {
		return stream.AsJobError(context.Cause(ctx), stream.ReasonInterrupted).ToResult(p)
	}
	defer s.jobSlots.Release(1)
	callbacks.onQueued()
	result := s.options.Execute(ctx, n, p)
	if result.FailsRun() && result.Reason != stream.ReasonSuperseded {
		callbacks.onFailure(p.Name) // before the slot is released, so that no other row starts
	}
	return result
}

func (s *scheduler) runCalls(ctx context.Context, n *plan.Node) {
	if calls := s.selection.SelectCalls(n); len(calls) > 0 {
		runRows(ctx, len(calls), calls[0].Call.Row, func(ctx context.Context, index int, callbacks rowCallbacks) {
			called := calls[index]
			s.runWorkflow(ctx, called, callbacks.onQueued)
			for _, job := range called.Nodes {
				if s.state.GetOutcome(job).Status == stream.Failure {
					callbacks.onFailure(called.Call.Name)
				}
			}
		})
	}
	if err := s.state.RecordCallResult(n); err != nil {
		s.reportResult(stream.AsJobError(err, stream.ReasonInvalid).ToResult(s.state.Bind(n).NewPlaceholderPlan()))
	}
}
