// Package permissions decides which scopes a job's GitHub token has.
//
// [Rules.GrantScopes] is the whole decision. The planner, gha-verify and gha-broker
// all call it, so what a reviewer is shown is what a job gets. It is a pure
// function: its callers determine the build's [Provenance] and issue the token.
package permissions

import (
	"cmp"
	"strings"

	"github.com/gha-project/gha/shared/lang/workflow"
)

// Rules are the issuer's settings. The zero value is how Buildkite treats its hosted agents.
type Rules struct {
	// JobPermissions computes each job's token from the job's own `permissions`, as GitHub does. Set it only if the issuer
	// behind token.command does the same, and use the same value in every stage. By default only the top-level workflow's
	// `permissions` count.
	JobPermissions bool `toml:"job-permissions" json:"job_permissions,omitempty"`
	// Ceiling lowers every token to these scopes, such as { contents = "read" }. By default no token is lowered.
	Ceiling Scopes `toml:"ceiling" json:"ceiling,omitzero"`
}

// A Level is the `permissions` of a workflow and of one of its jobs. Either may be nil.
type Level struct{ Workflow, Job *workflow.Permissions }

// A Route leads from a top-level workflow, through each job that calls another
// workflow, to the job that runs. It has at least one level.
type Route []Level

// GetEffectivePermissions returns the `permissions` that apply to the job on GitHub: the nearest on its route, or nil.
func (r Route) GetEffectivePermissions() (nearest *workflow.Permissions) {
	for _, level := range r {
		nearest = cmp.Or(level.Job, level.Workflow, nearest)
	}
	return nearest
}

// GetRequestedScopes returns the repository scopes that GitHub would give the job: its own, capped by each caller's.
func (r Route) GetRequestedScopes() Scopes {
	requested := ExtractScopes(r.GetEffectivePermissions())
	if len(r) > 1 {
		return requested.LimitTo(r[:len(r)-1].GetRequestedScopes())
	}
	return requested
}

// AllowsOIDC reports whether the job has `id-token: write`, and each call that leads to it does too.
func (r Route) AllowsOIDC() bool {
	nearest := r.GetEffectivePermissions()
	return nearest != nil && cmp.Or(nearest.All, nearest.Scopes["id-token"]) == Write && (len(r) == 1 || r[:len(r)-1].AllowsOIDC())
}

// Provenance classifies what started a build. A higher value allows fewer scopes.
type Provenance int

// The provenances. A build has the maximum over itself and the builds that triggered it or that it rebuilds.
const (
	Direct      Provenance = iota // any other source, such as a push, a schedule or a manual build
	PullRequest                   // at most contents: read
	MergeQueue                    // no token
	Incomplete                    // its ancestry has a gap or a cycle: no token
)

// ClassifyEvent returns the provenance of a build that a GitHub event starts.
func ClassifyEvent(name string) Provenance {
	switch {
	case strings.HasPrefix(name, "pull_request"):
		return PullRequest
	case name == "merge_group":
		return MergeQueue
	}
	return Direct
}

// LimitScopes returns the part of scopes that a build of this provenance can have. Its error is a [DenialReason].
func (p Provenance) LimitScopes(scopes Scopes) (Scopes, error) {
	switch p {
	case Direct:
		return scopes, nil
	case PullRequest:
		return requireScopes(scopes.LimitTo(Scopes{"contents": Read}), DeniedPullRequest)
	case MergeQueue:
		return nil, DeniedMergeQueue
	}
	return nil, DeniedProvenance
}

// FindSourcePermissions returns the `permissions` key that decides the job's token, or nil if it is omitted.
func (r Rules) FindSourcePermissions(route Route) *workflow.Permissions {
	if r.JobPermissions {
		return route.GetEffectivePermissions()
	}
	return route[0].Workflow
}

// GrantScopes returns the scopes of a job's token, which are never empty. If it gets none, the error is a [DenialReason].
func (r Rules) GrantScopes(route Route, p Provenance) (Scopes, error) {
	source := r.FindSourcePermissions(route)
	scopes := ExtractScopes(source)
	if r.JobPermissions {
		scopes = route.GetRequestedScopes()
	}
	switch {
	case source != nil && source.All == Write:
		return nil, DeniedWriteAll
	case len(scopes) == 0:
		return nil, DeniedEmpty
	}
	scopes, err := p.LimitScopes(scopes)
	if err != nil || r.Ceiling == nil {
		return scopes, err
	}
	return requireScopes(scopes.LimitTo(r.Ceiling), DeniedCeiling)
}

func requireScopes(scopes Scopes, ifEmpty DenialReason) (Scopes, error) {
	if len(scopes) == 0 {
		return nil, ifEmpty
	}
	return scopes, nil
}
