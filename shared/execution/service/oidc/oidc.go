// Package oidc implements the endpoint that getIDToken() of @actions/core calls.
//
// [Service] starts one endpoint for each job that has `id-token: write`. The
// endpoint's bearer token is valid for nothing else. An [Issuer] signs the identity tokens.
package oidc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/model/config"
)

// An Issuer issues OpenID Connect identity tokens.
type Issuer interface {
	// IssueIdentityToken returns a token for audience, which is empty for the issuer's default.
	IssueIdentityToken(ctx context.Context, audience string, settings config.OIDC) (string, error)
}

// Service implements [service.Service].
type Service struct {
	// Issuer is nil if the back end cannot issue identity tokens.
	Issuer Issuer
}

// Start returns a nil endpoint unless the job's plan grants OIDC and there is an issuer.
func (s Service) Start(ctx context.Context, job service.Job) (service.Endpoint, error) {
	if !job.Plan.Grants.OIDC {
		return nil, nil
	}
	if s.Issuer == nil {
		job.Log.Print("The job has id-token: write, but only Buildkite issues identity tokens.")
		return nil, nil
	}
	bearerToken := rand.Text()
	if err := job.MaskSecret(ctx, bearerToken); err != nil {
		return nil, err
	}
	return startEndpoint(bearerToken, func(ctx context.Context, audience string) (string, error) {
		token, err := s.Issuer.IssueIdentityToken(ctx, audience, job.Node.Workflow.Facts.OIDC)
		if err != nil {
			return "", err
		}
		return token, job.MaskSecret(ctx, token)
	})
}

type endpoint struct {
	address     *net.TCPAddr
	bearerToken string
	issueToken  func(ctx context.Context, audience string) (string, error)
	server      *http.Server
}

func startEndpoint(bearerToken string, issueToken func(context.Context, string) (string, error)) (service.Endpoint, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	e := &endpoint{address: listener.Addr().(*net.TCPAddr), bearerToken: bearerToken, issueToken: issueToken}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /idtoken", e.handleTokenRequest)
	e.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	go e.server.Serve(listener) //nolint:errcheck // it returns only after Close
	return e, nil
}

func (e *endpoint) Env() []envvar.Var {
	return []envvar.Var{
		// Clients append "&audience=...", so the URL must already have a query.
		{Name: "ACTIONS_ID_TOKEN_REQUEST_URL", Value: "http://" + e.address.String() + "/idtoken?api-version=2.0"},
		{Name: "ACTIONS_ID_TOKEN_REQUEST_TOKEN", Value: e.bearerToken},
	}
}

func (e *endpoint) Port() int                  { return e.address.Port }
func (e *endpoint) Audience() service.Audience { return service.RunnerJavaScriptActions }
func (e *endpoint) Close() error               { return e.server.Close() }

type response struct {
	Value   string `json:"value,omitempty"`
	Message string `json:"message,omitempty"`
}

func (e *endpoint) handleTokenRequest(w http.ResponseWriter, r *http.Request) {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Sigstore's and other clients send "bearer" in lower case.
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(credential), []byte(e.bearerToken)) != 1 {
		writeResponse(w, http.StatusUnauthorized, response{Message: "the bearer token is not ACTIONS_ID_TOKEN_REQUEST_TOKEN"})
		return
	}
	token, err := e.issueToken(r.Context(), r.URL.Query().Get("audience"))
	if err != nil {
		// The toolkit would retry a status from 502 to 504 ten times.
		writeResponse(w, http.StatusFailedDependency, response{Message: err.Error()})
		return
	}
	writeResponse(w, http.StatusOK, response{Value: token})
}

func writeResponse(w http.ResponseWriter, status int, body response) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has disconnected
}
