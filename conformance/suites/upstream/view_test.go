package upstream

import (
	"cmp"

	"github.com/gha-project/gha/shared/lang/workflow"
)

// A view shows part of our model under the names that GitHub's cases use.
// Those leave out what their parser does not convert, so a view may have more.
type view map[string]any

// An expression is a condition as GitHub rewrites it.
type expression string

func (c *parserCase) viewWorkflow(w *workflow.Workflow) view {
	events, inputTypes := view{}, view{}
	for _, t := range w.On {
		events[t.Event] = viewTrigger(t)
		for _, input := range t.Inputs {
			inputTypes[input.Name] = cmp.Or(input.Type, "string")
		}
	}
	return view{
		"events": events, "input-types": inputTypes, "env": w.Env, "concurrency": w.Concurrency,
		"defaults": view{"run": w.RunDefaults}, "permissions": w.Permissions, "jobs": c.viewJobs(w, nil),
	}
}

func viewTrigger(t *workflow.Trigger) any {
	if t.Schedules != nil {
		return mapSlice(t.Schedules, func(s workflow.Schedule) any { return view{"cron": s.Cron, "timezone": s.Timezone} })
	}
	return view{
		"types": toAnySlice(t.Types), "branches": toAnySlice(t.Branches), "branches-ignore": toAnySlice(t.BranchesIgnore),
		"tags": toAnySlice(t.Tags), "tags-ignore": toAnySlice(t.TagsIgnore), "paths": toAnySlice(t.Paths), "paths-ignore": toAnySlice(t.PathsIgnore),
		"workflows": toAnySlice(t.Workflows), "names": toAnySlice(t.Names), "versions": toAnySlice(t.Versions),
		"inputs": viewInputs(t.Inputs), "secrets": viewInputs(t.Secrets),
	}
}

func viewInputs(inputs []*workflow.Input) view {
	v := view{}
	for _, in := range inputs {
		v[in.Name] = view{
			"type": cmp.Or(in.Type, "string"), "description": in.Description, "required": in.Required,
			"default": in.Default, "options": toAnySlice(in.Options),
		}
	}
	return v
}

func viewBindings(bindings []workflow.Binding) view {
	v := view{}
	for _, b := range bindings {
		v[b.Name] = b.Value
	}
	return v
}

func (c *parserCase) viewJobs(w *workflow.Workflow, inherited *workflow.Permissions) []any {
	return mapSlice(w.Jobs, func(job *workflow.Job) any {
		id, permissions := workflow.String{Pos: job.Pos, Text: job.ID}, cmp.Or(job.Permissions, w.Permissions, inherited)
		v := view{
			"type": "job", "id": id, "name": getOrDefault(job.Name, id), "needs": toAnySlice(job.Needs), "if": viewCondition(job.If),
			"permissions": permissions, "strategy": job.Strategy, "concurrency": job.Concurrency, "runs-on": job.RunsOn,
			"env": job.Env, "defaults": view{"run": job.RunDefaults}, "container": job.Container, "services": job.Services,
			"timeout-minutes": job.TimeoutMinutes, "cancel-timeout-minutes": job.CancelTimeoutMinutes,
			"continue-on-error": job.ContinueOnError, "snapshot": job.Snapshot, "outputs": viewBindings(job.Outputs),
			"environment": job.Environment, "steps": mapSlice(job.Steps, viewStep),
		}
		if call := job.Call; call != nil {
			v["type"], v["ref"], v["jobs"] = "reusableWorkflowJob", workflow.String{Pos: call.Uses.Pos, Text: call.Uses.Text}, []any{}
			v["input-values"], v["secret-values"], v["inherit-secrets"] = viewBindings(call.With), viewBindings(call.Secrets), call.InheritSecrets
		}
		if callee := c.callees[job]; callee != nil {
			trigger, outputs := callee.FindTrigger("workflow_call"), view{}
			for _, output := range trigger.Outputs {
				outputs[output.Name] = view{"value": output.Value, "description": omittedField{}}
			}
			v["input-definitions"], v["secret-definitions"], v["outputs"] = viewInputs(trigger.Inputs), viewInputs(trigger.Secrets), outputs
			v["permissions"], v["jobs"] = cmp.Or(callee.Permissions, permissions), c.viewJobs(callee, permissions)
			v["env"], v["defaults"] = callee.Env, view{"run": callee.RunDefaults}
		}
		return v
	})
}

// omittedField marks a field that the model omits, because nothing that runs depends on it.
type omittedField struct{}

func viewStep(s *workflow.Step) any {
	v := view{
		"id": s.ID, "name": s.Name, "if": viewCondition(s.If), "env": s.Env, "continue-on-error": s.ContinueOnError,
		"timeout-minutes": s.TimeoutMinutes, "background": s.Background, "run": s.Run, "shell": s.Shell,
		"working-directory": s.WorkingDirectory, "with": s.With, "wait": toAnySlice(s.Wait), "wait-all": s.WaitAll,
	}
	if s.Uses != nil {
		v["uses"] = workflow.String{Pos: s.Uses.Pos, Text: s.Uses.Text}
	}
	if s.Cancel != nil {
		v["cancel"] = *s.Cancel
	}
	if s.Run == nil && s.Uses == nil {
		v["name"] = getOrDefault(s.Name, omittedField{}) // the runner names such a step
	}
	return v
}

func viewCondition(t *workflow.Template) expression {
	switch {
	case t == nil:
		return "success()"
	case t.Text.Calls("success", "failure", "cancelled", "always"):
		return expression(t.Text.FormatExpression())
	}
	return expression("success() && (" + t.Text.FormatExpression() + ")")
}

func getOrDefault(t *workflow.Template, defaultValue any) any {
	if t == nil {
		return defaultValue
	}
	return t
}

func toAnySlice[T any](items []T) []any { return mapSlice(items, func(item T) any { return item }) }

func mapSlice[T any](items []T, convert func(T) any) []any {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
