package stream

import (
	"fmt"

	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
)

// A JobRef names a job in a run.
type JobRef struct {
	Workflow string `json:"workflow"` // the top-level workflow
	Job      string `json:"job"`      // the top-level job's id
	// Node is unique in the workflow: the job's id, after those of the calls
	// that lead to it, as in "build", "release/sign" or "test[2]/unit".
	Node string `json:"node"`
}

// A Job record is a node of the run's graph, and refers by digest to everything that the job depends on.
// The rows of its matrix share it. Its steps are in Source.
type Job struct {
	RecordHeader
	JobRef
	ID    string   `json:"id"`              // in the workflow that defines it
	Needs []string `json:"needs,omitempty"` // the nodes that must finish first

	Top    Digest `json:"top"`    // the top-level workflow record
	Source Digest `json:"source"` // the workflow or lock record that defines the job
	Event  Digest `json:"event"`
	Facts  Digest `json:"facts"`
	// Inputs are those of the top-level workflow; a called job's come from its Caller.
	Inputs Pairs             `json:"inputs,omitempty"`
	Caller *Caller           `json:"caller,omitempty"`
	Locks  map[string]Digest `json:"locks,omitempty"` // the lock record of each `uses`
	// EventValues are the scalars that the job's expressions read from github.event, by lower-case path.
	EventValues Pairs `json:"event_values,omitempty"`
}

// A Caller is the row of the job that called a reusable workflow.
type Caller struct {
	Job  Digest `json:"job"`
	Name string `json:"name"`
	Row  Row    `json:"row"`
}

// A Row is one combination of a matrix. A job without a matrix has one row.
type Row struct {
	Matrix      Pairs `json:"matrix,omitempty"` // the row's values
	Index       int   `json:"index"`            // from 0
	Total       int   `json:"total"`            // how many rows the job has
	FailFast    bool  `json:"fail_fast,omitempty"`
	MaxParallel int   `json:"max_parallel,omitempty"`
}

// A Plan record is one row of a job, with its runner and its grants.
type Plan struct {
	RecordHeader
	JobRef
	Name       string `json:"name"`       // the display name
	Version    string `json:"version"`    // of the tools; no other version may run it
	Definition Digest `json:"definition"` // the job record
	Row        Row    `json:"row"`

	// Skip marks a job whose condition is already known to be false, or whose matrix has no rows.
	Skip        bool                  `json:"skip,omitempty"`
	Runner      Runner                `json:"runner"`
	Concurrency *workflow.Concurrency `json:"concurrency,omitempty"`
	Environment string                `json:"environment,omitempty"` // the deployment environment's name
	Grants      Grants                `json:"grants"`
	// Deployment is what is known about Environment.
	Deployment *Environment `json:"deployment,omitempty"`
	// Unlocked lists the local actions that exist only once a step has run.
	Unlocked []string `json:"unlocked,omitempty"`
}

// Key identifies a row of a job in a run. A plan and its result share it.
func (p *Plan) Key() string { return p.formatKey(p.Row.Index) }

func (p JobRef) formatKey(rowIndex int) string {
	return fmt.Sprintf("%s#%s#%d", p.Workflow, p.Node, rowIndex)
}

// A Runner is where a plan asks to run.
type Runner struct {
	workflow.RunsOn
	// OS is linux, macos or windows, if the labels imply one.
	OS string `json:"os,omitempty"`
	// Skipped is the label, if any, whose jobs the operator does not run.
	Skipped string `json:"skipped,omitempty"`
}

// Grants are the credentials that a job may be given.
type Grants struct {
	// Secrets are the names to fetch, in upper case.
	Secrets []string `json:"secrets"`
	// Reads maps each name that the job reads from its secrets context to one
	// of Secrets, or to GITHUB_TOKEN. Any other name is empty.
	Reads map[string]string `json:"reads,omitempty"`
	Token *Token            `json:"token"` // null if the job gets no GitHub token
	OIDC  bool              `json:"oidc"`  // whether it may ask for identity tokens
	// TokenRefused is why a job that references the token was not granted one. Such a job fails.
	TokenRefused permissions.DenialReason `json:"token_refused,omitempty"`
	// Withheld is true if the job asks for secrets or OIDC, and gets neither because its pull request is from a fork.
	Withheld bool `json:"withheld,omitempty"`
}

// Scopes returns those of the token, if there is one.
func (g Grants) Scopes() permissions.Scopes {
	if g.Token == nil {
		return nil
	}
	return g.Token.Permissions
}

// TokenSecret is the name under which workflows read the GitHub token. It is never an ordinary secret.
const TokenSecret = "GITHUB_TOKEN"

// A Token is a grant of the GitHub token.
type Token struct {
	Permissions permissions.Scopes `json:"permissions"`
	// Optional is true if only an action's default references the token, so the job can run without one.
	Optional bool `json:"optional,omitempty"`
}

// A Deferred record is a job that can be planned only once the jobs that it needs have finished.
type Deferred struct {
	RecordHeader
	JobRef
	Name       string `json:"name"`
	Version    string `json:"version"`
	Definition Digest `json:"definition"` // the job record, which carries the locks
	// Ceiling is the upper bound of the grants of its plans, over all possible outputs.
	Ceiling Grants `json:"ceiling"`
	// Environments are all that its plans can declare.
	Environments Environments `json:"environments,omitempty"`
}

// An Admission record is the result of applying the policy to a stream. It is not a credential: anyone can
// recompute it.
type Admission struct {
	RecordHeader
	Profile string        `json:"profile"` // the preset that Policy starts from
	Policy  config.Policy `json:"policy"`

	Plans    []Digest `json:"plans"`    // every plan record
	Deferred []Digest `json:"deferred"` // every deferred record
	Errors   []Digest `json:"errors"`   // every diagnostic that is an error
	// Refused names the workflows that have errors. None of their jobs runs.
	Refused []string `json:"refused"`
	// Rest covers the stream's other records.
	Rest Digest `json:"rest"`
}
