package lock

import (
	"path"
	"strings"

	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A node is a workflow, an action or an image. All workflows of a repository share the nodes, so each file is read once.
type node struct {
	lock       *stream.Lock
	isWorkflow bool
	// remote is the repository that contains a remote node.
	remote *source.Snapshot
	// checkoutDirs are the `path` inputs with which file checks out its own repository.
	checkoutDirs []string
	// repositoryDir is the directory of the repository that such a checkout puts at lock.Path, or "".
	repositoryDir string

	file        diag.File
	diagnostics diag.List // about file
	// edgeLists has one list for each job of a workflow, or one for a composite action.
	edgeLists [][]edge

	// These are reported at each use of the node.
	loadError       *diag.Diagnostic
	missingWarning  *diag.Diagnostic // for an unlocked action
	unpinnedWarning *diag.Diagnostic // for a source that is not in gha.lock
}

// An edge is one `uses`.
type edge struct {
	uses   *workflow.Uses
	call   *workflow.Call // nil for a step
	target *node
	// followsFileChange means that an earlier step of the same list may have created files.
	followsFileChange bool
}

// A nodeKey identifies a node. It includes the repository, because a relative `uses` depends on it.
type nodeKey struct {
	uses, repository, ref string
	isWorkflow            bool
	repositoryDir         string
}

func newNodeKey(lock *stream.Lock, isWorkflow bool) nodeKey {
	return nodeKey{uses: lock.Uses, repository: lock.Repository, ref: lock.Ref, isWorkflow: isWorkflow}
}

// getCanonicalName is equal for all spellings of one file.
func (n *node) getCanonicalName() string {
	return path.Join(strings.ToLower(n.lock.Repository), n.lock.Path) + "@" + n.lock.Ref
}

// collectChildDigests returns the digest of each lock that n uses, by the text of the `uses`.
func (n *node) collectChildDigests() map[string]stream.Digest {
	digests := map[string]stream.Digest{}
	for _, edges := range n.edgeLists {
		for _, e := range edges {
			digests[e.uses.Text] = e.target.lock.Digest
		}
	}
	return digests
}

// addEdges sets n.edgeLists, and creates the nodes that they refer to.
func (r *resolver) addEdges(n *node) {
	n.checkoutDirs = findCheckoutDirs(n.lock)
	if n.lock.PredictedSteps != nil {
		n.edgeLists = append(n.edgeLists, r.createStepEdges(n, n.lock.PredictedSteps))
	}
	if n.lock.Action != nil {
		n.edgeLists = append(n.edgeLists, r.createStepEdges(n, n.lock.Action.Steps))
	}
	if n.lock.Workflow == nil {
		return
	}
	for _, job := range n.lock.Workflow.Jobs {
		if call := job.Call; call != nil {
			n.edgeLists = append(n.edgeLists, []edge{{uses: &call.Uses, call: call, target: r.getOrCreateNode(n, &call.Uses, true)}})
		} else {
			n.edgeLists = append(n.edgeLists, r.createStepEdges(n, job.Steps))
		}
	}
}

func (r *resolver) createStepEdges(parent *node, steps []*workflow.Step) []edge {
	var edges []edge
	followsFileChange := false
	for _, step := range steps {
		if step.Uses != nil {
			edges = append(edges, edge{uses: step.Uses, target: r.getOrCreateNode(parent, step.Uses, false), followsFileChange: followsFileChange})
		}
		followsFileChange = followsFileChange || mayCreateFiles(step)
	}
	return edges
}

// mayCreateFiles reports whether step can create files that are not in the repository.
func mayCreateFiles(step *workflow.Step) bool {
	if step.Uses == nil || !step.Uses.IsCheckout() || step.With != nil && step.With.Text != nil {
		return true
	}
	for _, input := range []string{"path", "repository", "ref", "submodules"} {
		if step.With.Field(input) != nil {
			return true
		}
	}
	return false
}

// getOrCreateNode returns the node for uses, which is in the file of parent.
func (r *resolver) getOrCreateNode(parent *node, uses *workflow.Uses, isWorkflow bool) *node {
	lock := stream.Lock{Uses: uses.Text, Path: uses.Path, Repository: uses.Repository, Ref: uses.Ref}
	var remote *source.Snapshot
	switch {
	case uses.Kind == workflow.UsesDocker:
		lock.Type = stream.LockImage
	case uses.IsCheckout():
		lock.Type = stream.LockCheckout
	case uses.Kind == workflow.UsesRemote:
	case uses.Kind == workflow.UsesLocal && !isWorkflow: // a step's ./ is the workspace, even in a remote file
		lock.Root = r.root
		lock.Workspace = true
	case parent.remote != nil:
		lock.Repository, lock.Ref = parent.lock.Repository, parent.lock.Ref
		remote = parent.remote
	default:
		lock.Root = r.root
	}
	key := newNodeKey(&lock, isWorkflow)
	if lock.Workspace && r.plannedLocks == nil {
		key.repositoryDir = mapToRepositoryDir(lock.Path, parent.checkoutDirs)
	}
	if existing := r.nodesByKey[key]; existing != nil {
		return existing
	}
	n := &node{lock: new(lock), isWorkflow: isWorkflow, remote: remote, repositoryDir: key.repositoryDir}
	r.nodesByKey[key] = n
	r.nodes = append(r.nodes, n)
	if r.plannedLocks != nil {
		r.reuseLock(n, key)
	}
	return n
}
