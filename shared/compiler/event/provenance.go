package event

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/model/stream"
)

// applyProvenance gives e its provenance and, within a build, that build's identity.
// Both apply to every origin, so a snapshot cannot remove them.
func applyProvenance(e *stream.Event, b *buildenv.Build) {
	body := e.ParsePayload()
	p := &e.Provenance
	p.PullRequest, p.MergeQueue = strings.HasPrefix(e.Name, "pull_request"), e.Name == "merge_group"
	// The repository of a fork that has been deleted is null.
	if body.Get("pull_request", "head") != nil {
		p.Fork = !strings.EqualFold(getString(body, "pull_request", "head", "repo", "full_name"), cmp.Or(getString(body, "repository", "full_name"), e.Repository))
	}
	if b == nil {
		return
	}
	e.RunID, e.RunNumber, e.RunAttempt = cmp.Or(b.ID, e.RunID), cmp.Or(b.Number, e.RunNumber), strconv.Itoa(b.Attempt)
	buildEventName := cmp.Or(b.WebhookEvent, b.Event)
	p.PullRequest = p.PullRequest || b.PullRequest.Number != 0 || strings.HasPrefix(buildEventName, "pull_request")
	p.ForkBuild = b.IsFromFork()
	p.Fork = p.Fork || p.ForkBuild
	p.MergeQueue = p.MergeQueue || buildEventName == "merge_group" || b.MergeQueue.BaseBranch != "" || strings.HasPrefix(b.Branch, "gh-readonly-queue/")
	p.Triggered = b.Triggered
	p.UnverifiedRelease = (e.Name == "release" || buildEventName == "release") && (b.IsSymbolicCommit || e.Origin != stream.OriginWebhook)
}
