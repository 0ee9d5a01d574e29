package scheduler

import (
	"context"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A GroupLocker excludes other processes from concurrency groups. It never makes
// one request of this run wait for another.
type GroupLocker interface {
	// Acquire blocks until it holds every group of request, and holds none while it waits.
	// It calls onWait if it blocks. The returned context is cancelled if another process
	// supersedes this request.
	Acquire(ctx context.Context, request GroupRequest, onWait func()) (_ context.Context, release func(), _ error)
}

// A GroupRequest lists the concurrency groups of one workflow or job.
//
// A workflow holds its own groups while its jobs enter theirs, so two processes could wait
// for each other. To prevent that, the workflow's request also covers the groups of its jobs.
type GroupRequest struct {
	Event    *stream.Event // identifies the repository
	Entered  []*workflow.Concurrency
	Reserved []string // the groups that jobs of the workflow will enter
	// HasUnknownGroups is set if a deferred job may enter further groups. At most one
	// process of a repository may hold such a request, as it can later wait while holding groups.
	HasUnknownGroups bool
}

// reserveJobGroups adds to request the groups of the selected jobs of in, and of the workflows that they call.
func (s *scheduler) reserveJobGroups(request *GroupRequest, in *plan.WorkflowInstance) {
	for _, n := range in.Nodes {
		if !s.selection.ShouldRun(n) {
			continue
		}
		if n.Deferred != nil && (n.Definition.Concurrency != nil || n.Definition.Call != nil) {
			request.HasUnknownGroups = true
		}
		for _, p := range s.selection.SelectPlans(n) {
			if p.Concurrency != nil {
				request.Reserved = append(request.Reserved, p.Concurrency.Group)
			}
		}
		for _, called := range s.selection.SelectCalls(n) {
			groups, err := called.EvaluateConcurrency()
			request.HasUnknownGroups = request.HasUnknownGroups || err != nil
			for _, concurrency := range groups {
				request.Reserved = append(request.Reserved, concurrency.Group)
			}
			s.reserveJobGroups(request, called)
		}
	}
}

// enterGroups waits until no other process, and no earlier job of this run, is in the groups of request.
// It calls onQueued before it blocks. The returned context is cancelled if newer work supersedes the caller.
// The caller must call leave, also after an error.
func (s *scheduler) enterGroups(ctx context.Context, request GroupRequest, onQueued func()) (_ context.Context, leave func(), err error) {
	var releases []func()
	leave = func() {
		for _, release := range slices.Backward(releases) {
			release()
		}
	}
	// Other processes come first, so that a request holds nothing while it waits for them.
	ctx, release, err := s.options.GroupLocker.Acquire(ctx, request, onQueued)
	if err != nil {
		return ctx, leave, err
	}
	releases = append(releases, release)
	for _, concurrency := range request.Entered {
		ctx, release, err = s.queues.enter(ctx, request.Event.Root, concurrency, onQueued)
		if err != nil {
			return ctx, leave, err
		}
		releases = append(releases, release)
	}
	return ctx, leave, nil
}
