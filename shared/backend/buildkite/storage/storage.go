// Package storage stores the artifacts and cache entries of a job that runs on a Buildkite agent.
//
// Artifacts are Buildkite artifacts, and a job sees those that the results of its needs list.
// The cache is Buildkite's cache service if the job can get a token for it, and otherwise a local directory.
package storage

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// An Agent is the part of [agent.Client] that this package uses.
type Agent interface {
	artifact.Transfer
	MintCacheToken(ctx context.Context) (string, error)
	Redact(ctx context.Context, value string) error
}

// A BuildScope identifies a build's code by the agent's variables, which an event file cannot change.
type BuildScope struct {
	Repository  string
	PullRequest string
	Branch      string
}

// A Storage is the storage of one job.
type Storage struct {
	Agent  Agent
	JobID  string
	Build  BuildScope
	Config config.Storage
	Event  *stream.Event
	// Needs are the verified results of the job's direct needs.
	Needs []*stream.Result
	// TempDir holds files during transfers. The caller removes it, and must not expose it to an isolated job.
	TempDir string
}

// Artifacts returns the artifacts of the job's transitive needs, to which the job can add its own.
func (s *Storage) Artifacts(string) (*artifact.Set, error) {
	return artifact.NewSet(&artifact.Remote{Transfer: s.Agent, Job: s.JobID, Dir: s.TempDir}, s.listInheritedArtifacts())
}

// AddInheritedArtifacts adds the artifacts of the job's needs to result, so that a dependent reads only its direct needs.
func (s *Storage) AddInheritedArtifacts(result *stream.Result) {
	result.Artifacts = artifact.CompactRecords(slices.Concat(s.listInheritedArtifacts(), result.Artifacts))
}

func (s *Storage) listInheritedArtifacts() (records []stream.Artifact) {
	for _, need := range s.Needs {
		records = append(records, need.Artifacts...)
	}
	return records
}

// Cache returns the job's cache. Unless a cache directory is configured, the first use selects the store.
func (s *Storage) Cache(access cache.Access) cache.Store {
	// An event file can name any repository and ref, so the build's own values qualify both.
	access.Repository += " " + s.Build.Repository
	if s.Event.Origin == stream.OriginSnapshot {
		snapshotScope := fmt.Sprint("snapshot ", s.Build.PullRequest, " ", s.Build.Branch, " ", access.Scopes[0])
		access.Scopes = slices.Concat([]string{snapshotScope}, access.Scopes)
	}
	root, sizeLimit := s.Config.GetCacheSettings()
	localCache := cache.NewDir(root, sizeLimit, access)
	if s.Config.CacheDir != "" {
		return localCache
	}
	return &lazyCache{storage: s, fallback: localCache}
}

// A lazyCache delegates to Buildkite's cache service or, if that is not enabled, to fallback.
type lazyCache struct {
	storage  *Storage
	fallback cache.Store

	once     sync.Once
	selected cache.Store
	err      error
}

func (c *lazyCache) selectStore(ctx context.Context) error {
	c.once.Do(func() {
		token, err := c.storage.mintCacheToken(context.WithoutCancel(ctx))
		switch agent.GetStatusCode(err) {
		case http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden:
			c.selected = c.fallback
		default: // a build whose provenance Buildkite rejects must not get the fallback
			c.selected = &cache.Remote{URL: c.storage.Config.GetCacheServiceURL(), Token: token, Renew: c.storage.mintCacheToken}
			c.err = err
		}
	})
	return c.err
}

func (c *lazyCache) Find(ctx context.Context, keys []string, version string) (*cache.Hit, error) {
	if err := c.selectStore(ctx); err != nil {
		return nil, err
	}
	return c.selected.Find(ctx, keys, version)
}

func (c *lazyCache) Create(ctx context.Context, key, version string) (cache.Draft, error) {
	if err := c.selectStore(ctx); err != nil {
		return nil, err
	}
	return c.selected.Create(ctx, key, version)
}

func (s *Storage) mintCacheToken(ctx context.Context) (string, error) {
	token, err := s.Agent.MintCacheToken(ctx)
	if err != nil {
		return "", fmt.Errorf("requesting a cache token: %w", err)
	}
	if err := s.Agent.Redact(ctx, token); err != nil {
		return "", fmt.Errorf("redacting the cache token: %s", err.Error()) // not wrapped: the Job API's status must not select the fallback
	}
	return token, nil
}
