package cache_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	main    = "refs/heads/main"
	release = "refs/heads/release"
	pull    = `{"pull_request":{"number":7}}`
)

func newEvent(name, ref, base, payload string) *stream.Event {
	return &stream.Event{Name: name, Ref: ref, BaseRef: base, Payload: payload, DefaultBranch: "main", SHA: "abc"}
}

// The expected values are from "Dependency caching reference" in GitHub's documentation.
func TestAccessFor_FollowsGitHubRules(t *testing.T) {
	for _, c := range []struct {
		event  *stream.Event
		mode   cache.Mode
		scopes []string
	}{
		{newEvent("push", main, "", "{}"), cache.Write, []string{main}},
		{newEvent("push", release, "", "{}"), cache.Write, []string{release, main}},
		{newEvent("release", "refs/tags/main", "", "{}"), cache.Write, []string{"refs/tags/main", main}},
		{newEvent("schedule", main, "", "{}"), cache.Write, []string{main}},
		{newEvent("issues", main, "", "{}"), cache.Read, []string{main}},
		{newEvent("issue_comment", main, "", `{"issue":{"number":7}}`), cache.Read, []string{main}},
		{&stream.Event{Name: "push", Ref: main, Provenance: stream.Provenance{Triggered: true}}, cache.Read, []string{main}},
		{newEvent("create", release, "", "{}"), cache.Write, []string{release, main}},
		{newEvent("deployment", "", "", "{}"), cache.Write, []string{"abc", main}},
		{newEvent("pull_request", "refs/pull/7/merge", "release", pull), cache.Write, []string{"refs/pull/7/merge", release, main}},
		{newEvent("pull_request", "refs/pull/7/head", "main", pull), cache.Write, []string{"refs/pull/7/merge", main}},
		{newEvent("pull_request_target", main, "main", pull), cache.Read, []string{"pull_request_target 7 " + main, main}},
	} {
		expected := cache.Access{Mode: c.mode, Repository: "/", Scopes: c.scopes}
		if diff := cmp.Diff(expected, cache.ComputeAccess(c.event, "")); diff != "" {
			t.Errorf("%s on %s: %s", c.event.Name, c.event.Ref, diff)
		}
	}
}

func TestAccessFor_PullRequestCannotWriteBranchScope(t *testing.T) {
	forwarded := cache.ComputeAccess(newEvent("pull_request", "refs/pull/7/merge", "main", pull), "").Scopes[0]
	for _, e := range []*stream.Event{
		newEvent("pull_request", main, "main", pull), // closed by a merge
		newEvent("pull_request_target", main, "main", pull),
		newEvent("pull_request_target", release, "release", pull),
		newEvent("pull_request_review", main, "", "not JSON"),
		newEvent("issue_comment", main, "", `{"issue":{"number":7,"pull_request":{}}}`),
		newEvent("workflow_run", main, "", `{"workflow_run":{"event":"pull_request"}}`),
		{Name: "push", Ref: main, Provenance: stream.Provenance{PullRequest: true, Fork: true}}, // the fork's own main
	} {
		scopes := cache.ComputeAccess(e, cache.Write).Scopes
		if scopes[0] == main || scopes[0] == release {
			t.Errorf("%s writes to %s", e.Name, scopes[0])
		}
		if slices.Contains(scopes, forwarded) {
			t.Errorf("%s, which has secrets, reads what the pull request's own code saved", e.Name)
		}
	}
}

func TestMode_IsCappedByCaller(t *testing.T) {
	for _, c := range [][3]cache.Mode{ // callee, caller, result
		{"", "", ""},
		{"", cache.Read, cache.Read},
		{cache.Write, "", cache.Write},
		{cache.Write, cache.Read, cache.Read},
		{cache.Read, cache.Write, cache.Read},
		{cache.Read, cache.WriteOnly, cache.None},
		{cache.WriteOnly, cache.WriteOnly, cache.WriteOnly},
		{cache.WriteOnly, cache.None, cache.None},
	} {
		if actual := c[0].ClampTo(c[1]); actual != c[2] {
			t.Errorf("%q within %q: got %q, expected %q", c[0], c[1], actual, c[2])
		}
	}
}
