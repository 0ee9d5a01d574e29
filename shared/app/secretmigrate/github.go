package secretmigrate

import (
	"context"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/google/go-github/v94/github"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/base/version"
)

const (
	pageSize = 100
	// A workflow can read only so many of its organization's secrets, the first by name.
	readableOrganizationSecrets = 100
)

type gitHub struct{ *github.Client }

func newGitHub(opts Options) (*gitHub, error) {
	client, err := github.NewClient(github.WithTransport(httpclient.NewRateLimited(opts.Transport, opts.Paused).Transport), github.WithAuthToken(opts.GitHubToken),
		github.WithUserAgent("gha/"+version.Get()), github.WithDisableRateLimitCheck()) // the transport waits instead
	return &gitHub{client}, err
}

// wrapGitHubError returns nil for nil.
func wrapGitHubError(err error, operation, permission string) error {
	if err == nil {
		return nil
	}
	if response, ok := errors.AsType[*github.ErrorResponse](err); ok {
		err = &statusError{"GitHub", response.Response.StatusCode, response.Message}
	}
	return wrapAPIError(err, operation, "the GitHub token needs this repository, with the permission "+permission)
}

// A repository is one on GitHub, under its present name.
type repository struct {
	owner, name    string
	id, ownerID    int64
	inOrganization bool
	branch         string // the default one
}

func (r *repository) String() string { return r.owner + "/" + r.name }

func (g *gitHub) getRepository(ctx context.Context, fullName string) (*repository, error) {
	owner, name, _ := strings.Cut(fullName, "/")
	found, _, err := g.Repositories.Get(ctx, owner, name)
	if err != nil {
		return nil, wrapGitHubError(err, "reading the repository", "Metadata: read")
	}
	if found.GetID() == 0 || found.GetOwner().GetID() == 0 || !isRepository(found.GetFullName()) || found.GetDefaultBranch() == "" {
		return nil, errors.New("reading the repository: GitHub's reply lacks its name, ids or default branch")
	}
	owner, name, _ = strings.Cut(found.GetFullName(), "/")
	return &repository{owner, name, found.GetID(), found.Owner.GetID(), found.Owner.GetType() == "Organization", found.GetDefaultBranch()}, nil
}

func collectSecrets(pages iter.Seq2[*github.Secret, error], level Level, environment string) (secrets []Secret, err error) {
	for found, err := range pages {
		if err != nil {
			return nil, wrapGitHubError(err, strings.TrimSpace("listing the secrets of the "+string(level)+" "+environment), "Secrets: read, and Environments: read")
		}
		secret := newSecret(environment, found.Name)
		secret.Level, secret.updated = level, found.UpdatedAt.Time
		secrets = append(secrets, secret)
	}
	slices.SortFunc(secrets, compareSecrets)
	return secrets, nil
}

// listSecrets returns the secrets that a job without an environment can read.
func (g *gitHub) listSecrets(ctx context.Context, r *repository) ([]Secret, error) {
	page := &github.ListOptions{PerPage: pageSize}
	repositorySecrets, err := collectSecrets(g.Actions.ListRepoSecretsIter(ctx, r.owner, r.name, page), RepositoryLevel, "")
	if err != nil || !r.inOrganization {
		return repositorySecrets, err
	}
	organizationSecrets, err := collectSecrets(g.Actions.ListRepoOrgSecretsIter(ctx, r.owner, r.name, page), OrganizationLevel, "")
	all := slices.Concat(repositorySecrets, organizationSecrets[:min(len(organizationSecrets), readableOrganizationSecrets)])
	slices.SortStableFunc(all, compareSecrets)
	return slices.CompactFunc(all, func(a, b Secret) bool { return a.Name == b.Name }), err // a repository secret takes precedence
}

func (g *gitHub) listEnvironmentSecrets(ctx context.Context, r *repository, environment string) ([]Secret, error) {
	return collectSecrets(g.Actions.ListEnvSecretsIter(ctx, r.owner, r.name, environment, &github.ListOptions{PerPage: pageSize}), EnvironmentLevel, environment)
}

// listAllEnvironmentSecrets returns the secrets of each environment that isSelected accepts.
func (g *gitHub) listAllEnvironmentSecrets(ctx context.Context, r *repository, isSelected func(environment string) bool) (all []Secret, err error) {
	page := &github.EnvironmentListOptions{PerPage: pageSize}
	for environment, err := range g.Repositories.ListEnvironmentsIter(ctx, r.owner, r.name, page) {
		if err != nil {
			return nil, wrapGitHubError(err, "listing environments", "Actions: read")
		}
		if isSelected(environment.GetName()) {
			secrets, err := g.listEnvironmentSecrets(ctx, r, environment.GetName())
			if err != nil {
				return nil, err
			}
			all = append(all, secrets...)
		}
	}
	slices.SortFunc(all, compareSecrets)
	return all, nil
}

// hasCustomRules reports whether an app must approve an environment's jobs. A plan without such rules may answer 404.
func (g *gitHub) hasCustomRules(ctx context.Context, r *repository, environment string) (bool, error) {
	rules, _, err := g.Repositories.GetAllDeploymentProtectionRules(ctx, r.owner, r.name, environment)
	if err = wrapGitHubError(err, "reading the protection rules of the environment "+environment, "Actions: read"); isNotFound(err) {
		return false, nil
	}
	return rules.GetTotalCount() > 0, err
}

// getHeadCommit qualifies the default branch with heads/, so that a tag of the same name cannot match.
func (g *gitHub) getHeadCommit(ctx context.Context, r *repository) (string, error) {
	commit, _, err := g.Repositories.GetCommitSHA1(ctx, r.owner, r.name, "heads/"+r.branch, "")
	return commit, wrapGitHubError(err, "reading branch "+r.branch, "Contents: read")
}

func (g *gitHub) readFile(ctx context.Context, r *repository, commit, name string) (string, error) {
	file, _, _, err := g.Repositories.GetContents(ctx, r.owner, r.name, name, &github.RepositoryContentGetOptions{Ref: commit})
	if err != nil {
		return "", wrapGitHubError(err, "reading the workflow on "+r.branch, "Contents: read")
	}
	if file.GetType() != "file" {
		return "", errors.New("the workflow is not a file on " + r.branch)
	}
	return file.GetContent()
}

func (g *gitHub) dispatchWorkflow(ctx context.Context, r *repository, workflow, grant string) (*github.WorkflowDispatchRunDetails, error) {
	run, _, err := g.Actions.CreateWorkflowDispatchEventByFileName(ctx, r.owner, r.name, path.Base(workflow), github.CreateWorkflowDispatchEventRequest{
		Ref: r.branch, Inputs: map[string]any{"grant": grant}, ReturnRunDetails: new(true),
	})
	return run, wrapGitHubError(err, "starting the workflow", "Actions: write")
}

func (g *gitHub) getRun(ctx context.Context, r *repository, id int64) (*github.WorkflowRun, error) {
	run, _, err := g.Actions.GetWorkflowRunByID(ctx, r.owner, r.name, id)
	return run, wrapGitHubError(err, "reading the workflow run", "Actions: read")
}
