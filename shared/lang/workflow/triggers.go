package workflow

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/filter"
)

const maxDispatchInputs = 25

func (p *parser) decodeTriggers(t *Template, r *rule) (list []*Trigger) {
	for _, event := range t.asLiterals() {
		if !slices.ContainsFunc(list, func(t *Trigger) bool { return t.Event == event.Text }) {
			list = append(list, &Trigger{Pos: event.Pos, Event: event.Text})
		}
	}
	for event, settings := range t.literalEntries() {
		trigger, k := &Trigger{Pos: event.Pos, Event: event.Text}, r.findKey(event.Text)
		list = append(list, trigger)
		if settings == nil {
			continue
		}
		if k.field != nil {
			p.decodeField(k.field(trigger), settings, k.rule)
			continue
		}
		p.decodeMapping(trigger, settings, k.rule)
		p.checkFilters(trigger, settings, k.rule)
		p.checkDeclarations(trigger)
	}
	if len(t.Items) == 0 && list == nil && !p.incomplete[t] {
		p.errorf(codes.EmptyValue, t.Pos, "on lists no event")
	}
	return list
}

func (p *parser) checkFilters(t *Trigger, settings *Template, r *rule) {
	for name := range settings.literalEntries() {
		if r.findKey(name.Text).field == nil {
			p.warnf(codes.IgnoredFilter, name.Pos, "%s has no effect on %s", name.Text, t.Event)
		}
	}
	check := func(name string, only, ignore []String) {
		if len(only) > 0 && len(ignore) > 0 {
			p.warnf(codes.ConflictingFilters, ignore[0].Pos, "%s cannot run with both %s and %[2]s-ignore", t.Event, name).
				setHelp("list these under %s, each with a leading !", name)
		}
	}
	check("branches", t.Branches, t.BranchesIgnore)
	check("tags", t.Tags, t.TagsIgnore)
	check("paths", t.Paths, t.PathsIgnore)
}

// ParseTopLevel is [Parse] for a workflow that events start. GitHub's parser accepts
// a filter together with its -ignore counterpart, but no run of such a workflow starts.
func ParseTopLevel(file diag.File) (*Workflow, diag.List) {
	w, diagnostics := Parse(file)
	for _, d := range diagnostics {
		if d.HasCode(codes.ConflictingFilters) {
			w, d.Severity, d.Class = nil, diag.Error, diag.Invalid
		}
	}
	return w, diagnostics
}

func (p *parser) checkPatterns(t *Template) {
	for _, pattern := range t.asLiterals() {
		if _, err := filter.Compile(pattern.Text); err != nil {
			p.errorf(codes.InvalidPattern, pattern.Pos, "%.60q is not a valid pattern: %v", pattern.Text, err).
				setHelp(`a backslash makes the next character stand for itself`)
		}
	}
}

func (p *parser) checkDeclarations(t *Trigger) {
	if t.Event == "workflow_dispatch" && len(t.Inputs) > maxDispatchInputs {
		p.errorf(codes.TooManyInputs, t.Inputs[maxDispatchInputs].Pos, "workflow_dispatch has more than %d inputs", maxDispatchInputs)
	}
	for _, secret := range t.Secrets {
		if strings.EqualFold(secret.Name, "GITHUB_TOKEN") {
			p.errorf(codes.ReservedName, secret.Pos, "the secret name %s is reserved", secret.Name).
				setHelp("a called workflow has secrets.GITHUB_TOKEN without declaring it")
		}
	}
	for _, input := range t.Inputs {
		if !slices.Contains(strings.Fields(dispatchInputTypes), input.Type) {
			input.Type = ""
		}
		choice, hasDefault := input.Default.asLiteral()
		switch {
		case t.Event == "workflow_call" && !input.acceptsValue(input.Default):
			// GitHub notices only when the workflow is called: see CheckCall.
			p.warnf(codes.WrongType, input.Default.Pos, "the default of %.60q is not a %s, so the workflow cannot be called", input.Name, input.Type)
		case input.Type != "choice" || p.errorCount > 0:
		case input.Options == nil:
			p.warnf(codes.MissingKey, input.Pos, "the choice %.60q has no options", input.Name)
		case hasDefault && choice.Text != "" && !slices.Contains(input.Options, choice.Text):
			p.warnf(codes.InvalidValue, choice.Pos, "the default of %.60q is not one of its options", input.Name)
		}
	}
}
