package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitfetch"
	"github.com/gha-project/gha/shared/client/source/treecache"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// The key prefixes in the index of the cache. Any job that can write to the cache can forge these values.
const (
	refPrefix    = "ref "    // the last commit of a ref, which only the server can confirm
	commitPrefix = "commit " // "COMMIT DIGEST" of a revision
	proofPrefix  = "proof "  // the Git objects that verify the value under commitPrefix
)

// errNoProof reports an index value without a proof, as the first release wrote them.
var errNoProof = errors.New("the cache has no proof of the commit")

// resolveRef queries the server or the mirror. It uses the index only offline, and never in a shared cache.
func (s *Store) resolveRef(ctx context.Context, cache *treecache.Cache, request Request) (commit string, err error) {
	key := refPrefix + request.formatKey(request.Ref)
	err = s.runFetch(ctx, func(ctx context.Context) (err error) {
		commit, err = s.getClient().ResolveRef(ctx, request.Repository, request.Ref)
		return err
	})
	if err == nil {
		return commit, cache.SetIndexValue(key, commit)
	}
	cachedCommit := cache.GetIndexValue(key)
	switch {
	case !errors.Is(err, errOffline) || !workflow.IsCommit(cachedCommit):
		return "", err
	case s.options.IsCacheShared:
		return "", newUnverifiableError("commit of this ref")
	}
	return cachedCommit, nil
}

// openCommit returns request.Commit from the cache if its files can be verified, and otherwise downloads it.
func (s *Store) openCommit(ctx context.Context, cache *treecache.Cache, request Request) (*Snapshot, error) {
	cached, cacheErr := openCachedCommit(cache, request)
	isUnproved, isForged := errors.Is(cacheErr, errNoProof), errors.Is(cacheErr, gitfetch.ErrProofMismatch)
	if !isUnproved && !isForged && !errors.Is(cacheErr, fs.ErrNotExist) {
		return cached, cacheErr
	}
	downloaded, err := s.downloadCommit(ctx, cache, request)
	switch {
	case getErrorKind(err) != Unavailable || ctx.Err() != nil:
	case isUnproved && !s.options.IsCacheShared:
		return cached, nil
	case isUnproved && errors.Is(err, errOffline):
		err = newUnverifiableError("tree of this commit")
	case isForged && errors.Is(err, errOffline):
		err = &Error{
			Kind:     Differs,
			Err:      fmt.Errorf("the cached tree does not match commit %.12s", request.Commit),
			NextStep: "run once without --offline",
		}
	}
	return downloaded, err
}

// openCachedCommit verifies the indexed tree of request.Commit against request.PinnedTree, or else
// against the commit hash. With errNoProof it also returns the unverified snapshot.
func openCachedCommit(cache *treecache.Cache, request Request) (*Snapshot, error) {
	key := request.formatKey(request.Commit)
	commit, digest, _ := strings.Cut(cache.GetIndexValue(commitPrefix+key), " ")
	entry, err := cache.OpenTree(digest)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Commit: commit, entry: entry}
	if commit == request.Commit && digest == request.PinnedTree {
		return snapshot, entry.CheckMetadata()
	}
	proof := cache.GetIndexValue(proofPrefix + key)
	if proof == "" {
		if err := entry.CheckMetadata(); err != nil {
			return nil, err
		}
		return snapshot, errNoProof
	}
	snapshot.Commit, err = gitfetch.VerifyProof(request.Commit, []byte(proof), entry.Tree, entry.VerifyContent)
	return snapshot, err
}

// indexCommit records which tree belongs to request.Commit. The proof comes first, so that a reader finds both.
func indexCommit(cache *treecache.Cache, request Request, snapshot *Snapshot, proof []byte) error {
	key := request.formatKey(request.Commit)
	if err := cache.SetIndexValue(proofPrefix+key, string(proof)); err != nil {
		return err
	}
	return cache.SetIndexValue(commitPrefix+key, snapshot.Commit+" "+snapshot.Digest())
}

func newUnverifiableError(subject string) error {
	return &Error{
		Kind:     Unavailable,
		Err:      fmt.Errorf("the cached %s cannot be verified with --offline, and another job could have written it", subject),
		NextStep: "pin the source with gha lock and commit gha.lock, or set GHA_MIRROR",
	}
}
