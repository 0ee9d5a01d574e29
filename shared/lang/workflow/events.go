package workflow

import (
	"slices"
	"strings"
)

const (
	changeTypes = "created edited deleted"
	pullTypes   = "assigned unassigned labeled unlabeled opened edited closed reopened synchronize converted_to_draft " +
		"locked unlocked enqueued dequeued milestoned demilestoned ready_for_review review_requested " +
		"review_request_removed auto_merge_enabled auto_merge_disabled stacked"
	branchFilters      = "branches branches-ignore"
	dispatchInputTypes = "string boolean number choice environment"
	pathFilters        = " paths paths-ignore"
)

// events lists what can trigger a workflow, with activity types and other filters.
var events = [...]struct{ name, types, filters string }{
	{"branch_protection_rule", changeTypes, ""},
	{"check_run", "completed created rerequested requested_action", ""},
	{"check_suite", "completed", ""},
	{"create", "", ""},
	{"delete", "", ""},
	{"deployment", "", ""},
	{"deployment_status", "", ""},
	{"discussion", changeTypes + " transferred pinned unpinned labeled unlabeled locked unlocked category_changed answered unanswered", ""},
	{"discussion_comment", changeTypes, ""},
	{"dynamic", "", ""},
	{"fork", "", ""},
	{"gollum", "", ""},
	{"image_version", "created ready deleted", "names versions"},
	{"interactive_component", "", ""},
	{"issue_comment", changeTypes, ""},
	{"issues", "opened edited deleted transferred pinned unpinned closed reopened assigned unassigned labeled unlabeled " +
		"locked unlocked milestoned demilestoned field_added field_removed typed untyped", ""},
	{"label", changeTypes, ""},
	{"member", "", "types"},
	{"merge_group", "checks_requested", branchFilters},
	{"milestone", changeTypes + " closed opened", ""},
	{"page_build", "", ""},
	{"project", changeTypes + " closed reopened", ""},
	{"project_card", changeTypes + " moved converted", ""},
	{"project_column", "created updated moved deleted", ""},
	{"public", "", ""},
	{"pull_request", pullTypes, branchFilters + pathFilters},
	{"pull_request_comment", changeTypes, ""},
	{"pull_request_review", "submitted edited dismissed", ""},
	{"pull_request_review_comment", changeTypes, ""},
	{"pull_request_target", pullTypes, branchFilters + pathFilters},
	{"push", "", branchFilters + " tags tags-ignore" + pathFilters},
	{"registry_package", "published updated", ""},
	{"release", changeTypes + " published unpublished prereleased released", ""},
	{"repository_dispatch", "", "types"},
	{"schedule", "", ""},
	{"status", "", ""},
	{"watch", "started", ""},
	{"workflow_call", "", ""},
	{"workflow_dispatch", "", ""},
	{"workflow_run", "requested completed in_progress", branchFilters + " workflows"},
}

// ListEvents returns the names of the events that a workflow can be triggered by, sorted.
func ListEvents() []string {
	names := make([]string, len(events))
	for i, e := range events {
		names[i] = e.name
	}
	return names
}

// ListActivityTypes returns the values that an event's `types` can list. It is
// empty for an event without types, and for one whose senders choose them.
func ListActivityTypes(event string) []string {
	if i := slices.Index(ListEvents(), event); i >= 0 {
		return strings.Fields(events[i].types)
	}
	return nil
}

