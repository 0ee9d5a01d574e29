package scheduler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxPendingMembers is how many members may wait in a group with `queue: max`.
const maxPendingMembers = 100

// groupQueues are the concurrency groups of one run. The head of each queue runs and the other members wait.
type groupQueues struct {
	mu      sync.Mutex
	members map[groupKey][]*member
}

// A groupKey names a group. As a context key, it finds the enclosing member of that group.
type groupKey struct{ root, name string }

// A member is a job or workflow in a queue.
type member struct {
	ready  chan struct{} // closed when the member becomes the head
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// enter waits until the caller is the head of a group's queue, and calls onQueued before it blocks.
// The returned context is cancelled if a newer member supersedes the caller.
func (g *groupQueues) enter(ctx context.Context, root string, concurrency *workflow.Concurrency, onQueued func()) (_ context.Context, leave func(), _ error) {
	key := groupKey{root, strings.ToLower(concurrency.Group)}
	if ctx.Value(key) != nil {
		return ctx, nil, fmt.Errorf("deadlock: the workflow around this job already holds the concurrency group %q", concurrency.Group)
	}
	m := &member{ready: make(chan struct{})}
	m.ctx, m.cancel = context.WithCancelCause(context.WithValue(ctx, key, m))
	leave = func() { m.cancel(nil); g.removeMember(key, m) }
	if isHead := g.addMember(key, m, concurrency); !isHead {
		onQueued()
		select {
		case <-m.ready:
		case <-m.ctx.Done():
		}
	}
	if err := context.Cause(m.ctx); err != nil {
		leave()
		return m.ctx, nil, err
	}
	return m.ctx, leave, nil
}

// addMember appends m to a queue, and cancels the members that it supersedes.
func (g *groupQueues) addMember(key groupKey, m *member, concurrency *workflow.Concurrency) (isHead bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.members == nil {
		g.members = map[groupKey][]*member{}
	}
	queue := g.members[key]
	for i, older := range queue {
		if concurrency.CancelInProgress || i > 0 && !concurrency.Queue {
			older.cancel(stream.NewCancellation(stream.ReasonSuperseded, "superseded by newer work in the concurrency group %q", concurrency.Group))
		}
	}
	if concurrency.Queue && len(queue) > maxPendingMembers {
		m.cancel(stream.NewCancellation(stream.ReasonSuperseded, "%d jobs are already waiting in the concurrency group %q", maxPendingMembers, concurrency.Group))
	}
	if len(queue) > 0 && g.isHeadBlockedBy(key, m, map[groupKey]bool{}) {
		m.cancel(fmt.Errorf("deadlock: the workflow that holds the concurrency group %q is waiting for a group that this one holds", concurrency.Group))
	}
	g.members[key] = append(queue, m)
	return len(queue) == 0
}

// isHeadBlockedBy reports whether the head of the queue of key cannot finish before a workflow that encloses m does.
func (g *groupQueues) isHeadBlockedBy(key groupKey, m *member, visited map[groupKey]bool) bool {
	head := g.members[key][0]
	if m.ctx.Value(key) == head {
		return true
	}
	visited[key] = true
	isInsideHead := func(pending *member) bool { return pending.ctx.Value(key) == head && pending.ctx.Err() == nil }
	for otherKey, queue := range g.members {
		if !visited[otherKey] && len(queue) > 1 && slices.ContainsFunc(queue[1:], isInsideHead) && g.isHeadBlockedBy(otherKey, m, visited) {
			return true
		}
	}
	return false
}

func (g *groupQueues) removeMember(key groupKey, m *member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	index := slices.Index(g.members[key], m)
	queue := slices.Delete(g.members[key], index, index+1)
	g.members[key] = queue
	if index == 0 && len(queue) > 0 {
		close(queue[0].ready)
	}
}
