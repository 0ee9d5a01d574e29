package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/worktree"
	"github.com/gha-project/gha/shared/model/stream"
)

const useLockedActionHint = "write $/ in place of ./ to run the action as it was locked"

// openRootRepository opens the workflow's own repository, with at least the files under dir.
func (j *Job) openRootRepository(ctx context.Context, dir string) (_ *os.Root, err error) {
	rootDir := j.dirs.RootDir
	if j.dirs.Snapshot != nil {
		if rootDir, err = j.dirs.Snapshot.Extract(ctx, dir); err != nil {
			return nil, err
		}
	}
	return os.OpenRoot(rootDir)
}

// listRootRepository returns the repository's own files, without those of submodules.
func (j *Job) listRootRepository(ctx context.Context, root *os.Root) ([]string, error) {
	if j.dirs.Snapshot == nil {
		return filetree.ListFiles(root, func(name string, _ bool) bool { return path.Base(name) == ".git" })
	}
	listing, err := j.dirs.Snapshot.ListFiles(ctx, ".")
	return worktree.RemoveSubmodules(listing.Files), err
}

// copyLocal returns the job's copy of the workflow's repository, in which it has verified the `$/` action of lock.
func (j *Job) copyLocal(ctx context.Context, lock *stream.Lock) (string, error) {
	const copyName = "self"
	baseDir, err := j.copyDirs.Do(ctx, copyName, func() (string, error) {
		root, err := j.openRootRepository(ctx, ".")
		if err != nil {
			return "", err
		}
		defer root.Close()
		files, err := j.listRootRepository(ctx, root)
		if err != nil {
			return "", err
		}
		return j.recreateDir(copyName, func(writer *filetree.Writer) error {
			_, err := filetree.Scanner{CopyTo: writer, SkipMissing: true}.ReadTree(root, files)
			return err
		})
	})
	if err != nil {
		return "", err
	}
	_, err = j.verifiedLocks.Do(ctx, lock.Digest, func() (struct{}, error) {
		err := j.verifyLocalAction(ctx, baseDir, lock)
		if sourceErr, ok := errors.AsType[*Error](err); ok {
			sourceErr.NextStep = "the repository has changed since it was planned: plan again"
		}
		return struct{}{}, err
	})
	return baseDir, err
}

// verifyLocalAction checks a local action in the copy of its repository at baseDir.
// It runs no Git there, because the job can write that copy's configuration.
func (j *Job) verifyLocalAction(ctx context.Context, baseDir string, lock *stream.Lock) error {
	root, err := os.OpenRoot(baseDir)
	if err != nil {
		return err
	}
	defer root.Close()
	dir, err := filetree.OpenDir(root, lock.Path)
	if err != nil {
		return newNotCheckedOutError(err)
	}
	defer dir.Close()
	actual, err := scanLockedFiles(dir, lock)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := root.Lstat(lock.Source); err != nil {
			return newNotCheckedOutError(err)
		}
		for _, name := range worktree.RemoveSubmodules(lock.Files) {
			if _, err := dir.Lstat(name); err != nil {
				mismatch := newMismatchError("%q was removed", name)
				mismatch.NextStep = "an earlier step deleted it, or a sparse checkout left it out; " + useLockedActionHint
				return mismatch
			}
		}
	}
	switch {
	case err != nil:
		return newMismatchError("%w", err)
	case actual.ComputeDigest() != lock.Tree:
		return j.explainDigestMismatch(ctx, lock, actual)
	case lock.Path == "": // the job writes its own output to the root
		return nil
	}
	return checkNoFileAdded(root, lock)
}

func scanLockedFiles(dir *os.Root, lock *stream.Lock) (filetree.Tree, error) {
	tree, err := filetree.Scanner{Executables: lock.Executables}.ReadTree(dir, worktree.RemoveSubmodules(lock.Files))
	worktree.RestoreLFSPointers(tree, lock.LFSObjects)
	return tree, err
}

// explainDigestMismatch names a file that differs, if the locked files are available for comparison.
func (j *Job) explainDigestMismatch(ctx context.Context, lock *stream.Lock, actual filetree.Tree) error {
	mismatch := newDigestMismatchError(lock.Tree, actual.ComputeDigest())
	if expected, err := j.scanRootRepository(ctx, lock); err == nil && expected.ComputeDigest() == lock.Tree {
		mismatch = newMismatchError("%s", actual.DescribeDifference(expected))
	}
	mismatch.NextStep = "an earlier step edited or rebuilt it, or the checkout has another revision or other line endings; " + useLockedActionHint +
		", or copy what the job built to a new directory and use that"
	return mismatch
}

func (j *Job) scanRootRepository(ctx context.Context, lock *stream.Lock) (filetree.Tree, error) {
	root, err := j.openRootRepository(ctx, lock.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, err := filetree.OpenDir(root, lock.Path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return scanLockedFiles(dir, lock)
}

func newNotCheckedOutError(err error) error {
	const message = "the action is not in the workspace"
	if filetree.IsNotExist(err) {
		err = errors.New(message)
	} else {
		err = fmt.Errorf("%s: %w", message, err)
	}
	return &Error{Kind: Missing, Err: err, NextStep: "run actions/checkout before a ./ action, or " + useLockedActionHint}
}

func checkNoFileAdded(root *os.Root, lock *stream.Lock) error {
	files, err := worktree.ListUnignoredFiles(root, lock.Path, func(dir string) string { return lock.Ignores[dir] })
	if err != nil {
		return err
	}
	for _, name := range files {
		index, isLocked := slices.BinarySearch(lock.Files, name)
		// A submodule sorts directly before its files.
		isInSubmodule := index > 0 && strings.HasSuffix(lock.Files[index-1], "/") && strings.HasPrefix(name, lock.Files[index-1])
		if !isLocked && !isInSubmodule {
			mismatch := newMismatchError("%q was added", name)
			mismatch.NextStep = "if a step is expected to create it, list it in .gitignore"
			return mismatch
		}
	}
	return nil
}
