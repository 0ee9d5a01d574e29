package cache

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Mode is a value of `cache-mode`.
type Mode string

// The modes.
const (
	None      Mode = "none"
	Read      Mode = "read"
	Write     Mode = "write"
	WriteOnly Mode = "write-only"
)

// AllowsRead reports whether the mode allows restoring.
func (m Mode) AllowsRead() bool { return m == Read || m == Write }

// AllowsWrite reports whether the mode allows saving.
func (m Mode) AllowsWrite() bool { return m == Write || m == WriteOnly }

// ClampTo returns m capped by the mode of its caller. An empty mode means "not declared".
func (m Mode) ClampTo(caller Mode) Mode {
	switch {
	case m == "" || m == Write && caller != "":
		return caller
	case caller == "" || caller == Write || caller == m:
		return m
	}
	return None
}

// Access is what one job may do with the cache.
type Access struct {
	Mode Mode
	// Repository separates the entries of different repositories.
	Repository string
	// Scopes are searched in order. Saving goes to the first.
	Scopes []string
}

// ComputeAccess returns the access of a job that an event started. The declared mode may be empty.
func ComputeAccess(e *stream.Event, declared Mode) Access {
	a := Access{Mode: Write, Repository: strings.ToLower(e.ServerURL + "/" + e.Repository)}
	pull, isPullRequest := identifyPullRequest(e)
	switch {
	case strings.HasPrefix(e.Ref, "refs/pull/"):
		// Buildkite builds the head of a pull request and GitHub its merge: one scope serves both.
		a.addScope(strings.TrimSuffix(strings.TrimSuffix(e.Ref, "/merge"), "/head") + "/merge")
	case isPullRequest, e.Provenance.Fork:
		// The job runs on a real branch with a pull request's data. Whatever mode it declares, it saves to a scope
		// that neither that branch nor the pull request's own jobs read.
		a.Mode = Read
		a.addScope(e.Name + " " + cmp.Or(pull, e.SHA) + " " + e.Ref)
		a.addScope(e.Ref)
	case e.Ref == "":
		a.addScope(e.SHA)
	default:
		a.addScope(e.Ref)
		if (!isTrustedEvent(e.Name) || e.Provenance.Triggered) && mayBeDefaultBranch(e) {
			a.Mode = Read
		}
	}
	for _, branch := range []string{e.BaseRef, e.DefaultBranch} {
		if branch != "" {
			a.addScope("refs/heads/" + branch)
		}
	}
	if declared != "" {
		a.Mode = declared
	}
	return a
}

func (a *Access) addScope(scope string) {
	if !slices.Contains(a.Scopes, scope) {
		a.Scopes = append(a.Scopes, scope)
	}
}

// isTrustedEvent reports whether GitHub lets event save to the default branch's scope without an explicit
// cache-mode.
func isTrustedEvent(event string) bool {
	switch event {
	case "push", "schedule", "workflow_dispatch", "repository_dispatch", "delete", "registry_package", "page_build":
		return true
	}
	return false
}

func mayBeDefaultBranch(e *stream.Event) bool {
	branch, ok := strings.CutPrefix(e.Ref, "refs/heads/")
	return ok && (branch == e.DefaultBranch || e.DefaultBranch == "")
}

// identifyPullRequest reports whether an event originates from a pull request, and returns an identifier of it.
func identifyPullRequest(e *stream.Event) (id string, ok bool) {
	getPayloadText := func(path ...string) string { return expr.ToString(e.ParsePayload().Get(path...)) }
	switch {
	case strings.HasPrefix(e.Name, "pull_request"):
		return getPayloadText("pull_request", "number"), true
	case e.Name == "issue_comment":
		return getPayloadText("issue", "number"), getPayloadText("issue", "pull_request") != ""
	case e.Name == "workflow_run":
		id = getPayloadText("workflow_run", "head_repository", "full_name") + ":" + getPayloadText("workflow_run", "head_branch")
		return id, strings.HasPrefix(getPayloadText("workflow_run", "event"), "pull_request")
	}
	return "", false
}
