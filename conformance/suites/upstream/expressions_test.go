package upstream

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/lang/expr"
)

func TestExpr_MatchesGitHubCases(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(harness.RequireFixtureSet(t, "github/expressions"), "*.json"))
	count := 0
	for _, file := range files {
		// Contexts need their members in order, which encoding/json would lose.
		for group, cases := range parseJSON(t, harness.ReadFile(t, file)).All() {
			for i, c := range cases.(*expr.Array).Items {
				count++
				t.Run(fmt.Sprintf("%s:%s:%d", strings.TrimSuffix(filepath.Base(file), ".json"), group, i+1), func(t *testing.T) {
					reportMismatch(t, checkExpression(c.(*expr.Object)))
				})
			}
		}
	}
	assertMinimumCount(t, count, 1020)
}

func parseJSON(t *testing.T, text string) *expr.Object {
	t.Helper()
	v, err := expr.ParseJSON(strings.TrimPrefix(text, "\ufeff"))
	harness.RequireNoError(t, err)
	return v.(*expr.Object)
}

// evaluateExpression parses, checks and evaluates source. If there are static errors, err is the first of them.
func evaluateExpression(source string, contexts *expr.Object) (v expr.Value, staticErrors []*expr.Error, err error) {
	e, err := expr.Parse(source)
	if staticError, ok := errors.AsType[*expr.Error](err); ok {
		return nil, []*expr.Error{staticError}, err
	}
	if staticErrors = e.Check(expr.AllowedNames{Contexts: contexts.Keys()}); staticErrors != nil {
		return nil, staticErrors, staticErrors[0]
	}
	v, err = e.Eval(&expr.Scope{
		Context:  func(name string) expr.Value { return contexts.Get(name) },
		MaxBytes: 1 << 19, // the cases assume 1 MiB of UTF-16, a default that the runner raises
	})
	return v, nil, err
}

func checkExpression(c *expr.Object) *mismatch {
	source := expr.ToString(c.Get("expr"))
	contexts, _ := c.Get("contexts").(*expr.Object)
	actual, staticErrors, err := evaluateExpression(source, contexts)
	hasStaticErrors := staticErrors != nil
	switch stage := expr.ToString(c.Get("err", "kind")); {
	case (err != nil) != (stage != ""), err != nil && hasStaticErrors == (stage == "evaluation"):
		return newMismatch("acceptance", "%s: expected error %s, got %v", source, expr.ToJSON(c.Get("err")), err)
	case hasStaticErrors:
		return checkErrorPositions(source, staticErrors, expr.ToString(c.Get("err", "value")))
	}
	// Comparing JSON also compares types, except for numbers that JSON cannot represent.
	if expected := c.Get("result", "value"); err == nil && (expr.ToJSON(actual) != expr.ToJSON(expected) || expr.IsScalar(expected) && actual != expected) {
		return newMismatch("value", "%s: expected %s, got %s", source, expr.ToJSON(expected), expr.ToJSON(actual))
	}
	return nil
}

// checkErrorPositions requires one of our errors to be at the position of GitHub's single error.
func checkErrorPositions(source string, staticErrors []*expr.Error, message string) *mismatch {
	_, expected, hasPosition := strings.Cut(message, "Located at position ")
	// We check names after parsing, and GitHub checks them while parsing.
	if !hasPosition || staticErrors[0].Code.ID == "expression-syntax" && strings.HasPrefix(message, "Unrecognized named-value") {
		return nil
	}
	for _, staticError := range staticErrors {
		actual := fmt.Sprintf("%d within expression: %s", utf8.RuneCountInString(source[:staticError.Offset])+1, source)
		if strings.HasPrefix(actual, expected) {
			return nil
		}
	}
	return newMismatch("position", "expected %s, got %+v", message, *staticErrors[0])
}
