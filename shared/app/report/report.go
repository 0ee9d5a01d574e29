// Package report determines which workflows can migrate to Buildkite, and what blocks the others.
//
// [BuildFromStream] and [BuildFromTargets] evaluate every workflow for all its events at once. They apply
// the planner's and the policy's checks, and then the migration rules that rules.go lists. A [Report] is
// plain data, which package render formats and package scaffold turns into starter files.
// The same input gives the same report.
package report

import (
	"slices"
	"time"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/stream"
)

// Status is the migration readiness of a job, a workflow or a repository.
type Status string

// The statuses, from best to worst. A workflow or a repository has the worst status of its parts.
const (
	Ready     Status = "ready"
	Setup     Status = "setup"     // the operator must configure something; the workflow needs no change
	Unchecked Status = "unchecked" // some of its jobs could not be checked
	Blocked   Status = "blocked"   // the workflow must change, or stay on GitHub
)

// Statuses lists the statuses from best to worst.
var Statuses = [...]Status{Ready, Setup, Unchecked, Blocked}

// GetRank returns the index of s in [Statuses], which is higher for a worse status.
func (s Status) GetRank() int { return slices.Index(Statuses[:], s) }

func selectWorse(a, b Status) Status { return Statuses[max(a.GetRank(), b.GetRank())] }

// A Report is the result for a set of repositories.
type Report struct {
	Version string  `json:"version"`
	Profile string  `json:"profile"`
	Summary Summary `json:"summary"`
	// NotChecked lists, in sentences, what the statuses do not cover.
	NotChecked []string `json:"not_checked"`
	// Causes has the blockers first, by how many repositories each alone blocks.
	Causes       []*Cause      `json:"causes"`
	Access       AccessSummary `json:"reach"`
	Repositories []*Repository `json:"repositories"`

	// HasInputErrors is true if the input had an error diagnostic.
	HasInputErrors bool `json:"-"`
}

// A Summary counts repositories and workflows by status.
type Summary struct {
	Repositories StatusCounts `json:"repositories"`
	Workflows    StatusCounts `json:"workflows"`
}

// StatusCounts has a count for every status.
type StatusCounts map[Status]int

// GetTotal returns the sum of the counts.
func (c StatusCounts) GetTotal() (total int) {
	for _, count := range c {
		total += count
	}
	return total
}

// A Cause is all the findings with one code and one effect.
type Cause struct {
	Code   string `json:"code"`
	Effect Status `json:"effect"`
	Title  string `json:"title"`
	Help   string `json:"help"`
	// UnblockedRepositories and UnblockedWorkflows count those whose status has no other cause.
	UnblockedRepositories int `json:"frees"`
	UnblockedWorkflows    int `json:"frees_workflows"`
	Repositories          int `json:"repositories"`
	Workflows             int `json:"workflows"`
	// Subjects are the events, labels, secrets or actions that it is about, the most common first.
	Subjects []*Usage `json:"subjects,omitempty"`
}

// A Usage counts the repositories, workflows and jobs in which a name occurs.
type Usage struct {
	Name         string `json:"name"`
	Repositories int    `json:"repositories"`
	Workflows    int    `json:"workflows"`
	Jobs         int    `json:"jobs,omitempty"`
	// Of the jobs that run an action, Unpinned counts those that give no commit or digest,
	// and Exposed those of them that also have a credential.
	Unpinned int `json:"unpinned,omitempty"`
	Exposed  int `json:"exposed,omitempty"`
}

// An AccessSummary aggregates the secrets, scopes, actions and runners of all [Job] values.
type AccessSummary struct {
	Secrets []*Usage `json:"secrets"`
	Scopes  []*Usage `json:"scopes"` // of the GitHub token, and id-token for OIDC
	Actions []*Usage `json:"actions"`
	Runners []*Usage `json:"runners"`
}

// A Repository is the workflows under one root.
type Repository struct {
	Name      string       `json:"name"` // its directory, without the prefix that all repositories share
	Root      string       `json:"root"`
	Status    Status       `json:"status"`
	Counts    StatusCounts `json:"tally"`
	Workflows []*Workflow  `json:"workflows"`
}

