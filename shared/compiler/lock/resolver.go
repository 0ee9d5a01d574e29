package lock

import (
	"context"
	"sync"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A resolver locks the workflows of one local repository.
type resolver struct {
	root            string
	options         Options
	local           localRepository
	pins            lockfiles
	setDigest       func(stream.DigestedRecord)
	parsedWorkflows map[string]*workflow.Workflow // by text

	// getSnapshot is nil if local actions are read from local, without digests.
	getSnapshot func(context.Context) (*snapshot.Snapshot, error)
	snapshot    *snapshotRepository // nil until first use
	isCommitted bool

	// plannedLocks is non-nil only in a running job, and holds the locks of its plan.
	plannedLocks map[nodeKey]*stream.Lock

	nodesByKey map[nodeKey]*node
	nodes      []*node // in order of discovery
	results    []*workflowResult
}

// A workflowResult holds the graph and the diagnostics of one top-level workflow.
type workflowResult struct {
	workflow     *stream.Workflow
	rootNode     *node
	diagnostics  diag.List
	reachedNodes []*node // children first
}

func newResolver(root, dir string, options Options) *resolver {
	return &resolver{
		root: root, options: options, nodesByKey: map[nodeKey]*node{},
		local: localRepository{dir: dir, files: options.Files, prefix: root},
	}
}

func (r *resolver) addWorkflow(w *stream.Workflow) {
	rootNode := &node{lock: &stream.Lock{Workflow: w.Definition}, isWorkflow: true, file: w.File()}
	r.addEdges(rootNode)
	r.results = append(r.results, &workflowResult{workflow: w, rootNode: rootNode})
}

func (r *resolver) lockWorkflows(ctx context.Context) error {
	defer r.closeFiles()
	if err := r.useCommittedFiles(ctx); err != nil {
		return err
	}
	if r.options.Resolve {
		r.pins = r.readLockfiles(ctx)
	}
	r.loadNodes(ctx)
	for _, result := range r.results {
		result.diagnostics, result.reachedNodes = checkGraph(result.rootNode)
		result.diagnostics = append(result.diagnostics, r.pins.listErrors(r.options)...)
		if !result.diagnostics.HasErrors() {
			setDigests(result.reachedNodes, r.setDigest)
		}
	}
	if r.options.Frozen {
		r.reportUnusedPins(ctx)
	}
	return ctx.Err()
}

// loadNodes loads the graph breadth first, one level at a time, so that the order of r.nodes does not depend on the network.
func (r *resolver) loadNodes(ctx context.Context) {
	for depth, loadedCount := 1, 0; loadedCount < len(r.nodes); depth++ {
		level := r.nodes[loadedCount:]
		loadedCount = len(r.nodes)
		var remoteLoads sync.WaitGroup
		for _, n := range level {
			switch {
			case n.lock.Type != "":
			case depth > MaxCallDepth+MaxActionDepth: // checkGraph reports the position
				n.lock.Type = stream.LockUnresolved
			case n.lock.Repository != "":
				remoteLoads.Go(func() { r.loadRemote(ctx, n) })
			default:
				r.loadLocal(ctx, n)
			}
		}
		remoteLoads.Wait()
		for _, n := range level {
			if n.lock.Digest == "" {
				r.addEdges(n)
			}
		}
	}
}

// setDigests calls setDigest for each lock that has none. nodes must list children first.
func setDigests(nodes []*node, setDigest func(stream.DigestedRecord)) {
	for _, n := range nodes {
		if n.lock.Digest == "" {
			n.lock.Locks = n.collectChildDigests()
			setDigest(n.lock)
		}
	}
}
