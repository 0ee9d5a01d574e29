package broker

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/go-github/v94/github"
	"golang.org/x/sync/semaphore"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// maxConcurrentMints is well under GitHub's limit of 100 concurrent requests.
const maxConcurrentMints = 32

// A revision is a repository, OWNER/NAME, at a commit.
type revision struct{ repository, commit string }

// A revisionKey is a cache key for a path or a ref of a revision.
type revisionKey struct {
	revision
	name string
}

type gitHubApp struct {
	clientID      string
	signer        jose.Signer
	transport     http.RoundTripper
	mintSemaphore *semaphore.Weighted

	installationIDs readCache[string, int64]
	readClients     readCache[string, *github.Client]
	workflows       readCache[revisionKey, *workflowSummary]
	refContainment  readCache[revisionKey, bool]
}

func newGitHubApp(config GitHub, transport http.RoundTripper) (*gitHubApp, error) {
	text, err := textfile.ReadFile(config.KeyFile, maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("github.key-file: %w", err)
	}
	key := parseRSAKey(text)
	if key == nil {
		return nil, fmt.Errorf("github.key-file: %s is not an unencrypted RSA private key in PEM", config.KeyFile)
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	return &gitHubApp{
		clientID: config.ClientID, signer: signer, transport: transport, mintSemaphore: semaphore.NewWeighted(maxConcurrentMints),
		installationIDs: newReadCache[string, int64](),
		readClients:     newReadCache[string, *github.Client](),
		workflows:       newReadCache[revisionKey, *workflowSummary](),
		refContainment:  newReadCache[revisionKey, bool](),
	}, err
}

// parseRSAKey accepts PKCS #1, which GitHub generates, and PKCS #8. It returns nil for anything else.
func parseRSAKey(pemText string) *rsa.PrivateKey {
	block, _ := pem.Decode([]byte(pemText))
	if block == nil {
		return nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, _ := parsed.(*rsa.PrivateKey)
	return key
}

func newGitHubClient(transport http.RoundTripper, token string) (*github.Client, error) {
	return github.NewClient(github.WithTransport(transport), github.WithAuthToken(token),
		github.WithUserAgent("gha/"+version.Get()), github.WithDisableRateLimitCheck()) // transport handles rate limits
}

// hasStatus reports whether err is a response from GitHub with one of statuses.
func hasStatus(err error, statuses ...int) bool {
	responseErr, ok := errors.AsType[*github.ErrorResponse](err)
	return ok && slices.Contains(statuses, responseErr.Response.StatusCode)
}

// newAppClient backdates its JWT, as GitHub advises for clock skew. GitHub rejects a lifetime over ten minutes.
func (g *gitHubApp) newAppClient() (*github.Client, error) {
	now := time.Now()
	token, err := jwt.Signed(g.signer).Claims(jwt.Claims{
		Issuer: g.clientID, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), Expiry: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}).Serialize()
	if err != nil {
		return nil, err
	}
	return newGitHubClient(g.transport, token)
}

// mintToken returns a new token for repository. scopes must not be empty: GitHub would grant every scope of the App.
func (g *gitHubApp) mintToken(ctx context.Context, repository string, scopes permissions.Scopes) (*permissions.IssuedToken, error) {
	if err := g.mintSemaphore.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for GitHub: %w", err)
	}
	defer g.mintSemaphore.Release(1)
	token, err := g.createInstallationToken(ctx, repository, scopes)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, newDeniedError(reasonInstallation, "the broker's GitHub App is not installed on %s", repository)
	case hasStatus(err, http.StatusForbidden, http.StatusUnprocessableEntity):
		return nil, newDeniedError(reasonInstallation, "the broker's GitHub App cannot grant %s on %s: %v", scopes, repository, err)
	case err != nil:
		return nil, fmt.Errorf("minting a token on GitHub: %w", err)
	}
	return &permissions.IssuedToken{Token: token.GetToken(), Expires: token.GetExpiresAt().Time, Permissions: scopes, Revocable: true}, nil
}

