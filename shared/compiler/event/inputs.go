package event

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/githubcontext"
	"github.com/gha-project/gha/shared/model/stream"
)

// listUnknownInputs returns every input that a workflow can be given, with no value yet.
func listUnknownInputs(w *workflow.Workflow) stream.Pairs {
	inputs := expr.NewObject()
	for _, t := range w.On {
		for _, input := range t.Inputs {
			inputs.Set(input.Name, expr.Anything)
		}
	}
	if inputs.Len() == 0 {
		return nil
	}
	return stream.NewPairs(inputs)
}

// getPayloadInputs returns the inputs in a dispatch's payload.
func (m *matcher) getPayloadInputs() *expr.Object {
	if m.event.Name != "workflow_dispatch" {
		return nil
	}
	inputs, _ := m.event.ParsePayload().Get("inputs").(*expr.Object)
	return inputs
}

// bindInputs gives a triggered workflow its inputs: from the options, else the payload, else their defaults.
func (m *matcher) bindInputs(w *stream.Workflow, facts *stream.Facts) {
	given := m.getPayloadInputs().Clone()
	for name, value := range m.opts.Inputs {
		given.SetString(name, value)
	}
	for _, input := range w.Definition.FindTrigger(m.event.Name).Inputs {
		m.declaredInputs = append(m.declaredInputs, input.Name)
		value, d := m.resolveInput(input, given.Get(input.Name), m.newDefaultScope(w, facts))
		if d != nil {
			m.stream.AddDiagnostics(w, d)
			continue
		}
		w.Inputs = append(w.Inputs, stream.Pair{Key: input.Name, Value: stream.JSONValue{Value: value}})
	}
}

// newDefaultScope returns the scope of a workflow_call input's default.
func (m *matcher) newDefaultScope(w *stream.Workflow, facts *stream.Facts) *expr.Scope {
	return &expr.Scope{Context: func(name string) expr.Value {
		switch name {
		case "github":
			return githubcontext.BuildContext(m.event, w, nil)
		case "inputs":
			return w.Inputs.ToObject()
		}
		variables := expr.NewObject()
		for _, name := range listSortedKeys(facts.Variables) {
			variables.SetString(name, facts.Variables[name])
		}
		return variables
	}}
}

func (m *matcher) resolveInput(input *workflow.Input, given expr.Value, scope *expr.Scope) (expr.Value, *diag.Diagnostic) {
	// A dispatch form sends a field that was left blank as "".
	if given == expr.String("") && m.event.Name == "workflow_dispatch" && (input.Required || input.Type != "" && input.Type != "string") {
		given = nil
	}
	if given != nil {
		value, expected := convertInput(input, given, m.event.Name)
		if expected != "" {
			return nil, diag.New(codes.InvalidInput, input.Pos, "input %q must be %s, not %s", input.Name, expected, formatValue(given)).
				Suggest(expr.ToString(given), input.Options)
		}
		return value, nil
	}
	defaultValue, err := input.Default.Eval(scope)
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return nil, d
	}
	switch {
	case input.Required && m.opts.Lenient && (defaultValue == nil || m.event.Name == "workflow_call"): // a caller must give it, default or not
		return expr.Anything, nil
	case defaultValue != nil:
		// GitHub does not validate a default against its type, so an invalid one is used unchanged.
		if value, expected := convertInput(input, defaultValue, m.event.Name); expected == "" {
			return value, nil
		} else if input.Type != "boolean" {
			return expr.String(expr.ToString(defaultValue)), nil
		}
	case input.Required:
		d := diag.New(codes.MissingInput, input.Pos, "input %q is required and has no default", input.Name)
		if m.opts.Build != nil && m.event.Name == "workflow_dispatch" {
			return nil, d.WithHelp("start the build with %s%s=VALUE in its environment", buildenv.InputPrefix, buildenv.NormalizeInputName(input.Name))
		}
		return nil, d.WithHelp("pass --input %s=VALUE", input.Name)
	}
	switch {
	case input.Type == "boolean":
		return expr.Bool(false), nil
	case input.Type == "number" && m.event.Name == "workflow_call":
		return expr.Number(0), nil
	}
	return expr.String(""), nil
}

// convertInput converts v to the input's type. If v is invalid, expected describes the valid values.
func convertInput(input *workflow.Input, v expr.Value, eventName string) (_ expr.Value, expected string) {
	if !expr.IsScalar(v) {
		return nil, "a single value"
	}
	s := expr.ToString(v)
	switch input.Type {
	case "boolean":
		if !strings.EqualFold(s, "true") && !strings.EqualFold(s, "false") {
			return nil, "true or false"
		}
		return expr.Bool(strings.EqualFold(s, "true")), ""
	case "number":
		n := expr.ToNumber(expr.String(s))
		if strings.TrimSpace(s) == "" || math.IsNaN(n) || math.IsInf(n, 0) {
			return nil, "a number"
		}
		if eventName == "workflow_call" { // a dispatch passes a number as the string that was typed
			return expr.Number(n), ""
		}
	case "choice":
		if !slices.Contains(input.Options, s) {
			return nil, diag.JoinAlternatives(input.Options)
		}
	}
	return expr.String(s), ""
}

func formatValue(v expr.Value) string {
	if expr.IsScalar(v) {
		return fmt.Sprintf("%.80q", expr.ToString(v))
	}
	return expr.DescribeKind(v)
}

// filterUndeclared returns the names that are not among declared in any letter case.
func filterUndeclared(names, declared []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return containsFold(declared, name) })
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// warnOfUnusedInputs reports an input in an event file that no workflow declares.
// It is not an error, because the file may have been made for another workflow.
func (m *matcher) warnOfUnusedInputs() {
	first := slices.IndexFunc(m.workflows, isTriggered)
	if first < 0 || m.event.Origin == stream.OriginLocal || m.event.Origin == stream.OriginBuild {
		return
	}
	if names := filterUndeclared(m.getPayloadInputs().Keys(), m.declaredInputs); len(names) > 0 {
		w := m.workflows[first]
		m.stream.AddDiagnostics(w, diag.New(codes.UnknownInput, w.Definition.FindTrigger(m.event.Name).Pos,
			"the event has an input %.80q, which is not declared", names[0]).WithClass(diag.Advice).WithSeverity(diag.Warning).Suggest(names[0], m.declaredInputs))
	}
}

// mergeBuildInputs adds the inputs in a dispatched build's variables to those of the flags, which take precedence.
func (m *matcher) mergeBuildInputs() error {
	b := m.opts.Build
	if b == nil || m.event.Name != "workflow_dispatch" {
		return nil
	}
	inputs, variables := map[string]string{}, []string{}
	for _, t := range m.listTriggers() {
		for _, input := range t.Inputs {
			key := buildenv.NormalizeInputName(input.Name)
			variables = append(variables, buildenv.InputPrefix+key)
			if value, ok := b.Inputs[key]; ok && !containsFold(listSortedKeys(m.opts.Inputs), input.Name) {
				inputs[input.Name] = value
			}
		}
	}
	for _, key := range listSortedKeys(b.Inputs) {
		if name := buildenv.InputPrefix + key; len(m.listTriggers()) > 0 && !slices.Contains(variables, name) {
			return fmt.Errorf("the build sets %s, and no workflow has such an input%s", name, diag.FormatSuggestion(name, variables))
		}
	}
	maps.Copy(inputs, m.opts.Inputs)
	m.opts.Inputs = inputs
	return nil
}
