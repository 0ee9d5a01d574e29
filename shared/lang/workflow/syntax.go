package workflow

import (
	"math"
	"sync"
)

// The contexts that become available as a run goes on.
const (
	workflowContexts = "github inputs vars"
	jobContexts      = workflowContexts + " needs"
	rowContexts      = jobContexts + " strategy matrix"
	runnerContexts   = rowContexts + " steps job runner env"
	secretContexts   = runnerContexts + " secrets"
)

// workflowSyntax is the table of a workflow's keys: what each takes, which
// contexts it may use, and where in the model it goes.
var workflowSyntax = sync.OnceValue(func() *rule {
	workflowNames := allowNames(workflowContexts)
	permissions, cacheMode := newPermissionsRule(), newEnumRule("read write write-only none")
	return newMappingRule("a workflow",
		newOptionalKey("name", stringRule).storeIn(func(w *Workflow) any { return &w.Name }),
		newOptionalKey("description", stringRule),
		newOptionalKey("run-name", stringRule.withNames(workflowNames)).storeIn(func(w *Workflow) any { return &w.RunName }),
		newRequiredKey("on", newTriggersRule()).storeIn(func(w *Workflow) any { return &w.On }),
		newOptionalKey("permissions", permissions).storeIn(func(w *Workflow) any { return &w.Permissions }),
		newOptionalKey("env", newMapRule(stringRule).withNames(allowNames(workflowContexts+" secrets"))).storeIn(func(w *Workflow) any { return &w.Env }),
		newOptionalKey("defaults", newMappingRule("defaults", newOptionalKey("run", newRunDefaultsRule()).storeIn(func(w *Workflow) any { return &w.RunDefaults }))).storeIn(func(w *Workflow) any { return w }),
		newOptionalKey("concurrency", newConcurrencyRule(stringRule).withNames(workflowNames)).storeIn(func(w *Workflow) any { return &w.Concurrency }),
		newOptionalKey("cache-mode", cacheMode).storeIn(func(w *Workflow) any { return &w.CacheMode }),
		newRequiredKey("jobs", newMapRule(newJobRule(permissions, cacheMode).withEnd())).storeIn(func(w *Workflow) any { return &w.Jobs }),
	)
})