func (g *gitHubApp) createInstallationToken(ctx context.Context, repository string, scopes permissions.Scopes) (*github.InstallationToken, error) {
	client, err := g.newAppClient()
	if err != nil {
		return nil, err
	}
	owner, name, _ := strings.Cut(repository, "/")
	installationID, err := g.installationIDs.getOrRead(ctx, repository, time.Minute, func() (int64, error) {
		installation, _, err := client.Apps.GetRepositoryInstallation(ctx, owner, name)
		return installation.GetID(), err
	})
	if err != nil {
		return nil, err
	}
	// The library's type for permissions has no artifact_metadata.
	body := struct {
		Repositories []string          `json:"repositories"`
		Permissions  map[string]string `json:"permissions"`
	}{[]string{name}, scopes.ToAPINames()}
	request, err := client.NewRequest(ctx, http.MethodPost, fmt.Sprintf("app/installations/%d/access_tokens", installationID), body)
	if err != nil {
		return nil, err
	}
	token := &github.InstallationToken{}
	_, err = client.Do(request, token)
	return token, err
}

// getReadClient returns a client with the broker's own read token for repository, which no job receives.
func (g *gitHubApp) getReadClient(ctx context.Context, repository string) (*github.Client, error) {
	return g.readClients.getOrRead(ctx, repository, 10*time.Minute, func() (*github.Client, error) {
		issued, err := g.mintToken(ctx, repository, permissions.Scopes{"contents": permissions.Read})
		if err != nil {
			return nil, err
		}
		return newGitHubClient(g.transport, issued.Token)
	})
}

func (g *gitHubApp) getWorkflowSummary(ctx context.Context, rev revision, path string) (*workflowSummary, error) {
	return g.workflows.getOrRead(ctx, revisionKey{rev, path}, 24*time.Hour, func() (*workflowSummary, error) {
		client, err := g.getReadClient(ctx, rev.repository)
		if err != nil {
			return nil, err
		}
		owner, name, _ := strings.Cut(rev.repository, "/")
		file, _, _, err := client.Repositories.GetContents(ctx, owner, name, path, &github.RepositoryContentGetOptions{Ref: rev.commit})
		if hasStatus(err, http.StatusNotFound) || err == nil && file == nil {
			return nil, newDeniedError(reasonWorkflow, "%s has no %s at the build's commit %.12s", rev.repository, path, rev.commit)
		} else if err != nil {
			return nil, fmt.Errorf("reading %s from GitHub: %w", path, err)
		}
		definition, err := parseWorkflow(path, file)
		if err != nil {
			return nil, newDeniedError(reasonWorkflow, "%s is not valid at the build's commit %.12s: %v", path, rev.commit, err)
		}
		return summarizeWorkflow(definition), nil
	})
}

// parseWorkflow returns the first error diagnostic if the workflow is invalid.
func parseWorkflow(path string, file *github.RepositoryContent) (*workflow.Workflow, error) {
	text, err := file.GetContent()
	if err == nil {
		text, err = textfile.ReadAll(strings.NewReader(text), workflow.MaxFileBytes)
	}
	if err != nil {
		return nil, err
	}
	definition, diagnostics := workflow.Parse(diag.File{Path: path, Text: text})
	for _, diagnostic := range diagnostics {
		if diagnostic.Severity == diag.Error {
			return nil, diagnostic
		}
	}
	return definition, nil
}

// containsCommit reports whether rev.commit is the target of tags/NAME, or is in the history of heads/NAME.
func (g *gitHubApp) containsCommit(ctx context.Context, rev revision, ref string) (bool, error) {
	return g.refContainment.getOrRead(ctx, revisionKey{rev, ref}, time.Minute, func() (bool, error) {
		client, err := g.getReadClient(ctx, rev.repository)
		if err != nil {
			return false, err
		}
		owner, name, _ := strings.Cut(rev.repository, "/")
		tip, err := resolveRef(ctx, client, owner, name, ref)
		isContained := tip == rev.commit
		if err == nil && !isContained && strings.HasPrefix(ref, "heads/") {
			var comparison *github.CommitsComparison
			comparison, _, err = client.Repositories.CompareCommits(ctx, owner, name, tip, rev.commit, &github.ListOptions{PerPage: 1})
			isContained = comparison.GetStatus() == "behind"
		}
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return false, fmt.Errorf("reading refs/%s from GitHub: %w", ref, err)
		}
		return isContained, nil
	})
}

// resolveRef reads exactly ref. An endpoint that accepts any commit name could resolve heads/main to a tag of that name.
func resolveRef(ctx context.Context, client *github.Client, owner, name, ref string) (commit string, err error) {
	reference, _, err := client.Git.GetRef(ctx, owner, name, ref)
	object := reference.GetObject()
	if err == nil && object.GetType() == "tag" {
		var tag *github.Tag
		tag, _, err = client.Git.GetTag(ctx, owner, name, object.GetSHA())
		object = tag.GetObject()
	}
	return object.GetSHA(), err
}
