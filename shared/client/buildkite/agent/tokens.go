package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
)

// workflowTokenTimeout covers all attempts of [Client.MintWorkflowToken].
const workflowTokenTimeout = 45 * time.Second

// FormatRepositoryURL returns the Agent API's identifier of repository, which is OWNER/NAME.
func FormatRepositoryURL(repository string) string { return "https://github.com/" + repository }

// MintWorkflowToken returns a GitHub token for a job of the workflow with the file name workflowFile.
func (c *Client) MintWorkflowToken(ctx context.Context, repository, workflowFile string, permissions map[string]string) (token string, err error) {
	ctx, cancel := context.WithTimeout(ctx, workflowTokenTimeout)
	defer cancel()
	body := struct {
		Repository  string            `json:"repo_url"`
		Workflow    string            `json:"workflow"`
		Permissions map[string]string `json:"permissions"`
	}{FormatRepositoryURL(repository), workflowFile, permissions}
	// The delays are 1 to 2 seconds, then 2 to 4.
	policy := retry.Policy{MaxAttempts: 3, InitialDelay: 1500 * time.Millisecond, Jitter: 1.0 / 3, IsRetryable: isExplicitlyRetryable}
	err = retry.Do(ctx, policy, func() error {
		token, err = c.requestToken(ctx, "github_workflow_access_token", body)
		return applyRetryAfter(err, time.Second)
	})
	return token, err
}

// isExplicitlyRetryable reports whether the server requested another attempt. After any
// other failure it may have minted a token (rule token-retries).
func isExplicitlyRetryable(err error) bool {
	statusErr, ok := errors.AsType[*StatusError](err)
	return ok && (statusErr.Status == http.StatusServiceUnavailable || statusErr.Status == http.StatusTooManyRequests && statusErr.RetryAfter != nil)
}

// An IdentityRequest holds the parameters of an OIDC token. Each field is optional.
type IdentityRequest struct {
	Audience        string   `json:"audience,omitempty"`
	LifetimeSeconds int      `json:"lifetime,omitzero"`
	Claims          []string `json:"claims,omitempty"`
	AWSSessionTags  []string `json:"aws_session_tags,omitempty"`
	SubjectClaim    string   `json:"subject_claim,omitempty"`
}

// MintIdentityToken returns an OIDC token for the job. The caller must redact it.
func (c *Client) MintIdentityToken(ctx context.Context, request IdentityRequest) (token string, err error) {
	err = RetryTransient(ctx, func() error {
		token, err = c.requestToken(ctx, "oidc/tokens", request)
		return err
	})
	return token, err
}

// MintCacheToken returns a token for Buildkite's cache service. The caller must redact it.
// It makes one attempt, because a cache miss costs less than minutes of retries.
func (c *Client) MintCacheToken(ctx context.Context) (string, error) {
	return c.requestToken(ctx, "ghac_tokens", nil)
}

func (c *Client) requestToken(ctx context.Context, path string, body any) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var response struct {
		Token string `json:"token"`
	}
	if err := c.Post(ctx, path, body, &response); err != nil {
		return "", err
	}
	if response.Token == "" {
		return "", fmt.Errorf("the Agent API's %s: the response has no token", path)
	}
	return response.Token, nil
}
