// Package broker issues GitHub tokens to self-hosted Buildkite jobs.
//
// A job authenticates with an OIDC token, and nothing else in its request widens its grant: a [Broker]
// reads the build from Buildkite and the workflow from GitHub, and [permissions.Rules.GrantScopes] decides.
// Its only state is caches and rate limiters. [Broker.Serve] runs the service, and a job uses a [Client].
package broker

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A Broker authorizes requests and mints tokens. It is safe for concurrent use.
type Broker struct {
	config       *Config
	logger       *slog.Logger
	verifier     *oidcVerifier
	buildkite    *buildkiteAPI
	github       *gitHubApp
	rateLimiters rateLimiters
}

// New returns a broker that reads builds with the Buildkite apiToken, and writes each decision to logger.
func New(config *Config, apiToken string, logger *slog.Logger) (*Broker, error) {
	// Each service has its own client, because each has its own rate limit.
	newClient := func() *http.Client {
		return httpclient.NewRateLimited(nil, func(host string, delay time.Duration) {
			logger.Warn("rate limit", "host", host, "wait", delay.String())
		})
	}
	builds, err := newBuildkiteAPI(config.Buildkite, apiToken, newClient())
	if err != nil {
		return nil, err
	}
	app, err := newGitHubApp(config.GitHub, newClient().Transport)
	if err != nil {
		return nil, err
	}
	return &Broker{
		config: config, logger: logger, verifier: newOIDCVerifier(config, newClient()),
		buildkite: builds, github: app, rateLimiters: newRateLimiters(),
	}, nil
}

// A caller is a running job of a configured pipeline.
type caller struct {
	claims   *jobClaims
	pipeline *Pipeline
	build    *build
}

// authenticateJob checks that claims belong to a running job of a configured pipeline.
func (b *Broker) authenticateJob(ctx context.Context, claims *jobClaims) (*caller, error) {
	pipeline := b.config.Pipelines[claims.Pipeline]
	if claims.Organization != b.config.Buildkite.Organization || pipeline == nil {
		return nil, newDeniedError(reasonPipeline, "the pipeline %s/%s is not in the broker's configuration", claims.Organization, claims.Pipeline)
	}
	if err := b.rateLimiters.allowRequest(claims.JobID, pipeline); err != nil {
		return nil, err
	}
	current, err := b.buildkite.getCurrentBuild(ctx, buildKey{claims.Pipeline, claims.BuildNumber})
	if err != nil {
		return nil, err
	} else if current == nil {
		return nil, newDeniedError(reasonNotRunning, "build %d of %s does not exist or is hidden from the broker", claims.BuildNumber, claims.Pipeline)
	}
	remote, _ := gitrepo.ParseRemote(current.Pipeline.Repository)
	switch state := current.getJobState(claims.JobID); {
	case pipeline.ID != "" && !strings.EqualFold(pipeline.ID, current.Pipeline.ID):
		return nil, newDeniedError(reasonPipeline, "the pipeline %s has the id %s, which differs from the broker's configuration", claims.Pipeline, current.Pipeline.ID)
	case remote.ServerURL != gitrepo.GitHubURL || !strings.EqualFold(remote.FullName(), pipeline.Repository):
		return nil, newDeniedError(reasonRepository, "the pipeline %s does not build its configured repository, github.com/%s", claims.Pipeline, pipeline.Repository)
	case state != "running":
		return nil, newDeniedError(reasonNotRunning, "only a running job gets a token, and this one is %s", state)
	}
	return &caller{claims, pipeline, current}, nil
}

// A grant describes the token to mint. repository comes from the configuration, never from the request.
type grant struct {
	repository string
	scopes     permissions.Scopes
}

// authorizeCheckout grants read access to a configured repository, independently of any workflow.
func authorizeCheckout(_ context.Context, job *caller, request permissions.Request) (*grant, error) {
	index := slices.IndexFunc(job.pipeline.Checkout, func(name string) bool { return strings.EqualFold(name, request.Repository) })
	if index < 0 {
		return nil, newDeniedError(reasonRepository, "%q is not among the repositories that the pipeline %s may check out", request.Repository, job.claims.Pipeline)
	}
	return &grant{job.pipeline.Checkout[index], permissions.Scopes{"contents": permissions.Read}}, nil
}

// authorizeWorkflowToken grants a GITHUB_TOKEN. A request beyond the workflow's permissions is denied, because
// the job then runs another workflow. The ceiling and the provenance, which the job cannot know, only reduce the scopes.
func (b *Broker) authorizeWorkflowToken(ctx context.Context, job *caller, request permissions.Request) (*grant, error) {
	rev, err := job.getRevision(request)
	if err != nil {
		return nil, err
	}
	route, err := b.readRoute(ctx, job, rev, request)
	if err != nil {
		return nil, err
	}
	rules := permissions.Rules{JobPermissions: job.pipeline.JobPermissions}
	allowed, err := rules.GrantScopes(route, permissions.Direct)
	if err != nil {
		return nil, err
	}
	if excess := request.Permissions.FindExcess(allowed); len(excess) > 0 {
		return nil, newDeniedError(reasonPermissions, "the job requests %s, but %s at the build's commit %.12s allows %s (%s)",
			excess, request.Workflow, rev.commit, allowed, job.pipeline.describePermissionMode())
	}

	provenance, err := b.buildkite.traceProvenance(ctx, job.build)
	if err != nil {
		return nil, err
	}
	rules.Ceiling = job.pipeline.findCeiling(job.claims.Branch, job.claims.Tag).LimitTo(request.Permissions)
	scopes, err := rules.GrantScopes(route, provenance)
	if err == nil && slices.Contains(slices.Collect(maps.Values(scopes)), permissions.Write) {
		err = b.verifyRef(ctx, job.claims, rev)
	}
	return &grant{rev.repository, scopes}, err
}

func (c *caller) getRevision(request permissions.Request) (revision, error) {
	if !strings.EqualFold(request.Repository, c.pipeline.Repository) {
		return revision{}, newDeniedError(reasonRepository, "the job requests %q, but its pipeline builds %s", request.Repository, c.pipeline.Repository)
	}
	if !workflow.IsCommit(c.build.Commit) {
		return revision{}, newDeniedError(reasonCommit, "the build's commit is %q, which can move: start the build at a full hash", c.build.Commit)
	}
	return revision{c.pipeline.Repository, strings.ToLower(c.build.Commit)}, nil
}

// verifyRef checks that rev is on the ref that selected the ceiling. The creator of a build can pair any branch with any commit.
func (b *Broker) verifyRef(ctx context.Context, claims *jobClaims, rev revision) error {
	ref := "heads/" + claims.Branch
	if claims.Tag != "" {
		ref = "tags/" + claims.Tag
	}
	if !gitrepo.IsValidRef("refs/" + ref) { // in a URL, release/./1 would be normalized to release/1
		return newDeniedError(reasonCommit, "%q is not a valid ref name, so the build gets no write scopes", "refs/"+ref)
	}
	isOnRef, err := b.github.containsCommit(ctx, rev, ref)
	if err == nil && !isOnRef {
		return newDeniedError(reasonCommit, "the build's commit %.12s is not on refs/%s, so it gets no write scopes", rev.commit, ref)
	}
	return err
}
