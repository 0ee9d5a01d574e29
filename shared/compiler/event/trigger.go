package event

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/filter"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// explainMismatch returns the reason that the event does not start a workflow, or "". It ignores path filters.
func (m *matcher) explainMismatch(w *workflow.Workflow) string {
	e := m.event
	t := w.FindTrigger(e.Name)
	if t == nil {
		events := make([]string, len(w.On))
		for i, t := range w.On {
			events[i] = t.Event
		}
		return fmt.Sprintf("the workflow runs on %s, not on %s", diag.JoinAlternatives(events), e.Name)
	}
	if m.opts.Lenient {
		return ""
	}
	body := e.ParsePayload()
	if reason := cmp.Or(explainIgnoredWebhook(e.Name, body), explainActivityMismatch(t, getString(body, "action"))); reason != "" {
		return reason
	}
	switch e.Name {
	case "push":
		if tag, ok := strings.CutPrefix(e.Ref, tagPrefix); ok {
			return explainTagMismatch(t, tag)
		}
		if t.Branches == nil && t.BranchesIgnore == nil && (t.Tags != nil || t.TagsIgnore != nil) {
			return fmt.Sprintf("on.push names only tags, and %q is a branch", shortenRef(e.Ref))
		}
		return explainBranchMismatch(t, "branch", shortenRef(e.Ref))
	case "pull_request", "pull_request_target":
		return explainBranchMismatch(t, "base branch", e.BaseRef)
	case "merge_group":
		return explainBranchMismatch(t, "base branch", cmp.Or(shortenRef(getString(body, "merge_group", "base_ref")), e.DefaultBranch))
	case "workflow_run":
		return cmp.Or(explainWorkflowMismatch(t, cmp.Or(getString(body, "workflow", "name"), getString(body, "workflow_run", "name"))),
			explainBranchMismatch(t, "branch", getString(body, "workflow_run", "head_branch")))
	case "schedule":
		cron := getString(body, "schedule")
		if cron != "" && !slices.ContainsFunc(t.Schedules, func(s workflow.Schedule) bool { return s.Cron.Text == cron }) {
			return fmt.Sprintf("on.schedule does not have %.80q", cron)
		}
	}
	return ""
}

// explainIgnoredWebhook returns why GitHub starts no workflow at all for a webhook, or "".
func explainIgnoredWebhook(event string, body *expr.Object) string {
	switch {
	case event == "push" && isDeletion(body):
		return fmt.Sprintf("the push deleted %.200q, which is the delete event", shortenRef(getString(body, "ref")))
	case event == "release" && getString(body, "release", "draft") == "true" &&
		slices.Contains([]string{"created", "edited", "deleted"}, getString(body, "action")):
		return "the release is a draft"
	case event == "deployment_status" && getString(body, event, "state") == "inactive":
		return "the deployment's state is inactive"
	}
	return ""
}

// listAcceptedActivities returns the activity types that start a workflow, or nil if all do.
func listAcceptedActivities(t *workflow.Trigger) []string {
	switch {
	case len(t.Types) > 0:
		return listTexts(t.Types)
	case t.Event == "pull_request" || t.Event == "pull_request_target":
		return []string{"opened", "synchronize", "reopened"}
	}
	return workflow.ListActivityTypes(t.Event)
}

func acceptsActivity(t *workflow.Trigger, action string) bool {
	accepted := listAcceptedActivities(t)
	return len(accepted) == 0 || slices.Contains(accepted, action)
}

func explainActivityMismatch(t *workflow.Trigger, action string) string {
	if action == "" || acceptsActivity(t, action) {
		return ""
	}
	return fmt.Sprintf("the workflow runs on %s of type %s, not %.100q", t.Event, diag.JoinAlternatives(listAcceptedActivities(t)), action)
}

func explainWorkflowMismatch(t *workflow.Trigger, name string) string {
	if len(t.Workflows) == 0 || containsFold(listTexts(t.Workflows), name) || compileFilter(t.Workflows).Match(name) {
		return ""
	}
	return fmt.Sprintf("workflow %.200q is not in on.workflow_run.workflows", name)
}

func explainTagMismatch(t *workflow.Trigger, tag string) string {
	if t.Tags == nil && t.TagsIgnore == nil && (t.Branches != nil || t.BranchesIgnore != nil) {
		return fmt.Sprintf("on.push names only branches, and %.200q is a tag", tag)
	}
	return explainNameMismatch("tag", tag, "on.push.tags", t.Tags, t.TagsIgnore)
}

func explainBranchMismatch(t *workflow.Trigger, kind, branch string) string {
	return explainNameMismatch(kind, branch, "on."+t.Event+".branches", t.Branches, t.BranchesIgnore)
}

func explainNameMismatch(kind, name, key string, include, ignore []workflow.String) string {
	switch {
	case len(include) > 0 && !compileFilter(include).Match(name):
		return fmt.Sprintf("%s %.200q does not match %s", kind, name, key)
	case compileFilter(ignore).Match(name):
		return fmt.Sprintf("%s %.200q matches %s-ignore", kind, name, key)
	}
	return ""
}

func compileFilter(patterns []workflow.String) filter.List {
	return filter.CompileList(listTexts(patterns))
}

func listTexts(patterns []workflow.String) []string {
	texts := make([]string, len(patterns))
	for i, pattern := range patterns {
		texts[i] = pattern.Text
	}
	return texts
}
