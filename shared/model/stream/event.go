package stream

import (
	"sync"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
)

// Origin is the source of an event, which determines how far it is trusted.
type Origin string

// The origins of an event.
const (
	OriginLocal    Origin = "local"    // derived from the checkout
	OriginSnapshot Origin = "snapshot" // read from a file, or synthesized for another ref than the build's
	OriginWebhook  Origin = "webhook"  // the webhook that started the Buildkite build
	OriginBuild    Origin = "build"    // derived from the Buildkite build's variables
	// OriginAny represents any event: all its fields are unknown. Validation plans against it, and such plans
	// are never admitted.
	OriginAny Origin = "any"
)

// An Event record is what starts the workflows of one repository.
type Event struct {
	RecordHeader
	Root   string `json:"root"` // its repository, as in a workflow record
	Origin Origin `json:"origin"`
	Name   string `json:"name"` // such as push

	ServerURL     string `json:"server_url"`
	Repository    string `json:"repository"` // OWNER/NAME
	DefaultBranch string `json:"default_branch,omitempty"`
	Ref           string `json:"ref"` // in full, such as refs/heads/main
	SHA           string `json:"sha"`
	BaseRef       string `json:"base_ref,omitempty"` // a pull request's target branch
	HeadRef       string `json:"head_ref,omitempty"` // a pull request's own branch
	Actor         string `json:"actor"`

	// The ids are GitHub's, where the payload has them.
	RepositoryID string `json:"repository_id,omitempty"`
	OwnerID      string `json:"owner_id,omitempty"`
	ActorID      string `json:"actor_id,omitempty"`

	RunID      string `json:"run_id"`
	RunNumber  string `json:"run_number"`
	RunAttempt string `json:"run_attempt"`

	Provenance Provenance `json:"provenance,omitzero"`

	// Payload is the webhook body as JSON text, so that its order and numbers survive any pipe.
	Payload string `json:"payload"`

	parseOnce sync.Once
	body      *expr.Object
}

// Provenance restricts the grants of an event's jobs. A field never adds a grant, and is set if either the
// payload or the Buildkite build indicates it, so a snapshot cannot clear one.
type Provenance struct {
	PullRequest bool `json:"pull_request,omitempty"` // a push to a branch with an open one included
	Fork        bool `json:"fork,omitempty"`         // the pull request's code is another repository's
	MergeQueue  bool `json:"merge_queue,omitempty"`
	// Triggered is true if another build started this one. Only Buildkite knows whether that build was for a
	// pull request or a merge queue.
	Triggered bool `json:"triggered,omitempty"`
	// UnverifiedRelease marks a release whose commit Buildkite did not resolve
	// from the tag: it is the checkout's HEAD, or the event is not the build's own.
	UnverifiedRelease bool `json:"unverified_release,omitempty"`
	// ForkBuild is true if the Buildkite build is for a fork's pull request, whatever the event's name.
	ForkBuild bool `json:"fork_build,omitempty"`
}

// ParsePayload returns the payload as a value, which callers must not change. It is
// parsed on first use, and is nil if the payload is not a JSON object.
func (e *Event) ParsePayload() *expr.Object {
	e.parseOnce.Do(func() {
		if v, err := expr.ParseJSON(e.Payload); err == nil {
			e.body, _ = v.(*expr.Object)
		}
	})
	return e.body
}

// A Facts record is what is known about one repository besides its event.
type Facts struct {
	RecordHeader
	Root string `json:"root"`
	// Variables are the repository's and the organization's, by upper-case name.
	Variables map[string]string `json:"variables,omitempty"`
	// Token is how the operator's issuer decides a token's scopes.
	Token permissions.Rules `json:"token,omitzero"`
	OIDC  config.OIDC       `json:"oidc,omitzero"`
	// Environments are input for the planner, which moves each to the jobs that declare it.
	Environments Environments `json:"environments,omitempty"`
	// SecretOwners maps the key of each known environment secret to the environments that define it.
	SecretOwners map[string][]string `json:"secret_owners,omitempty"`
	// ForkCredentials is the value of policy.fork-credentials that the plans are made with.
	ForkCredentials bool `json:"fork_credentials,omitempty"`
}