func newJobRule(permissions, cacheMode *rule) *rule {
	row, rowSecrets := allowNames(rowContexts), allowNames(rowContexts+" secrets")
	anyJob := []key{
		newOptionalKey("name", stringRule.withNames(row)).storeIn(func(j *Job) any { return &j.Name }),
		newOptionalKey("needs", newOneOrMoreRule(nonEmptyStringRule)).storeIn(func(j *Job) any { return &j.Needs }),
		newOptionalKey("if", conditionRule.withNames(allowNames(jobContexts, listStatusFunctions(math.MaxInt32)...))).storeIn(func(j *Job) any { return &j.If }),
		newOptionalKey("strategy", newStrategyRule().withNames(allowNames(jobContexts))).storeIn(func(j *Job) any { return &j.Strategy }),
		newOptionalKey("permissions", permissions).storeIn(func(j *Job) any { return &j.Permissions }),
		newOptionalKey("concurrency", newConcurrencyRule(nonEmptyStringRule).withNames(row)).storeIn(func(j *Job) any { return &j.Concurrency }),
		newOptionalKey("cache-mode", cacheMode).storeIn(func(j *Job) any { return &j.CacheMode }),
	}
	labels := newOneOrMoreRule(nonEmptyStringRule)
	runsOn := labels.withAlternative(newMappingRule("runs-on",
		newOptionalKey("group", nonEmptyStringRule.withCheck((*parser).checkRunnerGroup)),
		newOptionalKey("labels", labels),
	))
	environment := stringRule.withAlternative(newMappingRule("an environment",
		newRequiredKey("name", stringRule).storeIn(func(e *Environment) any { return &e.Name }),
		newOptionalKey("url", stringRule.withNames(allowNames(runnerContexts))).storeIn(func(e *Environment) any { return &e.URL }),
		newOptionalKey("deployment", booleanRule).storeIn(func(e *Environment) any { return &e.Deployment }),
	))
	snapshot := nonEmptyStringRule.withAlternative(newMappingRule("a snapshot",
		newRequiredKey("image-name", nonEmptyStringRule),
		newOptionalKey("version", nonEmptyStringRule.withCheck((*parser).checkSnapshotVersion)),
		newOptionalKey("if", newStepConditionRule()),
	))
	service := newContainerRule("a service", newOptionalKey("entrypoint", stringRule), newOptionalKey("command", stringRule))
	runDefaults := newRunDefaultsRule().withNames(allowNames(rowContexts + " env"))

	return newMappingRule("a job that runs steps", append([]key{
		newRequiredKey("runs-on", runsOn.withNames(row)).storeIn(func(j *Job) any { return &j.RunsOn }),
		newOptionalKey("steps", newStepsRule()).storeIn(func(j *Job) any { return &j.Steps }),
		newOptionalKey("environment", environment.withNames(row)).storeIn(func(j *Job) any { return &j.Environment }),
		newOptionalKey("container", newContainerRule("a container").withNames(row).withCheck((*parser).checkContainer)).storeIn(func(j *Job) any { return &j.Container }),
		newOptionalKey("services", newMapRule(service).withNames(row).withCheck((*parser).checkServices)).storeIn(func(j *Job) any { return &j.Services }),
		newOptionalKey("snapshot", snapshot.withNames(row)).storeIn(func(j *Job) any { return &j.Snapshot }),
		newOptionalKey("env", newMapRule(stringRule).withNames(rowSecrets)).storeIn(func(j *Job) any { return &j.Env }),
		newOptionalKey("defaults", newMappingRule("defaults", newOptionalKey("run", runDefaults).storeIn(func(j *Job) any { return &j.RunDefaults }))).storeIn(func(j *Job) any { return j }),
		newOptionalKey("timeout-minutes", numberRule.withNames(row)).storeIn(func(j *Job) any { return &j.TimeoutMinutes }),
		newOptionalKey("cancel-timeout-minutes", numberRule.withNames(row)).storeIn(func(j *Job) any { return &j.CancelTimeoutMinutes }),
		newOptionalKey("continue-on-error", booleanRule.withNames(row)).storeIn(func(j *Job) any { return &j.ContinueOnError }),
		newOptionalKey("outputs", newMapRule(stringRule.withNames(allowNames(secretContexts)))).storeIn(func(j *Job) any { return &j.Outputs }),
	}, anyJob...)...).withAlternative(newMappingRule("a job that calls a workflow", append([]key{
		newRequiredKey("uses", nonEmptyStringRule).storeIn(func(j *Job) any { return &j.getOrCreateCall().Uses }),
		newOptionalKey("with", newMapRule(scalarRule.withNames(row))).storeIn(func(j *Job) any { return &j.getOrCreateCall().With }),
		newOptionalKey("secrets", newEnumRule("inherit").withAlternative(newMapRule(stringRule.withNames(rowSecrets)))).storeIn(func(j *Job) any { return &j.getOrCreateCall().Secrets }),
	}, anyJob...)...))
}

func newStepConditionRule() *rule {
	return conditionRule.withNames(allowNames(runnerContexts, listStatusFunctions(0, hashFiles)...))
}

