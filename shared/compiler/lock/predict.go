package lock

import (
	"path"
	"strings"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// findCheckoutDirs returns the literal `path` inputs with which the steps of lock may check out their own repository.
func findCheckoutDirs(lock *stream.Lock) (dirs []string) {
	var steps []*workflow.Step
	if lock.Action != nil {
		steps = lock.Action.Steps
	} else if lock.Workflow != nil {
		for _, job := range lock.Workflow.Jobs {
			steps = append(steps, job.Steps...)
		}
	}
	for _, step := range steps {
		if step.Uses == nil || !step.Uses.IsCheckout() {
			continue
		}
		pathInput, repositoryInput := step.With.Field("path"), step.With.Field("repository")
		if pathInput != nil && pathInput.IsLiteral() && (repositoryInput == nil || !repositoryInput.IsLiteral()) {
			dir, _ := pathInput.AsString(&expr.Scope{})
			dirs = append(dirs, path.Clean(dir))
		}
	}
	return dirs
}

// mapToRepositoryDir returns workspaceDir relative to the first of checkoutDirs that contains it, or "".
func mapToRepositoryDir(workspaceDir string, checkoutDirs []string) string {
	for _, checkoutDir := range checkoutDirs {
		if relativeDir, ok := strings.CutPrefix(workspaceDir+"/", checkoutDir+"/"); ok {
			return path.Clean(relativeDir)
		}
	}
	return ""
}

// predictSteps records the remote actions that the unlocked action n will use if it is a
// checkout of n.repositoryDir. They must be locked now, because a running job resolves nothing.
func (r *resolver) predictSteps(n *node) {
	original := &node{lock: &stream.Lock{Root: r.root, Path: n.repositoryDir}}
	if n.repositoryDir == "" || original.loadAction(r.local.readLossyText) != nil || original.diagnostics.HasErrors() {
		return
	}
	for _, step := range original.lock.Action.Steps {
		if step.Uses != nil && step.Uses.Kind == workflow.UsesRemote {
			n.lock.PredictedSteps = append(n.lock.PredictedSteps, step)
		}
	}
	n.file = original.file
	n.lock.Source, n.lock.Text = original.lock.Source, original.lock.Text
}
