package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source/treecache"
	"github.com/gha-project/gha/shared/model/stream"
)

// JobDirs holds the absolute paths of a job's directories.
type JobDirs struct {
	// Snapshot is the workflow's own repository, which is read for `$/` actions and to name a changed file.
	// If it is nil, RootDir is a fresh checkout of that repository.
	Snapshot   *snapshot.Snapshot
	RootDir    string
	Workspace  string
	ActionsDir string // private to the job, for copies of repositories; created on first use
}

// A Job prepares the actions of one job. It is safe for concurrent use.
type Job struct {
	store    *Store
	dirs     JobDirs
	copyDirs memo.Map[string, string]
	// verifiedLocks holds the `$/` actions that have been verified in the copy of their repository.
	verifiedLocks memo.Map[stream.Digest, struct{}]
}

// NewJob returns the store's handle for the job that has dirs.
func (s *Store) NewJob(dirs JobDirs) *Job { return &Job{store: s, dirs: dirs} }

// PrepareAction returns the directory of an action. Call it immediately before each use.
// A `./` action is verified in the workspace every time. Any other runs from a copy of its repository,
// which is verified only while it is created, because actions write into their own directories.
func (j *Job) PrepareAction(ctx context.Context, lock *stream.Lock) (dir string, err error) {
	baseDir := j.dirs.Workspace
	switch {
	case lock.Path != "" && !filepath.IsLocal(lock.Path):
		err = &Error{Kind: Unsafe, Err: errors.New("the action's path is outside the repository")}
	case lock.ResolvedAtRuntime:
	case lock.Type != stream.LockAction || !filetree.IsDigest(lock.Tree):
		err = &Error{Kind: Unsafe, Err: errors.New("the lock has no tree digest")}
	case lock.Workspace:
		err = j.verifyLocalAction(ctx, baseDir, lock)
	case lock.Repository == "":
		baseDir, err = j.copyLocal(ctx, lock)
	default:
		baseDir, err = j.copyRemote(ctx, lock)
	}
	if err != nil {
		return "", classifyError(lock.Uses, err)
	}
	return filepath.Join(baseDir, filepath.FromSlash(lock.Path)), nil
}

// PrefetchActions downloads, in parallel, the remote actions among locks that are
// not cached, so that a job can fail before its first step.
func (s *Store) PrefetchActions(ctx context.Context, locks []*stream.Lock) error {
	var group errgroup.Group
	for _, lock := range locks {
		if lock.Type == stream.LockAction && lock.Repository != "" {
			group.Go(func() error {
				_, err := s.openLockedTree(ctx, lock)
				return classifyError(lock.Uses, err)
			})
		}
	}
	return group.Wait()
}

// openLockedTree returns the tree of lock, and downloads lock.Commit if that tree is not cached.
func (s *Store) openLockedTree(ctx context.Context, lock *stream.Lock) (*treecache.Entry, error) {
	if err := gitfetch.CheckNames(lock.Repository, lock.Commit); err != nil {
		return nil, err
	}
	if err := checkCommit(lock.Commit); err != nil {
		return nil, err
	}
	cache, err := s.openCache()
	if err != nil {
		return nil, err
	}
	if entry, err := cache.OpenTree(lock.Tree); !errors.Is(err, fs.ErrNotExist) {
		return entry, err
	}
	downloaded, err := s.downloadCommit(ctx, cache, Request{Repository: lock.Repository, Ref: lock.Ref, Commit: lock.Commit})
	switch {
	case err != nil:
		return nil, err
	case downloaded.Digest() != lock.Tree:
		return nil, newDigestMismatchError(lock.Tree, downloaded.Digest())
	}
	return downloaded.entry, nil
}

func (j *Job) copyRemote(ctx context.Context, lock *stream.Lock) (string, error) {
	if err := gitfetch.CheckNames(lock.Repository, lock.Ref); err != nil {
		return "", err
	}
	// GitHub's layout is OWNER/NAME/REF, and some actions read their ref from it.
	// The digest separates refs such as "v1" and "v1/x", and locks with different trees for one ref.
	name := path.Join(strings.TrimPrefix(filetree.AbbreviateDigest(lock.Tree), filetree.DigestPrefix), "_actions", lock.Repository, lock.Ref)
	return j.copyDirs.Do(ctx, name+" "+lock.Tree, func() (string, error) {
		entry, err := j.store.openLockedTree(ctx, lock)
		if err != nil {
			return "", err
		}
		return j.recreateDir(name, entry.CopyTo)
	})
}

// recreateDir replaces the directory name under ActionsDir, including anything that an earlier step put there.
func (j *Job) recreateDir(name string, writeFiles func(*filetree.Writer) error) (string, error) {
	if err := os.MkdirAll(j.dirs.ActionsDir, 0o755); err != nil {
		return "", err
	}
	actionsRoot, err := os.OpenRoot(j.dirs.ActionsDir)
	if err != nil {
		return "", err
	}
	defer actionsRoot.Close()
	if err := errors.Join(actionsRoot.RemoveAll(name), actionsRoot.MkdirAll(name, 0o755)); err != nil {
		return "", err
	}
	root, err := filetree.OpenDir(actionsRoot, name)
	if err != nil {
		return "", err
	}
	defer root.Close()
	writer := filetree.NewWriter(root)
	defer writer.Close()
	return filepath.Join(j.dirs.ActionsDir, filepath.FromSlash(name)), writeFiles(writer)
}
