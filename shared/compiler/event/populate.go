package event

import (
	"cmp"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// getString returns the scalar at a path of a payload, or "".
func getString(body *expr.Object, path ...string) string {
	if v := body.Get(path...); expr.IsScalar(v) {
		return expr.ToString(v)
	}
	return ""
}

// populateEvent sets the fields that follow from e's name and payload. The checkout supplies what the payload lacks.
func (c *checkout) populateEvent(e *stream.Event) {
	body := e.ParsePayload()
	remote, _ := gitrepo.ParseRemote(getString(body, "repository", "html_url"))
	e.ServerURL = cmp.Or(remote.ServerURL, c.ServerURL)
	e.Repository = cmp.Or(getString(body, "repository", "full_name"), c.FullName())
	e.DefaultBranch = cmp.Or(getString(body, "repository", "default_branch"), c.defaultBranch)
	e.Actor = cmp.Or(getString(body, "sender", "login"), c.user)
	populateIDsAndBranches(e, c.baseBranch, shortenRef(c.ref))
	e.Ref, e.SHA = resolveRefAndSHA(e, c.ref)
	if e.SHA == "" || e.SHA == zeroCommit {
		e.SHA = c.getCommitID()
	}
}

// populateIDsAndBranches sets the IDs and a pull request's branches, which default to base and head.
func populateIDsAndBranches(e *stream.Event, base, head string) {
	body := e.ParsePayload()
	e.RepositoryID = getString(body, "repository", "id")
	e.OwnerID = getString(body, "repository", "owner", "id")
	e.ActorID = getString(body, "sender", "id")
	if e.Name == "pull_request" || e.Name == "pull_request_target" {
		e.BaseRef = cmp.Or(getString(body, "pull_request", "base", "ref"), base)
		e.HeadRef = cmp.Or(getString(body, "pull_request", "head", "ref"), head)
	}
}

// resolveRefAndSHA returns GITHUB_REF and GITHUB_SHA. The commit is "" where it is the
// tip of that ref, which no payload contains. current is the default ref.
func resolveRefAndSHA(e *stream.Event, current string) (ref, sha string) {
	body := e.ParsePayload()
	switch e.Name {
	case "push":
		if !isDeletion(body) {
			return cmp.Or(getString(body, "ref"), current), cmp.Or(getString(body, "head_commit", "id"), getString(body, "after"))
		}
	case "pull_request", "pull_request_review", "pull_request_review_comment":
		ref = "refs/pull/" + cmp.Or(getString(body, "pull_request", "number"), getString(body, "number"), "1") + "/merge"
		if getString(body, "action") == "closed" && getString(body, "pull_request", "merged") == "true" {
			ref = branchPrefix + e.BaseRef
		}
		// GitHub makes the merge commit after it has sent the first webhook.
		return ref, cmp.Or(getString(body, "pull_request", "merge_commit_sha"), getString(body, "pull_request", "head", "sha"))
	case "merge_group":
		return cmp.Or(getString(body, "merge_group", "head_ref"), current), getString(body, "merge_group", "head_sha")
	case "release":
		return qualifyRef(tagPrefix, getString(body, "release", "tag_name"), current), ""
	case "create":
		if getString(body, "ref_type") == "tag" {
			return qualifyRef(tagPrefix, getString(body, "ref"), current), ""
		}
		return qualifyRef(branchPrefix, getString(body, "ref"), current), ""
	case "deployment", "deployment_status":
		ref, sha = getString(body, "deployment", "ref"), getString(body, "deployment", "sha")
		if ref != "" && ref == sha {
			return "", sha
		}
		if ref == shortenRef(current) { // the payload does not say whether it is a tag
			return current, sha
		}
		return qualifyRef(branchPrefix, ref, current), sha
	case "registry_package":
		version, _ := body.Get("registry_package", "package_version").(*expr.Object)
		if tag := getString(version, "release", "tag_name"); tag != "" {
			return tagPrefix + tag, getString(version, "target_oid")
		}
		return qualifyRef(branchPrefix, getString(version, "target_commitish"), current), getString(version, "target_oid")
	case "workflow_dispatch", "workflow_call":
		return qualifyRef(branchPrefix, getString(body, "ref"), current), ""
	}
	return branchPrefix + e.DefaultBranch, ""
}

// qualifyRef returns the full name of a ref, or fallback if there is none.
func qualifyRef(prefix, name, fallback string) string {
	switch {
	case name == "":
		return fallback
	case strings.HasPrefix(name, "refs/"):
		return name
	}
	return prefix + name
}

func isDeletion(push *expr.Object) bool { return getString(push, "deleted") == "true" }
