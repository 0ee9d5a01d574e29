package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

const (
	maxParallelFetches = 8
	fetchTimeout       = 30 * time.Minute
)

// downloadCommit adds request.Commit of a public repository to cache.
func (s *Store) downloadCommit(ctx context.Context, cache *treecache.Cache, request Request) (*Snapshot, error) {
	return s.downloads.Do(ctx, request.formatKey(request.Commit), func() (*Snapshot, error) {
		snapshot, proof, err := s.fetchSnapshot(ctx, cache, request, func(ctx context.Context, dir string) (*gitfetch.Pack, error) {
			return s.getClient().FetchCommit(ctx, request.Repository, request.Commit, dir)
		})
		if err != nil {
			return nil, err
		}
		s.hasCacheGrown.Store(true)
		return snapshot, indexCommit(cache, request, snapshot, proof)
	})
}

// openPrivate downloads into a temporary cache, because a later run could read the shared one without authorization.
func (s *Store) openPrivate(ctx context.Context, request Request) (*Snapshot, error) {
	revision := cmp.Or(request.Commit, request.Ref)
	return s.privateSnapshots.Do(ctx, request.formatKey(revision), func() (*Snapshot, error) {
		cacheDir, err := tempdir.New(os.TempDir())
		if err != nil {
			return nil, err
		}
		cache := treecache.New(cacheDir.Path)
		s.mutex.Lock()
		s.privateCleanups = append(s.privateCleanups, func() error { return errors.Join(cache.Close(), cacheDir.Remove()) })
		s.mutex.Unlock()
		snapshot, _, err := s.fetchSnapshot(ctx, cache, request, func(ctx context.Context, dir string) (*gitfetch.Pack, error) {
			return gitfetch.FetchPrivate(ctx, s.options.Environ, request.Repository, revision, dir)
		})
		if err != nil {
			return nil, err
		}
		snapshot.IsPrivate = true
		return snapshot, nil
	})
}

// A packFetcher downloads a pack into the empty directory dir.
type packFetcher func(ctx context.Context, dir string) (*gitfetch.Pack, error)

// fetchSnapshot exports the pack that fetchPack returns into cache.
func (s *Store) fetchSnapshot(ctx context.Context, cache *treecache.Cache, request Request, fetchPack packFetcher) (_ *Snapshot, proof []byte, err error) {
	var export gitfetch.Export
	var entry *treecache.Entry
	err = s.runFetch(ctx, func(ctx context.Context) error {
		s.reportProgress(request, &s.progress.StartedCount)
		defer s.reportProgress(request, &s.progress.FinishedCount)
		packDir, err := cache.CreateTempDir()
		if err != nil {
			return err
		}
		defer packDir.Discard()
		pack, err := fetchPack(ctx, packDir.Path)
		if err != nil {
			return err
		}
		defer pack.Close()
		entry, err = cache.AddTree(func(writer *filetree.Writer) (_ filetree.Tree, err error) {
			export, err = pack.Export(writer)
			return export.Tree, err
		})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	return &Snapshot{Commit: export.Commit, entry: entry}, export.Proof, nil
}

// runFetch calls fetch within the limits on parallelism and time. It returns errOffline if the source needs the network.
func (s *Store) runFetch(ctx context.Context, fetch func(context.Context) error) error {
	if s.options.Offline && s.options.Mirror == "" {
		return errOffline
	}
	select {
	case s.fetchSemaphore <- struct{}{}:
		defer func() { <-s.fetchSemaphore }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	err := fetch(ctx)
	if s.options.Offline && errors.Is(err, gitfetch.ErrNotFound) {
		return errOffline
	}
	return err
}

// reportProgress increments counter, which is a field of s.progress, and calls OnProgress.
func (s *Store) reportProgress(request Request, counter *int) {
	if s.options.OnProgress == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.progress.Source = request.String()
	*counter++
	s.options.OnProgress(s.progress)
}
