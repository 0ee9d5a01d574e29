// Package lock resolves every `uses` to a commit, a tree digest and parsed metadata.
//
// [Run] is the stage. It loads all the sources that a repository's workflows reach, fetching remote
// ones in parallel, then checks each workflow's graph and computes the digests of its locks, children
// first. Errors in users' files become diagnostics. [ResolveAtRuntime] loads an unlocked action in a running job.
package lock

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// Limits on the graph of one workflow.
const (
	MaxCallDepth       = 10 // levels of workflows, including the top-level one
	MaxCalledWorkflows = 50 // distinct called workflows
	MaxActionDepth     = 10 // levels of actions
)

const maxParallelRepositories = 8

// Options configure [Run].
type Options struct {
	// Resolve opens remote sources through Store. Otherwise they are
	// [stream.LockUnresolved], and no lockfile is read.
	Resolve bool
	Store   *source.Store
	// Snapshots supplies the files of local actions. If it is nil, Run uses a temporary store.
	Snapshots *snapshot.Store
	// SkipTrees omits the digests of local actions. Such locks are only for
	// validation: lockset.CheckRunnable and the runner reject them.
	SkipTrees bool
	// Files, if not nil, replaces the stream's directory as the source of local files. It requires SkipTrees.
	Files fs.FS
	// AllWorkflows also locks the workflows that the event does not trigger.
	AllWorkflows bool
	// Environ is the environment of Git processes, before filtering. Nil means that of this process.
	Environ []string

	// Frozen makes any difference from the lockfile an error, and resolves no ref.
	Frozen bool
	// Write updates gha.lock. Existing pins keep their values.
	Write bool
	// Update selects the pins to resolve again, as OWNER/NAME or OWNER/NAME@REF.
	// UpdateAll selects every pin. Both imply Write.
	Update    []string
	UpdateAll bool
}

func (o Options) writesLockfile() bool { return o.Write || o.UpdateAll || len(o.Update) > 0 }

func (o Options) validate() error {
	switch {
	case o.Frozen && o.writesLockfile():
		return errors.New("a frozen lockfile cannot be written or updated")
	case !o.Resolve && (o.Frozen || o.writesLockfile()):
		return errors.New("checking or writing a lockfile requires Options.Resolve")
	case o.Files != nil && (!o.SkipTrees || o.writesLockfile()):
		return errors.New("computing tree digests or writing a lockfile requires files on disk, but Options.Files is set")
	case o.Resolve && o.Store == nil:
		return errors.New("resolving remote sources requires Options.Store")
	}
	return nil
}

// Run locks each workflow of s that is valid, triggered and not yet locked.
func Run(ctx context.Context, s *stream.Stream, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	if options.Environ == nil {
		options.Environ = os.Environ()
	}
	if options.Snapshots == nil {
		options.Snapshots = snapshot.NewStore("", options.Environ)
		defer options.Snapshots.Close()
	}
	resolvers := createResolvers(s, options)
	var group errgroup.Group
	group.SetLimit(maxParallelRepositories)
	for _, r := range resolvers {
		group.Go(func() error { return r.lockWorkflows(ctx) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	recordResults(s, resolvers)
	return writeLockfiles(ctx, resolvers, options)
}

// createResolvers returns one resolver for each repository that has a workflow to lock.
func createResolvers(s *stream.Stream, options Options) (resolvers []*resolver) {
	parsedWorkflows := indexCleanWorkflows(s)
	hasFailed := s.FindFailedWorkflows()
	byRoot := map[string]*resolver{}
	for _, w := range s.Workflows {
		w.KeepLocks = w.KeepLocks || options.AllWorkflows
		if w.Locks != nil || hasFailed[w.Name()] || w.Untriggered != "" && !w.KeepLocks {
			continue
		}
		r := byRoot[w.Root]
		if r == nil {
			r = newResolver(w.Root, s.ResolveRoot(w.Root), options)
			r.parsedWorkflows = parsedWorkflows
			r.setDigest = s.SetDigest
			r.attachSnapshot(s)
			byRoot[w.Root] = r
			resolvers = append(resolvers, r)
		}
		r.addWorkflow(w)
	}
	return resolvers
}

// indexCleanWorkflows returns the workflows of s that have no diagnostic, by their text, so that a call need not parse them again.
func indexCleanWorkflows(s *stream.Stream) map[string]*workflow.Workflow {
	hasDiagnostic := map[string]bool{}
	for _, diagnostic := range s.Diagnostics {
		hasDiagnostic[diagnostic.Workflow] = true
	}
	byText := map[string]*workflow.Workflow{}
	for _, w := range s.Workflows {
		if !hasDiagnostic[w.Name()] {
			byText[w.Text] = w.Definition
		}
	}
	return byText
}

// recordResults adds the diagnostics and locks of resolvers to s.
func recordResults(s *stream.Stream, resolvers []*resolver) {
	isRecorded := map[stream.Digest]bool{}
	for _, lock := range s.Locks {
		isRecorded[lock.Digest] = true
	}
	for _, r := range resolvers {
		for _, result := range r.results {
			s.AddDiagnostics(result.workflow, result.diagnostics.Sorted()...)
			if result.diagnostics.HasErrors() {
				result.workflow.Locks = map[string]stream.Digest{}
				continue
			}
			result.workflow.Locks = result.rootNode.collectChildDigests()
			for _, n := range result.reachedNodes {
				if !isRecorded[n.lock.Digest] {
					isRecorded[n.lock.Digest] = true
					s.Locks = append(s.Locks, n.lock)
				}
			}
		}
	}
}
