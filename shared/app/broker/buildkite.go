package broker

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/buildkite/go-buildkite/v4"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/lang/permissions"
)

const maxAncestorCount = 32

type buildKey struct {
	pipeline string
	number   int
}

// A build holds the fields of a Buildkite build that affect a token. The library's type has no merge_queue.
type build struct {
	ID            string                  `json:"id"`
	Commit        string                  `json:"commit"`
	Branch        string                  `json:"branch"`
	Source        string                  `json:"source"`
	PullRequest   buildkite.PullRequest   `json:"pull_request"` // null or {} if there is none
	MergeQueue    *struct{}               `json:"merge_queue"`
	RebuiltFrom   buildkite.RebuiltFrom   `json:"rebuilt_from"`
	TriggeredFrom buildkite.TriggeredFrom `json:"triggered_from"`
	Pipeline      struct {
		ID         string `json:"id"`
		Slug       string `json:"slug"`
		Repository string `json:"repository"`
	} `json:"pipeline"`
	Jobs []struct {
		ID    string `json:"id"`
		State string `json:"state"`
	} `json:"jobs"`
}

func (b *build) getJobState(jobID string) string {
	for _, job := range b.Jobs {
		if job.ID == jobID {
			return job.State
		}
	}
	return "not among the build's current jobs"
}

// getProvenance classifies b without its ancestors.
func (b *build) getProvenance() permissions.Provenance {
	switch {
	case b.Source == "trigger_job" && b.TriggeredFrom.BuildID == "":
		return permissions.Incomplete
	case b.MergeQueue != nil || strings.HasPrefix(b.Branch, "gh-readonly-queue/"):
		return permissions.MergeQueue
	case b.PullRequest != buildkite.PullRequest{}:
		return permissions.PullRequest
	}
	return permissions.Direct
}

// A parentBuild is a build that triggered another, or that another rebuilds.
type parentBuild struct {
	buildKey
	id string
}

func (b *build) listParents() (parents []parentBuild) {
	if from := b.RebuiltFrom; from != (buildkite.RebuiltFrom{}) {
		parents = append(parents, parentBuild{buildKey{b.Pipeline.Slug, from.Number}, from.ID})
	}
	if from := b.TriggeredFrom; from != (buildkite.TriggeredFrom{}) {
		parents = append(parents, parentBuild{buildKey{from.BuildPipelineSlug, from.BuildNumber}, from.BuildID})
	}
	return parents
}

type buildkiteAPI struct {
	organization string
	client       *buildkite.Client
	builds       readCache[buildKey, *build]
	ancestors    readCache[parentBuild, *build]
}

func newBuildkiteAPI(config Buildkite, apiToken string, httpClient *http.Client) (*buildkiteAPI, error) {
	client, err := buildkite.NewClient(buildkite.WithHTTPClient(httpClient), buildkite.WithBaseURL(config.APIURL+"/"),
		buildkite.WithTokenAuth(apiToken), buildkite.WithUserAgent("gha/"+version.Get()))
	return &buildkiteAPI{config.Organization, client, newReadCache[buildKey, *build](), newReadCache[parentBuild, *build]()}, err
}

// getCurrentBuild uses only a read that started after the call, so that a finished job never appears to be running.
func (a *buildkiteAPI) getCurrentBuild(ctx context.Context, key buildKey) (*build, error) {
	return a.builds.getOrRead(ctx, key, 0, func() (*build, error) { return a.fetchBuild(ctx, key, "") })
}

// getAncestor caches a build, because its provenance is immutable. A missing build is not cached: it may become visible.
func (a *buildkiteAPI) getAncestor(ctx context.Context, parent parentBuild) (*build, error) {
	return a.ancestors.getOrRead(ctx, parent, time.Hour, func() (*build, error) {
		ancestor, err := a.fetchBuild(ctx, parent.buildKey, "?exclude_jobs=true")
		if err == nil && (ancestor == nil || ancestor.ID != parent.id) {
			return nil, newDeniedError(string(permissions.DeniedProvenance),
				"the build descends from build %d of %s, which is deleted or hidden from the broker's Buildkite user", parent.number, parent.pipeline)
		}
		return ancestor, err
	})
}

// fetchBuild returns nil if the build does not exist.
func (a *buildkiteAPI) fetchBuild(ctx context.Context, key buildKey, query string) (*build, error) {
	path := fmt.Sprintf("organizations/%s/pipelines/%s/builds/%d%s", url.PathEscape(a.organization), url.PathEscape(key.pipeline), key.number, query)
	request, err := a.client.NewRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	result := &build{}
	response, err := a.client.Do(request, result)
	if response != nil && response.StatusCode == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading build %d of %s from Buildkite: %w", key.number, key.pipeline, err)
	}
	return result, nil
}

// traceProvenance returns the most restrictive provenance among start and all its ancestors.
func (a *buildkiteAPI) traceProvenance(ctx context.Context, start *build) (permissions.Provenance, error) {
	isTraced := map[string]bool{} // false while the ancestors of that build are being traced
	var traceBuild func(*build) (permissions.Provenance, error)
	traceBuild = func(current *build) (permissions.Provenance, error) {
		isTraced[current.ID] = false
		provenance := current.getProvenance()
		for _, parent := range current.listParents() {
			isComplete, isVisited := isTraced[parent.id]
			if isComplete {
				continue
			} else if isVisited || len(isTraced) > maxAncestorCount {
				return permissions.Incomplete, nil
			}
			ancestor, err := a.getAncestor(ctx, parent)
			if err != nil {
				return permissions.Incomplete, err
			}
			inherited, err := traceBuild(ancestor)
			if err != nil {
				return permissions.Incomplete, err
			}
			provenance = max(provenance, inherited)
		}
		isTraced[current.ID] = true
		return provenance, nil
	}
	return traceBuild(start)
}
