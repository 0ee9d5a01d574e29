package secretmigrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/buildkite/go-buildkite/v4"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

// buildkiteAPI requests each list once, however many repositories need it:
// an organization has only 200 requests a minute.
type buildkiteAPI struct {
	client    *buildkite.Client
	pipelines memo.Map[string, map[string][]pipeline]
	secrets   memo.Map[string, map[string]storedSecret]
}

func newBuildkite(opts Options) (*buildkiteAPI, error) {
	client, err := buildkite.NewClient(buildkite.WithHTTPClient(httpclient.NewRateLimited(opts.Transport, opts.Paused)), buildkite.WithTokenAuth(opts.BuildkiteToken),
		buildkite.WithUserAgent("gha/"+version.Get()))
	b := &buildkiteAPI{client: client}
	b.pipelines.KeepErrors, b.secrets.KeepErrors = true, true // the transport has already retried
	return b, err
}

func wrapBuildkiteError(err error, operation, scope string) error {
	if response, ok := errors.AsType[*buildkite.ErrorResponse](err); ok {
		err = &statusError{"Buildkite", response.Response.StatusCode, response.Message}
	}
	return wrapAPIError(err, operation, "the Buildkite token needs this organization, with the scope "+scope)
}

// forEachPage calls list until the pages run out.
func forEachPage(list func(buildkite.ListOptions) (*buildkite.Response, error)) error {
	for page := 1; ; {
		response, err := list(buildkite.ListOptions{Page: page, PerPage: pageSize})
		if err != nil || response.NextPage <= page {
			return err
		}
		page = response.NextPage
	}
}

type pipeline struct{ id, slug, cluster string }

// listPipelines returns the live pipelines that build a repository. The filter, if any, is part of its name.
func (b *buildkiteAPI) listPipelines(ctx context.Context, organization, repository, filter string) ([]pipeline, error) {
	all, err := b.pipelines.Do(ctx, filter, func() (map[string][]pipeline, error) {
		all := map[string][]pipeline{}
		return all, forEachPage(func(page buildkite.ListOptions) (*buildkite.Response, error) {
			found, response, err := b.client.Pipelines.List(ctx, organization, &buildkite.PipelineListOptions{Repository: filter, ListOptions: page})
			for _, p := range found {
				if remote, ok := gitrepo.ParseRemote(p.Repository); ok && remote.ServerURL == gitrepo.GitHubURL && p.ArchivedAt == nil {
					name := strings.ToLower(remote.FullName())
					all[name] = append(all[name], pipeline{p.ID, p.Slug, p.ClusterID})
				}
			}
			return response, err
		})
	})
	if err != nil {
		return nil, wrapBuildkiteError(err, "listing the pipelines of "+organization, "read_pipelines")
	}
	return all[strings.ToLower(repository)], nil
}

// storedSecret is a secret that a cluster has.
type storedSecret struct {
	policy  Policy // nil if the secret has no policy, or one that cannot be parsed
	updated time.Time
}

// listClusterSecrets returns a cluster's secrets by upper-case key, cached for each phase.
func (b *buildkiteAPI) listClusterSecrets(ctx context.Context, phase, organization, cluster string) (map[string]storedSecret, error) {
	all, err := b.secrets.Do(ctx, phase+" "+organization+" "+cluster, func() (map[string]storedSecret, error) {
		all := map[string]storedSecret{}
		return all, forEachPage(func(page buildkite.ListOptions) (*buildkite.Response, error) {
			found, response, err := b.client.ClusterSecrets.List(ctx, organization, cluster, &buildkite.ClusterSecretsListOptions{ListOptions: page})
			for _, secret := range found {
				policy, _ := decodePolicy(secret.Policy)
				all[strings.ToUpper(secret.Key)] = storedSecret{policy, cmp.Or(secret.UpdatedAt, secret.CreatedAt, &buildkite.Timestamp{}).Time}
			}
			return response, err
		})
	})
	if err != nil {
		return nil, wrapBuildkiteError(err, "listing the secrets of cluster "+cluster, "read_secrets_details")
	}
	return all, nil
}

// A grantRequest is all that a grant is bound to, besides the cluster in its address.
type grantRequest struct {
	Policy            string   `json:"policy"`
	SecretNames       []string `json:"secret_names"`
	RepositoryID      int64    `json:"repository_id"`
	RepositoryOwnerID int64    `json:"repository_owner_id"`
	WorkflowPath      string   `json:"workflow_path"`
	DefaultBranchRef  string   `json:"default_branch_ref"`
	WorkflowSHA       string   `json:"workflow_sha"`
}

// createGrant returns the id of a new grant for a workflow at a commit.
func (b *buildkiteAPI) createGrant(ctx context.Context, r *repository, file *File, commit string) (string, error) {
	m := file.manifest
	req, err := b.client.NewRequest(ctx, http.MethodPost, m.Endpoint(),
		grantRequest{m.Policy.String(), m.listKeys(), r.id, r.ownerID, file.Path, "refs/heads/" + r.branch, commit})
	if err != nil {
		return "", err
	}
	var grant struct {
		ID       string `json:"id"`
		URL      string `json:"migration_url"`
		Audience string `json:"audience"`
	}
	if _, err := b.client.Do(req, &grant); err != nil {
		return "", wrapBuildkiteError(err, "creating the grant", "write_secrets, and its user must manage the cluster")
	}
	if expected := m.Endpoint() + "/" + grant.ID + "/secrets"; !isGrant(grant.ID) || grant.URL != expected || grant.Audience != expected {
		return "", fmt.Errorf("creating the grant: Buildkite's reply does not name an address under %s", m.Endpoint())
	}
	return grant.ID, nil
}
