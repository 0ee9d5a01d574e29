package report

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// triggerRule records the pipeline settings and schedules that make Buildkite deliver a workflow's events.
// Pushes to branches and the default activities of pull requests produce no finding.
var triggerRule = rule.Rule[*checker]{
	Codes:         []diag.Code{codes.Webhook, codes.Schedule},
	CheckWorkflow: (*checker).checkTriggers,
}

// providerSettings are the settings of a Buildkite pipeline, by the event and activity that each delivers.
// The settings for comments are omitted, because they deliver only a command word on a pull request.
var providerSettings = [...]struct{ event, activity, setting string }{
	{"pull_request", "opened", "build_pull_requests"},
	{"pull_request", "synchronize", "build_pull_requests"},
	{"pull_request", "reopened", "build_pull_request_reopened"},
	{"pull_request", "edited", "build_pull_request_edited"},
	{"pull_request", "labeled", "build_pull_request_labels_changed"},
	{"pull_request", "unlabeled", "build_pull_request_labels_changed"},
	{"pull_request", "ready_for_review", "build_pull_request_ready_for_review"},
	{"pull_request", "converted_to_draft", "build_pull_request_converted_to_draft"},
	{"pull_request", "review_requested", "build_pull_request_review_requested"},
	{"pull_request", "dequeued", "build_pull_request_dequeued"},
	{"pull_request_review", "submitted", "build_pull_request_review_submitted"},
	{"pull_request_review", "dismissed", "build_pull_request_review_dismissed"},
	{"release", "created", "build_release_created"},
	{"release", "published", "build_release_published"},
	{"release", "released", "build_release_released"},
	{"merge_group", "checks_requested", "build_merge_group_checks_requested"},
	{"merge_group", "", "build_merge_group_checks_requested"},
	{"create", "", "build_create_event"},
}

// defaultPullRequestActivities are the activities of `on: pull_request` without `types`.
var defaultPullRequestActivities = []string{"opened", "synchronize", "reopened"}

func (c *checker) checkTriggers(w *stream.Workflow) {
	for _, trigger := range w.Definition.On {
		c.subjects[location{c.result.Path, trigger.Pos}] = trigger.Event
		switch trigger.Event {
		case "workflow_call", "workflow_dispatch":
		case "push":
			c.checkPushTrigger(w.File(), trigger)
		case "schedule":
			for _, s := range trigger.Schedules {
				c.result.Needs.Schedules = append(c.result.Needs.Schedules, Schedule{s.Cron.Text, s.Timezone})
				c.report(w.File(), "", diag.New(codes.Schedule, s.Cron.Pos, "the pipeline needs a schedule for %q", s.Cron.Text))
			}
		default:
			if policy.IsDeliveredEvent(trigger.Event) {
				c.checkWebhookTrigger(w.File(), trigger)
			}
		}
	}
	if !w.Planned {
		c.addDiagnostics(policy.CheckUnplannedWorkflow(c.opts.Policy, w)...)
	}
}

func (c *checker) checkPushTrigger(file diag.File, trigger *workflow.Trigger) {
	needs := &c.result.Needs
	hasBranchFilter := trigger.Branches != nil || trigger.BranchesIgnore != nil
	hasTagFilter := trigger.Tags != nil || trigger.TagsIgnore != nil
	if hasBranchFilter || !hasTagFilter {
		needs.Settings = append(needs.Settings, "build_branches")
	}
	if hasTagFilter || !hasBranchFilter {
		needs.Settings = append(needs.Settings, "build_tags")
	}
	if trigger.Tags != nil {
		c.report(file, "tags", diag.New(codes.Webhook, trigger.Pos, "the pipeline must build tags").
			WithHelp("turn on build_tags in the pipeline's GitHub settings"))
	}
}

func (c *checker) checkWebhookTrigger(file diag.File, trigger *workflow.Trigger) {
	needs, isPullRequest := &c.result.Needs, trigger.Event == "pull_request"
	if isPullRequest {
		// Only a pipeline trigger delivers the real synchronize webhook. Without one, the build for
		// opened is skipped by default, because the branch's push has already built its commit.
		needs.TriggerEvents = append(needs.TriggerEvents, trigger.Event)
		needs.DisabledSettings = []string{"skip_pull_request_builds_for_existing_commits"}
	}
	var extraSettings []string
	for _, activity := range listActivities(trigger) {
		setting := findProviderSetting(trigger.Event, activity)
		if setting == "" {
			needs.TriggerEvents = sortUnique(append(needs.TriggerEvents, trigger.Event))
			c.report(file, trigger.Event, diag.New(codes.Webhook, trigger.Pos, "no pipeline setting delivers every activity of on.%s", trigger.Event).
				WithHelp("give the pipeline a GitHub Actions pipeline trigger"))
			return
		}
		needs.Settings = append(needs.Settings, setting)
		if isPullRequest {
			needs.Settings = append(needs.Settings, "build_pull_requests") // the other settings depend on it
		}
		if !isPullRequest || !slices.Contains(defaultPullRequestActivities, activity) {
			extraSettings = append(extraSettings, setting)
		}
	}
	if extraSettings != nil {
		c.report(file, trigger.Event, diag.New(codes.Webhook, trigger.Pos, "the pipeline must be set to build for on.%s", trigger.Event).
			WithHelp("turn on %s in the pipeline's GitHub settings", strings.Join(sortUnique(extraSettings), " and ")))
	}
}

// listActivities returns the activity types of a trigger. The value "" means all types.
func listActivities(trigger *workflow.Trigger) (activities []string) {
	for _, activity := range trigger.Types {
		activities = append(activities, activity.Text)
	}
	switch {
	case activities != nil:
		return activities
	case trigger.Event == "pull_request":
		return defaultPullRequestActivities
	}
	return []string{""}
}

func findProviderSetting(event, activity string) string {
	for _, s := range providerSettings {
		if s.event == event && s.activity == activity {
			return s.setting
		}
	}
	return ""
}
