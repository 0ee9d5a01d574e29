package buildkite

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// Issuer is the `iss` of OIDC tokens. Their keys are at the server's /.well-known/jwks.
const Issuer = "https://agent.buildkite.com"

// A Secret is a Buildkite secret.
type Secret struct {
	Value  string
	Denied bool // its access policy excludes the pipeline
}

func (s *Server) listCredentialRoutes() map[string]handler {
	return map[string]handler{
		"GET /v3/jobs/{job}/secrets":      s.requireOwnJobToken(getSecret),
		"POST /v3/jobs/{job}/oidc/tokens": s.requireOwnJobToken(withJSONBody(s.serveOIDCToken)),
		"GET /.well-known/jwks": func(*apiCall) (any, error) {
			key, err := s.getWebKey()
			return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}}, err
		},
	}
}

func getSecret(c *apiCall) (any, error) {
	requestedKey := c.URL.Query().Get("key")
	for key, secret := range c.job.build().opts.Secrets {
		if !strings.EqualFold(key, requestedKey) {
			continue
		}
		if secret.Denied {
			return nil, newStatusError(http.StatusForbidden, "Access to the secret is denied")
		}
		return map[string]string{"key": requestedKey, "value": secret.Value, "uuid": computeStableID("secret", key)}, nil
	}
	return nil, newNotFoundError("Not Found")
}

type tokenResponse struct {
	Token string `json:"token"`
}

type oidcRequest struct {
	Audience    string   `json:"audience"`
	Lifetime    int      `json:"lifetime"` // seconds
	Claims      []string `json:"claims"`
	SessionTags []string `json:"aws_session_tags"`
	Subject     string   `json:"subject_claim"`
}

func (s *Server) serveOIDCToken(c *apiCall, request oidcRequest) (any, error) {
	if c.job.build().opts.NoOIDC {
		return nil, newNotFoundError("OIDC is not enabled")
	}
	if request.Lifetime < 0 || request.Lifetime > 2*60*60 {
		return nil, newUnprocessableError("The lifetime must be at most two hours")
	}
	claims, optional := c.job.buildClaims(request.Audience, time.Duration(cmp.Or(request.Lifetime, 5*60))*time.Second), c.job.buildOptionalClaims()
	for _, name := range request.Claims {
		if claims[name] = optional[name]; optional[name] == "" {
			return nil, newUnprocessableError("Unknown claim %q", name)
		}
	}
	if name := request.Subject; name != "" {
		if !slices.Contains([]string{"organization_id", "pipeline_id", "cluster_id", "queue_id", "build_id", "job_id", "agent_id"}, name) {
			return nil, newUnprocessableError("The claim %q cannot be the subject", name)
		}
		claims["sub"] = cmp.Or(claims[name], any(optional[name]))
	}
	principal := map[string][]string{}
	for _, name := range request.SessionTags {
		if claims[name] == nil && optional[name] == "" {
			return nil, newUnprocessableError("Unknown claim %q", name)
		}
		principal[name] = []string{fmt.Sprint(cmp.Or(claims[name], any(optional[name])))}
		claims["https://aws.amazon.com/tags"] = map[string]any{"principal_tags": principal}
	}
	return s.signToken(claims)
}

func (j *job) buildClaims(audience string, lifetime time.Duration) map[string]any {
	b, now := j.build(), time.Now()
	ref := "refs/heads/" + b.opts.Branch
	claims := map[string]any{
		"iss": Issuer, "aud": cmp.Or(audience, "https://buildkite.com/"+Organization),
		"iat": now.Unix(), "nbf": now.Unix(), "exp": now.Add(lifetime).Unix(),
		"organization_slug": Organization, "pipeline_slug": b.opts.Pipeline,
		"build_number": b.Number, "build_branch": b.opts.Branch, "build_commit": b.opts.Commit, "build_source": b.opts.Source,
		"step_key": nil, "job_id": j.ID, "agent_id": j.agent.id, "runner_environment": "self-hosted",
	}
	if b.opts.Tag != "" {
		ref, claims["build_tag"] = "refs/tags/"+b.opts.Tag, b.opts.Tag
	}
	if j.step.Key != "" {
		claims["step_key"] = j.step.Key
	}
	if j.agent.hosted {
		claims["runner_environment"] = "buildkite-hosted"
	}
	claims["sub"] = fmt.Sprintf("organization:%s:pipeline:%s:ref:%s:commit:%s:step:%s", Organization, b.opts.Pipeline, ref, b.opts.Commit, j.step.Key)
	return claims
}

func (j *job) buildOptionalClaims() map[string]string {
	b, queue := j.build(), j.agent.tags["queue"]
	claims := map[string]string{
		"organization_id": computeStableID("organization", Organization), "pipeline_id": computeStableID("pipeline", b.opts.Pipeline), "build_id": b.ID,
		"cluster_id": computeStableID("cluster", "default"), "cluster_name": "default", "queue_id": computeStableID("queue", queue), "queue_key": queue,
	}
	for name, value := range j.agent.tags {
		claims["agent_tag:"+name] = value
	}
	return claims
}

func (s *Server) getWebKey() (jose.JSONWebKey, error) {
	key, err := s.signingKey()
	return jose.JSONWebKey{Key: key, KeyID: "fake", Algorithm: string(jose.RS256), Use: "sig"}, err
}

func (s *Server) signToken(claims map[string]any) (any, error) {
	key, err := s.getWebKey()
	if err != nil {
		return nil, err
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: key}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return nil, err
	}
	payload, err := json.Marshal(claims)
	if err != nil {
		return nil, err
	}
	signed, err := signer.Sign(payload)
	if err != nil {
		return nil, err
	}
	token, err := signed.CompactSerialize()
	return tokenResponse{token}, err
}