// A Workflow is the result for one workflow file.
type Workflow struct {
	Path     string     `json:"path"` // as in the stream
	File     string     `json:"file"` // in its repository
	Name     string     `json:"name,omitempty"`
	Status   Status     `json:"status"`
	Events   []string   `json:"events,omitempty"`
	Findings []*Finding `json:"findings"`
	Graph    []*Node    `json:"graph,omitempty"`
	Jobs     []*Job     `json:"jobs,omitempty"`
	Needs    Needs      `json:"needs,omitzero"`
	Runs     []*Run     `json:"runs,omitempty"`
}

// IsReusable reports whether workflow_call is the only trigger of w.
func (w *Workflow) IsReusable() bool { return slices.Equal(w.Events, []string{"workflow_call"}) }

// A Finding is a diagnostic, with its effect on the migration. Its Help is never empty.
type Finding struct {
	diag.Diagnostic
	Effect  Status `json:"effect"` // Ready for a note
	Subject string `json:"subject,omitempty"`
	Job     string `json:"job,omitempty"` // the first top-level job that has the finding, if any
}

// A Node is a top-level job in its workflow's graph.
type Node struct {
	ID     string        `json:"id"`
	Needs  []string      `json:"needs,omitempty"`
	Calls  string        `json:"calls,omitempty"`
	Status Status        `json:"status"`
	Result stream.Status `json:"result,omitempty"`
	// Findings determine Status. They include those that [Workflow.Findings] lists only once, for another job.
	Findings []*Finding `json:"-"`
}

// A Job is the maximum access of all rows of one job, under any event.
type Job struct {
	Node         string             `json:"node"` // such as "build" or "release/sign"
	Runners      []Runner           `json:"runners,omitempty"`
	Environments []string           `json:"environments,omitempty"`
	Secrets      []string           `json:"secrets,omitempty"`
	Token        permissions.Scopes `json:"token,omitempty"`
	OIDC         bool               `json:"oidc,omitempty"`
	Actions      []Action           `json:"actions,omitempty"`
}

// hasCredential reports whether the job has a secret, OIDC or a token that can write.
func (j *Job) hasCredential() bool { return len(j.Secrets) > 0 || j.OIDC || hasWriteScope(j.Token) }

func hasWriteScope(scopes permissions.Scopes) bool {
	return len(scopes.FindExcess(permissions.NewAllScopes(permissions.Read))) > 0
}

// A Runner is one value of `runs-on`.
type Runner struct {
	Labels []string `json:"labels"` // a runner group comes first
	OS     string   `json:"os,omitempty"`
}

// An Action is code from outside the repository: an action, an image or a called workflow.
type Action struct {
	Name       string `json:"name"`
	Ref        string `json:"ref,omitempty"`
	Pinned     bool   `json:"pinned"`
	Commit     string `json:"commit,omitempty"`      // what Ref resolved to
	ThirdParty bool   `json:"third_party,omitempty"` // not GitHub's own
	Unresolved bool   `json:"unresolved,omitempty"`
}

// Needs are the settings that a workflow requires of its Buildkite pipeline.
type Needs struct {
	Settings         []string `json:"settings,omitempty"`          // provider settings to turn on
	DisabledSettings []string `json:"disabled_settings,omitempty"` // provider settings to turn off
	// TriggerEvents are those that only a GitHub Actions pipeline trigger delivers in full.
	TriggerEvents []string   `json:"trigger_events,omitempty"`
	Schedules     []Schedule `json:"schedules,omitempty"`
}

// A Schedule is one entry of `on.schedule`.
type Schedule struct {
	Cron     string `json:"cron"`
	Timezone string `json:"timezone,omitempty"`
}

// A Run is the result of one row of a job.
type Run struct {
	Name       string        `json:"name"`
	Result     stream.Status `json:"result"`
	Reason     stream.Reason `json:"reason"`
	Message    string        `json:"message,omitempty"`
	Tolerated  bool          `json:"tolerated,omitempty"`
	Started    time.Time     `json:"started,omitzero"`
	DurationMS int64         `json:"duration_ms"`
}
