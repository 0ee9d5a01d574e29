package event

import (
	"cmp"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// synthesizeEvent builds the event under which GitHub would run the checkout. HEAD is
// treated as the tip of the event's ref, so GITHUB_SHA is always the commit in a job's workspace.
func (m *matcher) synthesizeEvent(local *checkout, origin stream.Origin, activity string) (err error) {
	e := m.event
	e.Origin = origin
	builder := &payloadBuilder{checkout: local, triggers: m.listTriggers(), inputs: m.opts.Inputs, schedule: m.opts.Schedule, body: expr.NewObject()}
	builder.action, err = chooseActivity(e.Name, activity, builder.triggers)
	if err != nil {
		return err
	}
	if err := builder.buildPayload(e.Name); err != nil {
		return err
	}
	e.Payload = expr.ToJSON(builder.body)
	local.populateEvent(e)
	// --ref moves an event off the default branch, unless its payload has another use for a ref.
	if local.isRefOverridden && e.Ref == branchPrefix+e.DefaultBranch && !slices.Contains([]string{"pull_request_target", "delete", "workflow_run"}, e.Name) {
		e.Ref = local.ref
	}
	return nil
}

// chooseActivity returns the event's most common activity type, unless every workflow requires another.
func chooseActivity(event, given string, triggers []*workflow.Trigger) (string, error) {
	activityTypes := workflow.ListActivityTypes(event)
	if given != "" {
		if event != "repository_dispatch" && !slices.Contains(activityTypes, given) {
			return "", newUsageError("%q is not an activity type of %s%s", given, event, diag.FormatSuggestion(given, activityTypes))
		}
		return given, nil
	}
	candidates := slices.DeleteFunc([]string{"opened", "published", "completed", "created", "submitted"}, func(common string) bool {
		return !slices.Contains(activityTypes, common)
	})
	candidates = append(candidates, activityTypes...)
	for _, t := range triggers {
		candidates = append(candidates, listTexts(t.Types)...)
	}
	if event == "repository_dispatch" {
		candidates = append(candidates, "local")
	}
	for _, candidate := range candidates {
		if slices.ContainsFunc(triggers, func(t *workflow.Trigger) bool { return acceptsActivity(t, candidate) }) {
			return candidate, nil
		}
	}
	return cmp.Or(candidates...), nil
}
