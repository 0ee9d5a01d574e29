// Package scheduler runs the jobs of a graph on this machine, each when its needs have finished.
//
// [Run] does what GitHub's servers do for a run: it evaluates conditions, expands deferred
// jobs, and applies fail-fast, max-parallel and concurrency groups. Running one plan is left
// to [Options.Execute].
package scheduler

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options configure [Run]. The functions are called concurrently, except OnResult.
type Options struct {
	MaxParallelJobs int
	// Host is this machine. A job for another platform is reported as not run.
	Host Platform
	// KillCtx also cancels the jobs whose `if` is true in a cancelled run.
	KillCtx     context.Context
	GroupLocker GroupLocker

	// Execute runs one plan. The node is bound to the results of its needs.
	Execute func(context.Context, *plan.Node, *stream.Plan) *stream.Result
	// OnQueued is called for each plan as soon as it is known to be selected.
	OnQueued func(*stream.Plan)
	// OnResult is called for each result.
	OnResult func(*stream.Result)
}

type scheduler struct {
	options   Options
	state     *jobstate.State
	selection *jobstate.Selection
	jobSlots  *semaphore.Weighted
	queues    groupQueues
	resultMu  sync.Mutex // serializes OnResult
}

// Run runs the selected jobs, records their outcomes in state, and returns when
// each has a result. Cancelling ctx cancels the run.
func Run(ctx context.Context, state *jobstate.State, selection *jobstate.Selection, options Options) {
	s := &scheduler{options: options, state: state, selection: selection, jobSlots: semaphore.NewWeighted(int64(options.MaxParallelJobs))}
	for _, workflow := range selection.Workflows {
		for _, n := range workflow.Nodes {
			s.announcePlans(n)
		}
	}
	var running sync.WaitGroup
	for _, workflow := range selection.Workflows {
		queued := make(chan struct{})
		running.Go(func() { s.runWorkflow(ctx, workflow, sync.OnceFunc(func() { close(queued) })) })
		<-queued
	}
	running.Wait()
}

func (s *scheduler) announcePlans(n *plan.Node) {
	if !s.selection.ShouldRun(n) {
		return
	}
	for _, p := range s.selection.SelectPlans(n) {
		s.options.OnQueued(p)
	}
	for _, called := range s.selection.SelectCalls(n) {
		for _, job := range called.Nodes {
			s.announcePlans(job)
		}
	}
}

func (s *scheduler) reportResult(result *stream.Result) *stream.Result {
	s.resultMu.Lock()
	defer s.resultMu.Unlock()
	s.options.OnResult(result)
	return result
}

// runWorkflow runs the jobs of one workflow. It calls onQueued once the workflow
// has its position in the queue of its concurrency group, or needs none.
func (s *scheduler) runWorkflow(ctx context.Context, workflow *plan.WorkflowInstance, onQueued func()) {
	defer onQueued()
	groups, err := s.state.BindWorkflow(workflow).EvaluateConcurrency()
	if err == nil && len(groups) > 0 {
		request := GroupRequest{Event: workflow.Event, Entered: groups}
		s.reserveJobGroups(&request, workflow)
		var leave func()
		ctx, leave, err = s.enterGroups(ctx, request, onQueued)
		defer leave()
	}
	onQueued()
	if err != nil {
		for _, n := range workflow.Nodes {
			s.abortJob(n, stream.AsJobError(err, stream.ReasonInvalid))
		}
		return
	}

	finished := make(map[*plan.Node]chan struct{}, len(workflow.Nodes))
	for _, n := range workflow.Nodes {
		finished[n] = make(chan struct{})
	}
	var running sync.WaitGroup
	for _, n := range workflow.Nodes {
		running.Go(func() {
			defer close(finished[n])
			for _, need := range n.Needs() {
				<-finished[need]
			}
			s.runJob(ctx, n)
		})
	}
	running.Wait()
}

func (s *scheduler) runJob(ctx context.Context, n *plan.Node) {
	if !s.selection.ShouldRun(n) {
		s.state.Restore(n, s.selection.Recorded)
		return
	}
	ctx, release, err := s.state.StartJob(ctx, s.options.KillCtx, n)
	defer release()
	if err == nil && n.Deferred != nil {
		var expanded *plan.Node
		if expanded, err = s.state.ExpandDeferred(n); err == nil {
			n = expanded
			s.announcePlans(n)
		}
	}
	switch {
	case err != nil:
		s.abortJob(n, stream.AsJobError(err, stream.ReasonInvalid))
	case len(n.Calls) > 0:
		s.runCalls(ctx, n)
	default:
		s.runPlans(ctx, s.state.Bind(n))
	}
}

// abortJob reports jobErr as the result of every plan that n would have run.
func (s *scheduler) abortJob(n *plan.Node, jobErr *stream.JobError) {
	if !s.selection.ShouldRun(n) {
		s.state.Restore(n, s.selection.Recorded)
		return
	}
	for _, p := range s.selection.SelectPlans(n) {
		s.reportResult(jobErr.ToResult(p))
	}
	if n.Deferred != nil {
		s.reportResult(jobErr.ToResult(s.state.Bind(n).NewPlaceholderPlan()))
	}
	for _, called := range s.selection.SelectCalls(n) {
		for _, job := range called.Nodes {
			s.abortJob(job, jobErr)
		}
	}
	s.state.RecordResult(n, &stream.Result{Result: jobErr.Status})
}
