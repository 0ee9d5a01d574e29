package lock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/git/worktree"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// A snapshotRepository reads a snapshot's files, which it extracts on demand.
type snapshotRepository struct {
	localRepository
	snapshot *snapshot.Snapshot
}

// attachSnapshot makes the resolver lock local actions from the snapshot that s has, or will have, for its root.
func (r *resolver) attachSnapshot(s *stream.Stream) {
	if r.options.SkipTrees {
		return
	}
	record, _ := s.FindSnapshot(r.root)
	r.isCommitted = record.Committed
	r.getSnapshot = func(ctx context.Context) (*snapshot.Snapshot, error) { return r.options.Snapshots.Get(ctx, s, r.root) }
}

// openSnapshot returns the repository's snapshot, and takes it if no earlier stage has.
func (r *resolver) openSnapshot(ctx context.Context) (*snapshotRepository, error) {
	if r.snapshot != nil {
		return r.snapshot, nil
	}
	taken, err := r.getSnapshot(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := taken.Extract(ctx, ".gitignore")
	if err != nil {
		return nil, err
	}
	r.snapshot = &snapshotRepository{localRepository{dir: dir, extract: func(name string) error {
		_, err := taken.Extract(ctx, name)
		return err
	}}, taken}
	return r.snapshot, nil
}

// useCommittedFiles reads called workflows and lockfiles from the snapshot, if that excludes uncommitted changes.
func (r *resolver) useCommittedFiles(ctx context.Context) error {
	if !r.isCommitted {
		return nil
	}
	if r.options.writesLockfile() {
		return errors.New("--committed cannot be used while writing the lockfile")
	}
	files, err := r.openSnapshot(ctx)
	if err == nil {
		r.local = files.localRepository
	}
	return err
}

func (r *resolver) closeFiles() {
	r.local.close()
	if r.snapshot != nil {
		r.snapshot.close()
	}
}

// loadLocalAction reads n's metadata and, unless trees are skipped, its digest. Both come from
// the snapshot, as jobs check that out. It returns [fs.ErrNotExist] if there is no such action.
func (r *resolver) loadLocalAction(ctx context.Context, n *node) error {
	if r.getSnapshot == nil {
		return n.loadAction(r.local.readLossyText)
	}
	files, err := r.openSnapshot(ctx)
	if err == nil {
		err = files.extract(n.lock.Path)
	}
	if err == nil {
		if err := n.loadAction(files.readLossyText); err != nil {
			return err
		}
		err = files.computeDigest(ctx, n.lock)
	}
	if err != nil && !errors.Is(err, errInSubmodule) {
		n.loadError = newDiagnostic(codes.SourceUnavailable, "cannot read the files of %s: %v", n.lock.Uses, err)
		return nil
	}
	return err
}

// errInSubmodule is for a `$/` action, which runs from a copy of the repository without submodules.
var errInSubmodule = fmt.Errorf("the action is in a submodule: %w", fs.ErrNotExist)

func (s *snapshotRepository) computeDigest(ctx context.Context, lock *stream.Lock) error {
	listing, err := s.snapshot.ListFiles(ctx, lock.Path)
	if err != nil {
		return err
	}
	if listing.IsInSubmodule && !lock.Workspace {
		return errInSubmodule
	}
	root, err := s.openRoot()
	if err != nil {
		return err
	}
	dir, err := filetree.OpenDir(root, lock.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	tree, err := filetree.Scanner{}.ReadTree(dir, worktree.RemoveSubmodules(listing.Files))
	lock.Tree, lock.Executables, lock.Files = tree.ComputeDigest(), tree.ListExecutables(), listing.Files
	lock.LFSObjects = worktree.FindLFSPointers(dir, tree)
	if lock.Path != "" { // anything may be added to the root
		lock.Ignores = worktree.ReadGitignores(root, lock.Path, listing.Files)
	}
	return err
}

// explainMissingAction returns the help for an action that could not be locked.
func (r *resolver) explainMissingAction(n *node) string {
	for _, name := range actionFileNames {
		source := path.Join(n.lock.Path, name)
		if _, err := r.local.readLossyText(source); err == nil {
			return fmt.Sprintf("%s is ignored or in a submodule, so it is not among the repository's own files", source)
		}
	}
	return r.local.suggestPath(n)
}