func newStepsRule() *rule {
	step := allowNames(secretContexts, hashFiles)
	text, pairs := stringRule.withNames(step), newMapRule(stringRule).withNames(step)
	anyStep := []key{
		newOptionalKey("id", nonEmptyStringRule).storeIn(func(s *Step) any { return &s.ID }),
		newOptionalKey("name", text).storeIn(func(s *Step) any { return &s.Name }),
		newOptionalKey("continue-on-error", booleanRule.withNames(step)).storeIn(func(s *Step) any { return &s.ContinueOnError }),
	}
	workingStep := append([]key{
		newOptionalKey("if", newStepConditionRule()).storeIn(func(s *Step) any { return &s.If }),
		newOptionalKey("env", pairs).storeIn(func(s *Step) any { return &s.Env }),
		newOptionalKey("timeout-minutes", numberRule.withNames(step)).storeIn(func(s *Step) any { return &s.TimeoutMinutes }),
		newOptionalKey("background", booleanRule).storeIn(func(s *Step) any { return &s.Background }),
	}, anyStep...)
	newStepRule := func(noun string, common []key, specific ...key) *rule {
		return newMappingRule(noun, append(specific, common...)...)
	}

	steps := &rule{}
	steps.items = newStepRule("a run step", workingStep,
		newRequiredKey("run", text).storeIn(func(s *Step) any { return &s.Run }),
		newOptionalKey("shell", nonEmptyStringRule.withCheck((*parser).checkShell)).storeIn(func(s *Step) any { return &s.Shell }),
		newOptionalKey("working-directory", text).storeIn(func(s *Step) any { return &s.WorkingDirectory }),
	).withAlternative(newStepRule("a step that uses an action", workingStep,
		newRequiredKey("uses", nonEmptyStringRule).storeIn(func(s *Step) any { return &s.Uses }),
		newOptionalKey("with", pairs).storeIn(func(s *Step) any { return &s.With }),
	)).
		withAlternative(newStepRule("a wait step", anyStep, newRequiredKey("wait", newOneOrMoreRule(nonEmptyStringRule)).storeIn(func(s *Step) any { return &s.Wait }))).
		withAlternative(newStepRule("a wait-all step", anyStep, newRequiredKey("wait-all", nullRule.withAlternative(booleanRule)))).
		withAlternative(newStepRule("a cancel step", anyStep, newRequiredKey("cancel", nonEmptyStringRule).storeIn(func(s *Step) any { return &s.Cancel }))).
		withAlternative(newStepRule("a parallel block", nil, newRequiredKey("parallel", steps))).
		withEnd()
	return steps
}

func newRunDefaultsRule() *rule {
	return newMappingRule("defaults.run",
		newOptionalKey("shell", nonEmptyStringRule.withCheck((*parser).checkShell)),
		newOptionalKey("working-directory", nonEmptyStringRule),
	)
}

func newConcurrencyRule(short *rule) *rule {
	return short.withAlternative(newMappingRule("concurrency",
		newRequiredKey("group", nonEmptyStringRule),
		newOptionalKey("cancel-in-progress", booleanRule),
		newOptionalKey("queue", newEnumRule("single max")),
	)).withCheck((*parser).checkConcurrency)
}

func newStrategyRule() *rule {
	rows := newListRule(newMapRule(newAnyRule()))
	matrix := newMappingRule("a matrix", newOptionalKey("include", rows), newOptionalKey("exclude", rows)).withAdditionalKeys(newListRule(newAnyRule()))
	return newMappingRule("a strategy",
		newOptionalKey("matrix", matrix.withCheck((*parser).checkMatrix)),
		newOptionalKey("fail-fast", booleanRule),
		newOptionalKey("max-parallel", numberRule),
	)
}

func newContainerRule(noun string, more ...key) *rule {
	credentials := newMappingRule("credentials", newOptionalKey("username", nonEmptyStringRule), newOptionalKey("password", nonEmptyStringRule))
	return stringRule.withAlternative(newMappingRule(noun, append(more,
		newOptionalKey("image", stringRule),
		newOptionalKey("options", stringRule),
		newOptionalKey("env", newMapRule(stringRule.withNames(allowNames(secretContexts)))),
		newOptionalKey("ports", newListRule(nonEmptyStringRule)),
		newOptionalKey("volumes", newListRule(nonEmptyStringRule)),
		newOptionalKey("credentials", credentials.withNames(allowNames(rowContexts+" secrets env"))),
	)...))
}
