package workflow

import (
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// CheckCall validates a call against the inputs and secrets that callee declares.
// The diagnostics have positions in the caller's file, and are not located.
func CheckCall(call *Call, callee *Workflow) diag.List {
	trigger := callee.FindTrigger("workflow_call")
	if trigger == nil {
		return diag.List{diag.New(codes.NotCallable, call.Uses.Pos, "%s cannot be called", call.Uses.Text).
			WithHelp("add workflow_call to its `on`")}
	}
	var r collector
	r.checkBindings(call, inputBinding, call.With, trigger.Inputs)
	if !call.InheritSecrets {
		r.checkBindings(call, secretBinding, call.Secrets, trigger.Secrets)
	}
	return r.diagnostics.Sorted()
}

// CheckCacheMode is [CheckPermissions] for `cache-mode`. Neither read nor write-only includes the other.
func CheckCacheMode(caller *Job, allowed string, callee *Workflow) (diagnostics diag.List) {
	check := func(subject, requested string) {
		if allowed != "" && allowed != "write" && requested != "" && requested != "none" && requested != allowed {
			diagnostics = append(diagnostics, diag.New(codes.CacheModeExceeded, caller.Pos,
				"%s asks for cache-mode: %s, but is only allowed %s", subject, requested, allowed).
				WithHelp("raise the cache-mode of %q", caller.ID))
		}
	}
	check(caller.Call.Uses.Text, callee.CacheMode)
	for _, job := range callee.Jobs {
		if job.CacheMode != "" {
			check(fmt.Sprintf("the job %q of %s", job.ID, caller.Call.Uses.Text), job.CacheMode)
		}
	}
	return diagnostics
}

// A bindingKind has what differs between the diagnostics for inputs and for secrets.
type bindingKind struct {
	noun                     string
	unknownCode, missingCode *diag.Code
}

var (
	inputBinding  = bindingKind{"input", &codes.UnknownInput, &codes.MissingInput}
	secretBinding = bindingKind{"secret", &codes.UnknownSecret, &codes.MissingSecret}
)

// checkBindings compares the inputs, or the secrets, that a call passes with those that are declared.
func (r *collector) checkBindings(c *Call, kind bindingKind, given []Binding, declared []*Input) {
	defer recoverErrorLimit()
	names, byName := make([]string, len(declared)), make(map[string]*Input, len(declared))
	for i, input := range declared {
		names[i], byName[strings.ToLower(input.Name)] = input.Name, input
	}
	provided := make(map[string]bool, len(given))
	for _, b := range given {
		input := byName[strings.ToLower(b.Name)]
		if input == nil {
			// A misspelled name is one error, not also a missing input.
			provided[r.errorf(*kind.unknownCode, b.Value.Pos, "%s has no %s %.60q", c.Uses.Text, kind.noun, b.Name).suggestClosest(b.Name, names)] = true
			continue
		}
		provided[input.Name] = true
		if !input.acceptsValue(b.Value) {
			r.errorf(codes.WrongType, b.Value.Pos, "the input %.60q needs a %s", b.Name, input.Type)
		}
	}
	for _, input := range declared {
		if input.Required && !provided[input.Name] {
			r.errorf(*kind.missingCode, c.Uses.Pos, "%s requires the %s %.60q", c.Uses.Text, kind.noun, input.Name)
		}
		if !input.acceptsValue(input.Default) {
			r.errorf(codes.WrongType, c.Uses.Pos, "in %s, the default of the input %.60q is not a %s", c.Uses.Text, input.Name, input.Type)
		}
	}
}

// acceptsValue reports whether a value fits the input's type, as far as can be told before it is evaluated.
func (in *Input) acceptsValue(value *Template) bool {
	switch {
	case value == nil || !value.IsLiteral():
		return true
	case in.Type == "boolean":
		return value.Bool != nil
	case in.Type == "number":
		return value.Number != ""
	}
	return true
}
