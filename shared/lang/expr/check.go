package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// AllowedNames lists the contexts, and the functions besides the built-in ones, that a field's expressions may use.
type AllowedNames struct {
	Contexts  []string
	Functions []Signature
}

// A Signature is a function's name and how many arguments it takes.
type Signature struct {
	Name     string
	Min, Max int
}

// All valid names, so that a message can distinguish a name that is unavailable in one field from a misspelling.
var (
	allContexts    = []string{"github", "inputs", "vars", "needs", "strategy", "matrix", "secrets", "steps", "job", "jobs", "runner", "env"}
	scopeFunctions = []string{"hashFiles", "success", "failure", "cancelled", "always"}
)

// Check returns each use of a name that v does not allow, and each call with
// the wrong number of arguments.
func (e *Expr) Check(v AllowedNames) []*Error {
	var errs []*Error
	Walk(e.root, func(n *Node) bool {
		var err *Error
		switch n.Op {
		case OpContext:
			err = v.checkContext(n.text)
		case OpCall:
			err = v.checkCall(n.text, len(n.Args))
		}
		if err != nil {
			err.Offset, err.Length = n.offset, len(n.text)
			errs = append(errs, err)
		}
		return true
	})
	return errs
}

func (v AllowedNames) checkContext(name string) *Error {
	switch {
	case containsFold(v.Contexts, name):
		return nil
	case containsFold(allContexts, name):
		return &Error{
			Code: codes.ContextNotAllowed, Message: fmt.Sprintf("the %s context is not available here", name),
			Help: "this field can use " + strings.Join(v.Contexts, ", "),
		}
	}
	return &Error{
		Code: codes.UnknownContext, Message: quoteTruncated(name) + " is not a context",
		Help: formatSuggestion(name, slices.Concat(v.Contexts, []string{"true", "false", "null"}), "a string needs single quotes"),
	}
}

func (v AllowedNames) checkCall(name string, args int) *Error {
	if s := cmp.Or(findSignature(name, builtins[:]), findSignature(name, v.Functions)); s != nil {
		return s.checkArgumentCount(args)
	}
	if containsFold(scopeFunctions, name) {
		return &Error{Code: codes.FunctionNotAllowed, Message: name + "() is not available here"}
	}
	var names []string
	for _, s := range slices.Concat(builtins[:], v.Functions) {
		names = append(names, s.Name)
	}
	return &Error{Code: codes.UnknownFunction, Message: quoteTruncated(name) + " is not a function", Help: formatSuggestion(name, names, "")}
}

func findSignature(name string, signatures []Signature) *Signature {
	if i := slices.IndexFunc(signatures, func(s Signature) bool { return strings.EqualFold(s.Name, name) }); i >= 0 {
		return &signatures[i]
	}
	return nil
}

func (s Signature) checkArgumentCount(args int) *Error {
	var expected string
	switch {
	case args < s.Min:
		expected = fmt.Sprint("at least ", s.Min)
	case args > s.Max:
		expected = fmt.Sprint("at most ", s.Max)
	case s.Name == "case" && args%2 == 0:
		expected = "an odd number"
	default:
		return nil
	}
	return &Error{Code: codes.ArgumentCount, Message: fmt.Sprintf("wrong number of arguments to %s(): expected %s, got %d", s.Name, expected, args)}
}

func formatSuggestion(word string, candidates []string, fallback string) string {
	if best, ok := diag.FindClosest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return fallback
}

func containsFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, name) })
}