func newTriggersRule() *rule {
	words := newOneOrMoreRule(nonEmptyStringRule).withAlternative(nullRule)
	patterns := words.withCheck((*parser).checkPatterns)
	filters := []key{
		newOptionalKey("types", words).storeIn(func(t *Trigger) any { return &t.Types }),
		newOptionalKey("branches", patterns).storeIn(func(t *Trigger) any { return &t.Branches }),
		newOptionalKey("branches-ignore", patterns).storeIn(func(t *Trigger) any { return &t.BranchesIgnore }),
		newOptionalKey("tags", patterns).storeIn(func(t *Trigger) any { return &t.Tags }),
		newOptionalKey("tags-ignore", patterns).storeIn(func(t *Trigger) any { return &t.TagsIgnore }),
		newOptionalKey("paths", patterns).storeIn(func(t *Trigger) any { return &t.Paths }),
		newOptionalKey("paths-ignore", patterns).storeIn(func(t *Trigger) any { return &t.PathsIgnore }),
		newOptionalKey("workflows", words).storeIn(func(t *Trigger) any { return &t.Workflows }),
		newOptionalKey("names", words).storeIn(func(t *Trigger) any { return &t.Names }),
		newOptionalKey("versions", words).storeIn(func(t *Trigger) any { return &t.Versions }),
		newOptionalKey("reuse-previous-outcome", booleanRule),
	}
	schedule := newListRule(newMappingRule("a schedule",
		newRequiredKey("cron", nonEmptyStringRule.withCheck((*parser).checkCron)).storeIn(func(s *Schedule) any { return &s.Cron }),
		newOptionalKey("timezone", nonEmptyStringRule.withCheck((*parser).checkTimezone)).storeIn(func(s *Schedule) any { return &s.Timezone }),
	).withUnknownAllowed())

	triggers := make([]key, len(events))
	for i, e := range events {
		triggers[i].name = e.name
		switch e.name {
		case "schedule":
			triggers[i] = newOptionalKey(e.name, schedule).storeIn(func(t *Trigger) any { return &t.Schedules })
		case "workflow_call":
			triggers[i].rule = newCallTriggerRule()
		case "workflow_dispatch":
			triggers[i].rule = newDispatchTriggerRule()
		default:
			triggers[i].rule = newFiltersRule(e.name, e.types, e.filters, filters)
		}
	}
	return newOneOrMoreRule(&rule{scalars: stringScalar, values: ListEvents()}).withAlternative(newMappingRule("`on`", triggers...))
}

// newFiltersRule accepts every filter on every event, as GitHub does, but stores only the effective ones.
func newFiltersRule(event, types, effectiveFilters string, all []key) *rule {
	keys := slices.Clone(all)
	for i, k := range keys {
		if k.name == "types" && types != "" {
			keys[i].rule = newOneOrMoreRule(newEnumRule(types).withUnknownAllowed()).withAlternative(nullRule)
		} else if !slices.Contains(strings.Fields(effectiveFilters), k.name) {
			keys[i].field = nil
		}
	}
	return nullRule.withAlternative(newMappingRule(event, keys...))
}

func newCallTriggerRule() *rule {
	description, isRequired := newOptionalKey("description", stringRule).storeIn(func(in *Input) any { return &in.Description }), newOptionalKey("required", booleanRule).storeIn(func(in *Input) any { return &in.Required })
	input := newMappingRule("an input", description, isRequired,
		newRequiredKey("type", newEnumRule("string boolean number")).storeIn(func(in *Input) any { return &in.Type }),
		newOptionalKey("default", scalarRule.withNames(allowNames(workflowContexts))).storeIn(func(in *Input) any { return &in.Default }),
	)
	output := newMappingRule("an output", description, newRequiredKey("value", stringRule.withNames(allowNames(workflowContexts+" jobs"))))
	return nullRule.withAlternative(newMappingRule("workflow_call",
		newOptionalKey("inputs", newMapRule(input)).storeIn(func(t *Trigger) any { return &t.Inputs }),
		newOptionalKey("secrets", newMapRule(nullRule.withAlternative(newMappingRule("a secret", description, isRequired)))).storeIn(func(t *Trigger) any { return &t.Secrets }),
		newOptionalKey("outputs", newMapRule(output)).storeIn(func(t *Trigger) any { return &t.Outputs }),
	))
}

func newDispatchTriggerRule() *rule {
	input := newMappingRule("an input",
		newOptionalKey("description", stringRule).storeIn(func(in *Input) any { return &in.Description }),
		newOptionalKey("required", booleanRule).storeIn(func(in *Input) any { return &in.Required }),
		newOptionalKey("type", newEnumRule(dispatchInputTypes).withUnknownAllowed()).storeIn(func(in *Input) any { return &in.Type }),
		newOptionalKey("default", scalarRule).storeIn(func(in *Input) any { return &in.Default }),
		newOptionalKey("options", newListRule(stringRule).withAlternative(nullRule)).storeIn(func(in *Input) any { return &in.Options }),
	)
	return nullRule.withAlternative(newMappingRule("workflow_dispatch", newOptionalKey("inputs", nullRule.withAlternative(newMapRule(nullRule.withAlternative(input)))).storeIn(func(t *Trigger) any { return &t.Inputs })).withUnknownAllowed())
}
