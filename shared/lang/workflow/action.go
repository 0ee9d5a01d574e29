package workflow

import (
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// actionSyntax is the table of an action's keys. It follows what the runner
// loads, which is more than the Marketplace would publish.
var actionSyntax = sync.OnceValue(func() *rule {
	const contexts = "github inputs strategy matrix steps job runner env"
	anyRule := newAnyRule()
	input := newMappingRule("an input",
		newOptionalKey("default", stringRule.withNames(allowNames("github strategy matrix job runner", hashFiles))).storeIn(func(in *Input) any { return &in.Default }),
		newOptionalKey("description", anyRule).storeIn(func(in *Input) any { return &in.Description }),
		newOptionalKey("required", anyRule).storeIn(func(in *Input) any { return &in.Required }),
		newOptionalKey("deprecationMessage", stringRule).storeIn(func(in *Input) any { return &in.Deprecation }),
	).withAdditionalKeys(anyRule)
	input.schemas[0].ignoreCase = true
	output := newMappingRule("an output", newOptionalKey("description", stringRule), newOptionalKey("value", stringRule.withNames(allowNames(contexts))))

	step := allowNames(contexts, hashFiles)
	text, pairs := stringRule.withNames(step), newMapRule(stringRule).withNames(step)
	anyStep := []key{
		newOptionalKey("id", nonEmptyStringRule).storeIn(func(s *Step) any { return &s.ID }),
		newOptionalKey("name", text).storeIn(func(s *Step) any { return &s.Name }),
		newOptionalKey("if", conditionRule.withNames(allowNames(contexts, listStatusFunctions(0, hashFiles)...))).storeIn(func(s *Step) any { return &s.If }),
		newOptionalKey("env", pairs).storeIn(func(s *Step) any { return &s.Env }),
		newOptionalKey("continue-on-error", booleanRule.withNames(step)).storeIn(func(s *Step) any { return &s.ContinueOnError }),
	}
	steps := newListRule(newMappingRule("a composite action's run step", append([]key{
		newRequiredKey("run", text).storeIn(func(s *Step) any { return &s.Run }),
		newRequiredKey("shell", text.withCheck((*parser).checkShell)).storeIn(func(s *Step) any { return &s.Shell }),
		newOptionalKey("working-directory", text).storeIn(func(s *Step) any { return &s.WorkingDirectory }),
	}, anyStep...)...).withAlternative(newMappingRule("a composite action's uses step", append([]key{
		newRequiredKey("uses", nonEmptyStringRule).storeIn(func(s *Step) any { return &s.Uses }),
		newOptionalKey("with", pairs).storeIn(func(s *Step) any { return &s.With }),
	}, anyStep...)...)).withEnd())

	inputs := allowNames("inputs")
	using := newRequiredKey("using", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Using })
	hook := newStepConditionRule().cloneWith(func(r *rule) { r.nonEmpty, r.forbidsDelimiters = true, true })
	preIf, postIf := newOptionalKey("pre-if", hook).storeIn(func(a *Action) any { return &a.PreIf }), newOptionalKey("post-if", hook).storeIn(func(a *Action) any { return &a.PostIf })
	runs := newMappingRule("a JavaScript action",
		newRequiredKey("main", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Main }), using, preIf, postIf,
		newOptionalKey("pre", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Pre }),
		newOptionalKey("post", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Post }),
	).withAlternative(newMappingRule("a Docker action",
		newRequiredKey("image", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Image }), using, preIf, postIf,
		newOptionalKey("entrypoint", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Main }),
		newOptionalKey("pre-entrypoint", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Pre }),
		newOptionalKey("post-entrypoint", nonEmptyStringRule).storeIn(func(a *Action) any { return &a.Post }),
		newOptionalKey("args", newListRule(stringRule.withNames(inputs))).storeIn(func(a *Action) any { return &a.Args }),
		newOptionalKey("env", newMapRule(stringRule).withNames(inputs)).storeIn(func(a *Action) any { return &a.Env }),
	)).
		withAlternative(newMappingRule("a composite action", newRequiredKey("steps", steps).storeIn(func(a *Action) any { return &a.Steps }), using)).
		withAlternative(newMappingRule("a runner plugin", newRequiredKey("plugin", nonEmptyStringRule)))

	return newMappingRule("an action",
		newOptionalKey("name", stringRule).storeIn(func(a *Action) any { return &a.Name }),
		newOptionalKey("description", stringRule),
		newOptionalKey("inputs", newMapRule(input)).storeIn(func(a *Action) any { return &a.Inputs }),
		newOptionalKey("outputs", newMapRule(output)).storeIn(func(a *Action) any { return &a.Outputs }),
		newRequiredKey("runs", runs.withCheck((*parser).checkRuns)).storeIn(func(a *Action) any { return a }),
	).withAdditionalKeys(anyRule)
})

// runtimes pairs each value of `runs.using` with the key that says what to run.
var runtimes = [...][2]string{
	{"node24", "main"}, {"node20", "main"}, {"node16", "main"}, {"node12", "main"}, {"composite", "steps"}, {"docker", "image"},
}

func (p *parser) checkRuns(runs *Template) {
	if plugin, ok := runs.findEntry("plugin"); ok {
		d := p.errorf(codes.PluginAction, plugin.Key.Pos, "the action is a plugin of GitHub's runner, and has no code of its own")
		d.setHelp("use a later version of the action")
		return
	}
	using, ok := runs.findValue("using").asLiteral()
	if !ok {
		return
	}
	var names, present []string
	for _, runtime := range runtimes {
		names = append(names, runtime[0])
		if _, ok := runs.findEntry(runtime[1]); ok {
			present = append(present, runtime[0])
		}
	}
	switch name := strings.ToLower(using.Text); {
	case !slices.Contains(names, name):
		p.errorf(codes.InvalidValue, using.Pos, "using is %.60q, expected %s", using.Text, diag.JoinAlternatives(names))
	case present != nil && !slices.Contains(present, name):
		p.errorf(codes.InvalidValue, using.Pos, "using is %q, but the other keys are those of %s", using.Text, diag.JoinAlternatives(present))
	}
}

// finishAction completes an action whose fields are filled.
func (p *parser) finishAction(a *Action) {
	a.Using.Text = strings.ToLower(a.Using.Text)
	// The runner gives these conditions no implied success(), as it does a step's.
	for _, hook := range []*Template{a.PreIf, a.PostIf} {
		if hook != nil && hook.Text != nil && !hook.ChecksStatus() {
			text, errs := p.parseTextCached("${{ always() && (" + hook.Text.FormatExpression() + ") }}")
			hook.Text = text
			if errs != nil {
				p.errorf(errs[0].Code, hook.Pos, "%s", errs[0].Message)
			}
		}
	}
	if a.Using.Text != "composite" {
		for i := range a.Outputs {
			a.Outputs[i].Value = nil
		}
	}
}
