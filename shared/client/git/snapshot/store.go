// Package snapshot fixes the content of a working tree for the duration of a run.
//
// A [Snapshot] is a commit: HEAD itself if the tree is clean, or else a child of HEAD with the
// uncommitted changes. Only the new objects are stored, outside the user's repository, whose
// own objects are shared as an alternate. The same tree always gives the same commit.
//
// The first stage that calls [Store.Get] takes the snapshot and records it in the
// stream. Later stages, in any process, open the recorded one.
package snapshot

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Store holds the snapshots that one process uses. It is safe for concurrent use.
type Store struct {
	cacheDir  string
	environ   []string
	snapshots memo.Map[snapshotKey, *Snapshot]

	mu            sync.Mutex // guards the fields below, and the snapshot records of streams
	scratch       *tempdir.Dir
	sharedRepos   map[string]*gitrepo.Repository // by directory
	excludedFiles []string
}

// A snapshotKey has no commit if it is for the working tree's current content.
type snapshotKey struct{ dir, commit string }

// NewStore returns a store that passes snapshots to other processes through cacheDir. Without a
// usable cacheDir, each process takes the snapshot again. Git reads the user's configuration through environ.
func NewStore(cacheDir string, environ []string) *Store {
	return &Store{cacheDir: cacheDir, environ: environ, sharedRepos: map[string]*gitrepo.Repository{}}
}

// Close removes this process's files. Its snapshots are then unusable.
func (st *Store) Close() {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.scratch != nil {
		st.scratch.Discard()
		st.scratch = nil
	}
}

// Abort removes this process's files while the store may be in use. Later calls block, so the process must then exit.
func (st *Store) Abort() {
	st.mu.Lock()
	if st.scratch != nil {
		st.scratch.Discard()
	}
}

// Get returns the snapshot that s records for root. If there is none, it takes and records one.
func (st *Store) Get(ctx context.Context, s *stream.Stream, root string) (*Snapshot, error) {
	dir := s.ResolveRoot(root)
	if record, ok := st.findRecord(s, root); ok {
		return st.snapshots.Do(ctx, snapshotKey{dir, record.Commit}, func() (*Snapshot, error) { return st.openRecorded(ctx, dir, record) })
	}
	snapshot, err := st.snapshots.Do(ctx, snapshotKey{dir: dir}, func() (*Snapshot, error) { return st.take(ctx, dir, false) })
	if err != nil {
		return nil, err
	}
	return st.addRecord(ctx, s, root, snapshot)
}

// ShareRepository saves the store from reading the repository at dir again.
// The caller must stop using repo before the snapshot is used concurrently.
func (st *Store) ShareRepository(dir string, repo *gitrepo.Repository) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.sharedRepos[dir] = repo
}

func (st *Store) openRepository(ctx context.Context, dir string) (*gitrepo.Repository, error) {
	st.mu.Lock()
	repo := st.sharedRepos[dir]
	delete(st.sharedRepos, dir)
	st.mu.Unlock()
	if repo != nil {
		return repo, nil
	}
	// The repository outlives the stage or job that opens it.
	return gitrepo.Open(context.WithoutCancel(ctx), dir, st.environ)
}

// PinHead makes HEAD the snapshot of root, whatever the working tree contains. Call it before [Store.Get].
func (st *Store) PinHead(ctx context.Context, s *stream.Stream, root string) (*Snapshot, error) {
	if _, ok := st.findRecord(s, root); ok {
		return st.Get(ctx, s, root)
	}
	snapshot, err := st.take(ctx, s.ResolveRoot(root), true)
	if err != nil {
		return nil, err
	}
	return st.addRecord(ctx, s, root, snapshot)
}

// findRecord is [stream.Stream.FindSnapshot] for use while other goroutines call [Store.Get].
func (st *Store) findRecord(s *stream.Stream, root string) (stream.Snapshot, bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	return s.FindSnapshot(root)
}

func (st *Store) addRecord(ctx context.Context, s *stream.Stream, root string, snapshot *Snapshot) (*Snapshot, error) {
	record, dir := snapshot.Record, s.ResolveRoot(root)
	record.Root = root
	st.mu.Lock()
	if _, ok := s.FindSnapshot(root); !ok {
		s.AddSnapshot(record)
	}
	st.mu.Unlock()
	if !s.SkipDigests && record.Commit != record.Head {
		_ = st.saveToCache(dir, record.Commit, snapshot.dataDir) // on a cache miss, the next process takes the snapshot again
	}
	return st.snapshots.Do(ctx, snapshotKey{dir, record.Commit}, func() (*Snapshot, error) { return snapshot, nil })
}

func (st *Store) openRecorded(ctx context.Context, dir string, record stream.Snapshot) (*Snapshot, error) {
	if !gitrepo.Hash(record.Commit).IsValid() {
		return nil, fmt.Errorf("snapshot of %s: expected a commit ID, got %q", dir, record.Commit)
	}
	source, err := st.openSource(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	if record.Commit == record.Head || st.loadFromCache(dir, record.Commit, source.dataDir) == nil {
		if exists, err := source.HasCommit(ctx, record.Commit); exists || err != nil {
			return newSnapshot(source, record), err
		}
	}
	snapshot, err := st.take(ctx, dir, record.Committed)
	if err == nil && snapshot.Record.Commit != record.Commit {
		return nil, fmt.Errorf("snapshot %.12s of %s is no longer stored, and the working tree has changed since: plan again", record.Commit, dir)
	}
	return snapshot, err
}

// makeScratchDir returns a new directory that lasts until Close.
func (st *Store) makeScratchDir() (string, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.scratch == nil && st.cacheDir != "" {
		// On the cache's file system, entries are saved and loaded as hard links.
		st.scratch, _ = tempdir.New(st.cacheDir) // nil if the cache is not writable
	}
	if st.scratch == nil {
		scratch, err := tempdir.New(os.TempDir())
		if err != nil {
			return "", err
		}
		st.scratch = scratch
	}
	return os.MkdirTemp(st.scratch.Path, "")
}

// ExcludeFiles leaves the files at paths out of later snapshots, unless Git tracks them.
func (st *Store) ExcludeFiles(paths ...string) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.excludedFiles = append(st.excludedFiles, paths...)
}

// listExcludedPaths returns the paths that a snapshot must omit if they are inside the working tree.
func (st *Store) listExcludedPaths() []string {
	st.mu.Lock()
	defer st.mu.Unlock()
	paths := append([]string{st.scratch.Path}, st.excludedFiles...)
	if st.cacheDir != "" {
		paths = append(paths, st.cacheDir)
	}
	return paths
}
