package policy

import (
	"slices"

	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// pathFilterRule blocks a workflow whose path filter was not evaluated against the build's own webhook.
// In a local run, such a filter counts as matched.
var pathFilterRule = rule.Rule[*checker]{
	Codes:         []diag.Code{codes.PathFilterEvidence},
	CheckWorkflow: (*checker).checkPathFilter,
}

func (c *checker) checkPathFilter(w *stream.Workflow) {
	if c.event == nil || w.PathsUnverified == "" || c.Profile == "" || c.Profile == config.Local {
		return
	}
	if t := w.Definition.FindTrigger(c.event.Name); t != nil {
		c.report(w.File(), diag.New(codes.PathFilterEvidence, t.Pos, "the path filter of on.%s cannot be decided: %s", t.Event, w.PathsUnverified).
			WithHelp("the filter needs a build that GitHub's webhook started, and a checkout of that commit with its full history"))
	}
}

// triggerRule warns of a trigger for which Buildkite starts no build.
var triggerRule = rule.Rule[*checker]{
	Codes:         []diag.Code{codes.UndeliveredTrigger},
	CheckWorkflow: (*checker).checkTriggers,
}

func (c *checker) checkTriggers(w *stream.Workflow) {
	for _, t := range w.Definition.On {
		if c.Profile != config.Local && !IsDeliveredEvent(t.Event) {
			c.warn(w.File(), diag.New(codes.UndeliveredTrigger, t.Pos, "Buildkite never starts a build for %s", t.Event).
				WithHelp("use another trigger, or keep this workflow on GitHub"))
		}
	}
}

// deliveredEvents are the triggers for which Buildkite can start a build, and workflow_call, which needs none.
var deliveredEvents = [...]string{
	"branch_protection_rule", "create", "delete", "deployment", "deployment_status", "discussion", "discussion_comment",
	"fork", "gollum", "issue_comment", "issues", "label", "merge_group", "milestone", "page_build", "public", "pull_request",
	"pull_request_review", "pull_request_review_comment", "push", "release", "schedule", "watch", "workflow_call", "workflow_dispatch",
}

// IsDeliveredEvent reports whether Buildkite can start a build for an event.
func IsDeliveredEvent(event string) bool { return slices.Contains(deliveredEvents[:], event) }
