package broker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

const (
	oidcIssuer   = "https://agent.buildkite.com"
	maxClockSkew = 30 * time.Second
	// maxKeySetAge is how long the broker may still trust a key that Buildkite has withdrawn.
	maxKeySetAge = 10 * time.Minute
)

// jobClaims are the verified claims of a Buildkite OIDC token. `sub` is omitted because the job controls its format.
type jobClaims struct {
	Organization string `json:"organization_slug"`
	Pipeline     string `json:"pipeline_slug"`
	BuildNumber  int    `json:"build_number"`
	Branch       string `json:"build_branch"`
	Tag          string `json:"build_tag"`
	Commit       string `json:"build_commit"`
	StepKey      string `json:"step_key"`
	JobID        string `json:"job_id"`
}

type oidcVerifier struct {
	audience, keysURL string
	client            *http.Client
	keySets           readCache[string, *jose.JSONWebKeySet]
}

func newOIDCVerifier(config *Config, client *http.Client) *oidcVerifier {
	return &oidcVerifier{config.URL, config.Buildkite.KeysURL, client, newReadCache[string, *jose.JSONWebKeySet]()}
}

func (v *oidcVerifier) verifyToken(ctx context.Context, token string) (*jobClaims, error) {
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return nil, newDeniedError(reasonIdentity, "the request has no OIDC token that is signed with RS256")
	}
	keySet, err := v.getKeySet(ctx, maxKeySetAge)
	if err == nil && len(keySet.Key(parsed.Headers[0].KeyID)) == 0 {
		keySet, err = v.getKeySet(ctx, 0) // Buildkite may have added the key since the last read
	}
	if err != nil {
		return nil, fmt.Errorf("reading Buildkite's signing keys: %w", err)
	}
	var registered jwt.Claims
	var claims jobClaims
	if parsed.Claims(keySet, &registered, &claims) != nil {
		return nil, newDeniedError(reasonIdentity, "the OIDC token is not signed by Buildkite")
	}
	switch err := registered.ValidateWithLeeway(jwt.Expected{Issuer: oidcIssuer, AnyAudience: jwt.Audience{v.audience}}, maxClockSkew); {
	case errors.Is(err, jwt.ErrInvalidIssuer):
		return nil, newDeniedError(reasonIdentity, "the OIDC token's issuer is %q, expected %q", registered.Issuer, oidcIssuer)
	case errors.Is(err, jwt.ErrInvalidAudience):
		return nil, newDeniedError(reasonIdentity, "the OIDC token's audience is %q, expected %q", registered.Audience, v.audience)
	case errors.Is(err, jwt.ErrExpired) || registered.Expiry == nil:
		return nil, newDeniedError(reasonIdentity, "the OIDC token has expired")
	case err != nil:
		return nil, newDeniedError(reasonIdentity, "the OIDC token is not valid yet: check the broker's clock")
	}
	return &claims, nil
}

func (v *oidcVerifier) getKeySet(ctx context.Context, maxAge time.Duration) (*jose.JSONWebKeySet, error) {
	return v.keySets.getOrRead(ctx, v.keysURL, maxAge, func() (*jose.JSONWebKeySet, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, v.keysURL, nil)
		if err != nil {
			return nil, err
		}
		response, err := v.client.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(response.Status)
		}
		keySet := &jose.JSONWebKeySet{}
		return keySet, json.NewDecoder(response.Body).Decode(keySet)
	})
}
