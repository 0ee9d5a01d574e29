package plan

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// A ActionUse is a step that uses an action.
type ActionUse struct {
	Step *workflow.Step
	Lock *stream.Lock
	File diag.File // where the step is written
	// Predicted marks a step that is predicted inside an unlocked action. It adds no grants.
	Predicted bool
}

// ListActionUses returns the job's steps that use actions, and those inside its composite actions, each once.
func (n *Node) ListActionUses() (uses []ActionUse) {
	type visitKey struct {
		lock      *stream.Lock
		predicted bool
	}
	visited := map[visitKey]bool{}
	var visit func([]*workflow.Step, map[string]stream.Digest, diag.File, bool)
	visit = func(steps []*workflow.Step, locks map[string]stream.Digest, file diag.File, predicted bool) {
		for _, step := range steps {
			if step.Uses == nil {
				continue
			}
			lock := n.Workflow.FindLock(locks[step.Uses.Text])
			if lock == nil {
				continue
			}
			uses = append(uses, ActionUse{step, lock, file, predicted})
			if visited[visitKey{lock, predicted}] {
				continue
			}
			visited[visitKey{lock, predicted}] = true
			if lock.Action != nil {
				visit(lock.Action.Steps, lock.Locks, lock.File(), predicted)
			} else if lock.PredictedSteps != nil {
				visit(lock.PredictedSteps, lock.Locks, lock.File(), true)
			}
		}
	}
	visit(n.Definition.Steps, n.Job.Locks, n.Workflow.File, false)
	return uses
}

// CheckExecutables checks the job's actions against the size limit for the paths of their executables.
func (n *Node) CheckExecutables() *diag.Diagnostic {
	if !n.Workflow.graph.hasExecutables {
		return nil
	}
	if err := lockset.CheckExecutables(n.Job.Locks, n.Workflow.FindLock); err != nil {
		return diag.New(codes.ExecutablePaths, n.Definition.Pos, "%v", err)
	}
	return nil
}

// PreviewCall returns the workflow that a row of a deferred call would run, without
// adding it to the graph. It is nil if n calls none, or one that was not resolved.
func (n *Node) PreviewCall(row stream.Row) *WorkflowInstance {
	lock := n.FindCalledLock()
	if lock == nil || lock.Workflow == nil {
		return nil
	}
	in := n.newCalledInstance(lock, &stream.Caller{Row: row})
	in.isPreview = true
	for _, inner := range in.Nodes {
		inner.buildJobRecord()
	}
	return in
}
