package agent

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-jose/go-jose/v4"

	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
)

// An artifact search by step key also matches labels, and any job can choose its own label. Only an
// OIDC token binds a job to its step key. An attestation is such a token that grants no access:
// it expires after one second, and no service accepts its audience.
const attestationAudience = "urn:gha:result-manifest"

// ErrUnattested means that another step may have uploaded an artifact.
var ErrUnattested = errors.New("no valid OIDC attestation")

type attestationClaims struct {
	JobID   string `json:"job_id"`
	StepKey string `json:"step_key"`
}

// CreateAttestation returns a token, signed by Buildkite, that names the running job and its step key.
func (c *Client) CreateAttestation(ctx context.Context) (string, error) {
	token, err := c.MintIdentityToken(ctx, IdentityRequest{Audience: attestationAudience, LifetimeSeconds: 1})
	if err != nil {
		return "", fmt.Errorf("requesting an OIDC attestation: %w", err)
	}
	return token, nil
}

// VerifyUploader checks that the latest job of the step stepKey uploaded the artifact at path.
// If attestation does not establish that, the error wraps [ErrUnattested].
func (c *Client) VerifyUploader(ctx context.Context, stepKey, path, attestation string) error {
	if attestation == "" {
		return fmt.Errorf("%w for step %q: the artifact has none; Buildkite must issue OIDC tokens to this pipeline", ErrUnattested, stepKey)
	}
	keys, err := c.fetchSigningKeys(ctx)
	if err != nil {
		return err
	}
	claims, err := verifyAttestation(attestation, keys)
	if err != nil {
		return fmt.Errorf("%w for step %q: %w", ErrUnattested, stepKey, err)
	}
	if claims.StepKey != stepKey {
		return fmt.Errorf("%w for step %q: the token was issued to step %q", ErrUnattested, stepKey, claims.StepKey)
	}
	uploaderID, err := c.Run(ctx, agentcli.Command{
		Args: []string{"artifact", "search", path, "--build", c.BuildID, "--step", stepKey, "--format", "%j", "--allow-empty-results"},
		Env:  []string{excludeRetriedJobs},
	})
	if err != nil {
		return err
	}
	if claims.JobID == "" || claims.JobID != string(uploaderID) {
		return fmt.Errorf("%w for step %q: expected uploader %q, got %q", ErrUnattested, stepKey, claims.JobID, uploaderID)
	}
	return nil
}

func (c *Client) fetchSigningKeys(ctx context.Context) (keys jose.JSONWebKeySet, _ error) {
	issuer, err := url.Parse(c.endpoint)
	if err != nil {
		return keys, err
	}
	issuer.Path = "/.well-known/jwks"
	if strings.HasSuffix(issuer.Host, ".buildkite.com") {
		issuer.Host = "agent.buildkite.com" // agents use several endpoints, but tokens have one issuer
	}
	request := jsonRequest{method: http.MethodGet, url: issuer.String()}
	if err := RetryTransient(ctx, func() error { return request.send(ctx, nil, &keys) }); err != nil {
		return keys, fmt.Errorf("fetching Buildkite's signing keys: %w", err)
	}
	return keys, nil
}

// verifyAttestation checks the signature only: an attestation has always expired when it is read.
func verifyAttestation(token string, keys jose.JSONWebKeySet) (claims attestationClaims, _ error) {
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.RS256})
	if err != nil {
		return claims, err
	}
	payload, err := signed.Verify(keys)
	if err != nil {
		return claims, err
	}
	err = json.Unmarshal(payload, &claims)
	return claims, err
}
