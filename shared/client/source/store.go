// Package source provides the files of actions and called workflows.
//
// The lock stage calls [Store.Open], and the runner calls [Job.PrepareAction]. A [Store] resolves each ref
// once, and uses neither the cache nor the network until a remote source is requested. It verifies
// what it reads from the cache, which earlier jobs may have written. Errors are of type *[Error].
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/client/source/treecache"
	"github.com/gha-project/gha/shared/lang/workflow"
)

const defaultCacheSize = 4 << 30

// Options are the operator's settings. The zero value is the default.
type Options struct {
	// CacheDir defaults to gha in the user's cache directory.
	CacheDir string
	// CacheSize is the size in bytes to which the cache is pruned.
	CacheSize int64
	// IsCacheShared means that jobs of other refs or users write to the cache, as on a CI agent.
	// A cached value that cannot be verified is then not used, even if there is no other source.
	IsCacheShared bool
	// Offline uses only the mirror and the cache.
	Offline bool
	// Mirror is a directory of bare OWNER/NAME.git repositories that replaces github.com for public sources.
	Mirror string
	// PrivateWorkflows allows Git's credential helpers to fetch a called workflow after anonymous access has failed.
	PrivateWorkflows bool
	// Environ is the environment of Git processes, before filtering.
	Environ []string
	// Transport, if non-nil, replaces the default HTTP transport.
	Transport http.RoundTripper
	// OnProgress, if non-nil, is called when each download starts and ends. Calls do not overlap.
	OnProgress func(Progress)
}

// Progress reports that a download has started or ended.
type Progress struct {
	Source                      string // OWNER/NAME@REF
	StartedCount, FinishedCount int
}

// A Store is one operation's view of remote sources. It is safe for concurrent use.
type Store struct {
	options        Options
	openCache      func() (*treecache.Cache, error)
	getClient      func() gitfetch.Client
	fetchSemaphore chan struct{}

	isCacheOpen, hasCacheGrown atomic.Bool

	resolvedRefs     memo.Map[string, string]
	publicSnapshots  memo.Map[string, *Snapshot]
	privateSnapshots memo.Map[string, *Snapshot]
	downloads        memo.Map[string, *Snapshot]

	mutex           sync.Mutex
	progress        Progress
	privateCleanups []func() error
}

// NewStore returns a store without doing any I/O. Close it when its sources are no longer needed.
func NewStore(options Options) *Store {
	s := &Store{options: options, fetchSemaphore: make(chan struct{}, maxParallelFetches)}
	s.resolvedRefs.KeepErrors = true
	s.publicSnapshots.KeepErrors = true
	s.privateSnapshots.KeepErrors = true
	s.getClient = sync.OnceValue(options.newClient)
	s.openCache = sync.OnceValues(func() (*treecache.Cache, error) {
		dir, err := treecache.ResolveDir(options.CacheDir, "sources-v1")
		if err != nil {
			return nil, err
		}
		s.isCacheOpen.Store(true)
		return treecache.New(dir), nil
	})
	return s
}

func (o Options) newClient() gitfetch.Client {
	if o.Mirror != "" {
		return gitfetch.Client{Transport: gitfetch.Mirror{Dir: o.Mirror, Environ: o.Environ}}
	}
	return gitfetch.Client{Transport: gitfetch.NewHTTPSTransport(o.Transport)}
}

// DeletePrivateSources deletes the files of the private snapshots, which cannot be read afterwards.
func (s *Store) DeletePrivateSources() (err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, cleanup := range s.privateCleanups {
		err = errors.Join(err, cleanup())
	}
	s.privateCleanups = nil
	return err
}

// Close deletes the private sources, and prunes the cache if it has grown.
func (s *Store) Close() error {
	errs := []error{s.DeletePrivateSources()}
	if s.isCacheOpen.Load() {
		cache, _ := s.openCache()
		errs = append(errs, cache.Close())
		if s.hasCacheGrown.Load() {
			errs = append(errs, cache.Prune(cmp.Or(s.options.CacheSize, defaultCacheSize)))
		}
	}
	return errors.Join(errs...)
}

// A Request identifies a remote repository at a ref.
type Request struct {
	Repository, Ref string
	// Commit, if set, is the pin of Ref, which is then not resolved.
	Commit string
	// PinnedTree, if set, is the tree digest in the lockfile. A cached tree with this digest needs no
	// other proof. The caller must still compare the digest of the snapshot with it.
	PinnedTree string
	// IsWorkflow means that the request is for a called workflow, which may be private.
	IsWorkflow bool
}

func (r Request) String() string { return r.Repository + "@" + r.Ref }

// formatKey identifies a ref or commit of the repository, whose name is case-insensitive.
func (r Request) formatKey(revision string) string {
	return strings.ToLower(r.Repository) + "@" + revision
}

// Open returns the repository that request identifies, from the cache if possible.
func (s *Store) Open(ctx context.Context, request Request) (*Snapshot, error) {
	if err := errors.Join(gitfetch.CheckNames(request.Repository, request.Ref), checkCommit(request.Commit)); err != nil {
		return nil, classifyError(request.String(), err)
	}
	if request.Commit == "" && workflow.IsCommit(request.Ref) {
		request.Commit = strings.ToLower(request.Ref)
	}
	snapshot, err := s.openPublic(ctx, request)
	allowsPrivate := request.IsWorkflow && s.options.PrivateWorkflows && !s.options.Offline
	if kind := getErrorKind(err); allowsPrivate && (kind == Missing || kind == Unavailable) {
		privateSnapshot, privateErr := s.openPrivate(ctx, request)
		if !errors.Is(privateErr, gitfetch.ErrNotFound) { // otherwise keep err, which may report an outage
			snapshot, err = privateSnapshot, privateErr
		}
	}
	return snapshot, classifyError(request.String(), err)
}

func checkCommit(commit string) error {
	if commit != "" && !workflow.IsCommit(commit) {
		return &Error{Kind: Unsafe, Err: fmt.Errorf("%.100q is not a commit", commit)}
	}
	return nil
}

func (s *Store) openPublic(ctx context.Context, request Request) (*Snapshot, error) {
	cache, err := s.openCache()
	if err != nil {
		return nil, err
	}
	if request.Commit == "" {
		request.Commit, err = s.resolvedRefs.Do(ctx, request.formatKey(request.Ref), func() (string, error) {
			return s.resolveRef(ctx, cache, request)
		})
		if err != nil {
			return nil, err
		}
	}
	return s.publicSnapshots.Do(ctx, request.formatKey(request.Commit)+" "+request.PinnedTree, func() (*Snapshot, error) {
		return s.openCommit(ctx, cache, request)
	})
}

// A Snapshot is a repository at one commit.
type Snapshot struct {
	Commit    string
	IsPrivate bool
	entry     *treecache.Entry
}

// Digest returns the digest of the tree.
func (s *Snapshot) Digest() string { return s.entry.Digest }

// Tree returns the files.
func (s *Snapshot) Tree() filetree.Tree { return s.entry.Tree }

// ReadFile returns the content of a file, checked against the digest, or [fs.ErrNotExist].
func (s *Snapshot) ReadFile(name string, limit int) ([]byte, error) {
	content, err := s.entry.ReadFile(name, limit)
	if _, isStale := errors.AsType[*treecache.StaleError](err); isStale {
		err = classifyError(name, err)
	}
	return content, err
}
