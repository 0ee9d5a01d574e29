package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/lang/permissions"
)

// A Client requests tokens for one job. It never retries, because a failed request may have minted a token.
type Client struct {
	url   string
	agent *agent.Client
}

// NewClient returns the running job's client for the broker at brokerURL.
func NewClient(brokerURL string) (*Client, error) {
	brokerURL, err := normalizeSecureURL(brokerURL)
	if err != nil {
		return nil, err
	}
	agentClient, err := agent.NewClientFromEnv()
	return &Client{brokerURL, agentClient}, err
}

// RequestToken returns the job's GITHUB_TOKEN. A denial is a *[DeniedError].
func (c *Client) RequestToken(ctx context.Context, request permissions.Request) (*permissions.IssuedToken, error) {
	return c.sendRequest(ctx, tokenPath, request)
}

// RequestCheckoutToken returns a token that can only fetch repository. A denial is a *[DeniedError].
func (c *Client) RequestCheckoutToken(ctx context.Context, repository string) (*permissions.IssuedToken, error) {
	return c.sendRequest(ctx, checkoutPath, permissions.Request{Repository: repository})
}

func (c *Client) sendRequest(ctx context.Context, path string, request permissions.Request) (*permissions.IssuedToken, error) {
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	oidcToken, err := c.agent.MintIdentityToken(ctx, agent.IdentityRequest{Audience: c.url})
	if isPermanentStatus(agent.GetStatusCode(err)) {
		return nil, newDeniedError(reasonIdentity, "Buildkite denied the job an OIDC token: %v", err)
	} else if err != nil {
		return nil, fmt.Errorf("requesting an OIDC token from Buildkite: %w", err)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	httpRequest, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	httpRequest.Header.Set("Authorization", "Bearer "+oidcToken)
	httpRequest.Header.Set("Content-Type", "application/json")
	response, err := httpclient.New(httpclient.Options{Redirects: httpclient.NoRedirects}).Do(httpRequest)
	if err != nil {
		return nil, fmt.Errorf("connecting to the broker: %w", err)
	}
	defer response.Body.Close()
	return parseResponse(response)
}

func parseResponse(response *http.Response) (*permissions.IssuedToken, error) {
	var body struct {
		permissions.IssuedToken
		DeniedError
	}
	body.Message = response.Status // remains if the body is not JSON, such as a proxy's error page
	_ = json.NewDecoder(io.LimitReader(response.Body, 4*maxRequestBytes)).Decode(&body)
	switch {
	case response.StatusCode == http.StatusOK && body.Token != "":
		return &body.IssuedToken, nil
	case isPermanentStatus(response.StatusCode):
		return nil, newDeniedError(body.Reason, "the broker denied the request: %s", body.Message)
	}
	return nil, fmt.Errorf("the broker is unavailable: %s", body.Message)
}

// isPermanentStatus reports whether status is a rejection that a retry would not change.
func isPermanentStatus(status int) bool {
	return status >= 300 && status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests
}

// RevokeToken revokes token at GitHub. It needs neither the broker nor a running job.
func RevokeToken(ctx context.Context, token string) error {
	ctx, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	client, err := newGitHubClient(httpclient.New(httpclient.Options{Redirects: httpclient.NoRedirects}).Transport, token)
	if err == nil {
		_, err = client.Apps.RevokeInstallationToken(ctx)
	}
	if hasStatus(err, http.StatusUnauthorized) {
		return nil // already expired or revoked
	}
	return err
}
