package lock

import (
	"context"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// ResolveAtRuntime loads an unlocked action from the workspace of a running job. It returns the action's lock, and
// that lock preceded by those of everything it uses. It fetches nothing: each remote or `$/` action
// that is used must be among plannedLocks. The error is a *[diag.Diagnostic].
func ResolveAtRuntime(ctx context.Context, workspace string, unlocked *stream.Lock, plannedLocks []*stream.Lock) (action *stream.Lock, transitiveLocks []*stream.Lock, err error) {
	r := newResolver(unlocked.Root, workspace, Options{})
	defer r.local.close()
	r.plannedLocks = map[nodeKey]*stream.Lock{}
	for _, lock := range plannedLocks {
		if lock.Type == stream.LockAction && (lock.Repository != "" || lock.Root == unlocked.Root) {
			r.plannedLocks[newNodeKey(lock, false)] = lock
		}
	}
	// The action is checked as the first step of a job, because every step that could create it has run.
	rootNode := &node{lock: &stream.Lock{}, isWorkflow: true}
	uses := &workflow.Uses{Text: unlocked.Uses, Kind: workflow.UsesLocal, Path: unlocked.Path}
	actionNode := r.getOrCreateNode(rootNode, uses, false)
	rootNode.edgeLists = [][]edge{{{uses: uses, target: actionNode}}}
	r.loadNodes(ctx)
	if actionNode.lock.Type == stream.LockUnlocked {
		return nil, nil, newDiagnostic(codes.ActionNotFound, "there is still no action at %s in the workspace", uses.Text).
			WithHelp("%s", actionNode.missingWarning.Help)
	}
	diagnostics, reachedNodes := checkGraph(rootNode)
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == diag.Error {
			return nil, nil, diagnostic
		}
	}
	for _, n := range reachedNodes {
		if n.lock.Digest == "" && n.lock.Type == stream.LockAction {
			n.lock.ResolvedAtRuntime = true
		}
		transitiveLocks = append(transitiveLocks, n.lock)
	}
	setDigests(reachedNodes, func(record stream.DigestedRecord) { stream.SetDigest(record) })
	return actionNode.lock, transitiveLocks, nil
}

// reuseLock gives n the planned lock for key. Without one, only an action in the workspace can be loaded.
func (r *resolver) reuseLock(n *node, key nodeKey) {
	switch planned := r.plannedLocks[key]; {
	case planned != nil:
		n.lock = planned
	case n.lock.Type == "" && !n.lock.Workspace:
		n.lock.Type = stream.LockUnresolved
		n.loadError = newDiagnostic(codes.NotLocked, "an unlocked action uses %s, which this job has not locked", n.lock.Uses).
			WithHelp("to lock it, give the job a step that uses it, with `if: false`")
	}
}
