package runner

import (
	"context"
	"errors"

	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/execution/service/oidc"
	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/stream"
)

// Dependencies are what a back end provides to the runner. The runner requests
// only what a plan was granted. Implementations must be safe for concurrent use.
type Dependencies struct {
	Secrets  SecretProvider
	Tokens   TokenProvider
	Approver Approver
	Storage  Storage
	// OIDC is nil if the back end cannot issue identity tokens.
	OIDC oidc.Issuer
	// Redactor is nil if the runner's log is the only one.
	Redactor Redactor
	// Services are started for each job, after the built-in results and OIDC services.
	Services []service.Service
}

// A SecretProvider reads secrets.
type SecretProvider interface {
	// FetchSecrets returns the values of those names that exist and may be read.
	FetchSecrets(ctx context.Context, names []string) (map[string]string, error)
	// MissingSecretHint tells the user how to provide the secret name.
	MissingSecretHint(name string) string
}

// A TokenProvider issues GITHUB_TOKEN.
type TokenProvider interface {
	// IssueToken returns a token for request. If no issuer is configured or the
	// issuer denies the request, the error wraps [ErrNoToken]. Any other error is an outage.
	IssueToken(ctx context.Context, request TokenRequest) (Token, error)
}

// A Redactor masks values in a log that the back end keeps in addition to the runner's.
type Redactor interface {
	// Redact registers value. If it fails, the runner does not use value.
	Redact(ctx context.Context, value string) error
}

// An Approver enforces the reviewers and the wait timer of a deployment environment.
type Approver interface {
	// WaitForApproval returns nil once a job of event may start in environment.
	// It reports progress through logLine. An error denies the job.
	WaitForApproval(ctx context.Context, environment *stream.Environment, event *stream.Event, logLine func(string)) error
}

// A Storage stores the artifacts and cache entries that actions upload.
type Storage interface {
	// Artifacts returns the artifacts of the run of the top-level workflow.
	Artifacts(workflow string) (*artifact.Set, error)
	// Cache returns the cache, restricted to access.
	Cache(access cache.Access) cache.Store
}

// ErrNoToken means that no issuer will provide a GitHub token, so a retry is useless.
var ErrNoToken = errors.New("there is no GitHub token")

// A TokenRequest describes the GITHUB_TOKEN of one job.
type TokenRequest struct {
	permissions.Request
	Event *stream.Event
}

// A Token is a GitHub token and the metadata that its issuer reported.
type Token struct {
	permissions.IssuedToken
	// Unscoped marks a token that was not issued for the request, such as a personal access
	// token. It is passed only where the workflow's own text names it (rule personal-token-explicit).
	Unscoped bool
	// Revoke, if non-nil, invalidates the token before it expires.
	Revoke func(context.Context) error
}

// NewToken returns a token that has no metadata.
func NewToken(value string) Token { return Token{Token: value} }
