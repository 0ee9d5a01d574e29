package upstream

import (
	"cmp"
	"fmt"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A token is a value of GitHub's expected JSON, whichever way it is written there.
type token struct {
	pos   diag.Pos // zero unless the case includes positions
	value any      // a scalar, an expression, []any or []pair
}

type pair struct{ key, value any }

func readToken(v any) token {
	object, ok := v.(map[string]any)
	if !ok {
		return token{value: v}
	}
	line, _ := object["line"].(float64)
	column, _ := object["col"].(float64)
	t, pairs := token{pos: diag.Pos{Line: int(line), Column: int(column)}}, []pair{}
	switch object["type"] {
	case 0.0, 5.0, 6.0, 7.0:
		t.value = cmp.Or(object["lit"], object["bool"], object["num"])
	case 1.0:
		t.value, _ = object["seq"].([]any)
	case 2.0:
		entries, _ := object["map"].([]any)
		for _, e := range entries {
			pairs = append(pairs, pair{e.(map[string]any)["Key"], e.(map[string]any)["Value"]})
		}
		t.value = pairs
	case 3.0:
		t.value = expression(object["expr"].(string))
	case 4.0: // ${{ insert }} is a nil key
	default:
		for key, value := range object {
			pairs = append(pairs, pair{key, value})
		}
		t.value = pairs
	}
	return t
}

// convertViewToken is readToken for a part of a view.
func convertViewToken(v any) token {
	switch v := v.(type) {
	case workflow.String:
		return token{v.Pos, v.Text}
	case *workflow.Template:
		if v != nil {
			return token{v.Pos, convertTemplate(v)}
		}
		return token{}
	}
	return token{value: v}
}

func convertTemplate(t *workflow.Template) any {
	switch {
	case t.Text != nil:
		if text, ok := t.Text.Literal(); ok {
			return text
		}
		return expression(t.Text.FormatExpression())
	case t.Bool != nil:
		return *t.Bool
	case t.Number == "NaN", t.Number == "Infinity", t.Number == "-Infinity":
		return t.Number
	case t.Number != "":
		return expr.ToNumber(expr.String(t.Number))
	case t.Items != nil:
		return toAnySlice(t.Items)
	case t.Entries != nil:
		pairs := make([]pair, len(t.Entries))
		for i, e := range t.Entries {
			pairs[i] = pair{e.Key, e.Value}
		}
		return pairs
	}
	return nil
}

// matchValue compares expected JSON with part of a view.
func matchValue(expectedJSON, actualView any) error {
	expected, actual := readToken(expectedJSON), convertViewToken(actualView)
	if expected.pos.Line != 0 && actual.pos.Line != 0 && expected.pos != actual.pos {
		return fmt.Errorf("expected position %v, got %v", expected.pos, actual.pos)
	}
	expectedPairs, isMapping := expected.value.([]pair)
	expectedItems, isList := expected.value.([]any)
	switch actual := actual.value.(type) {
	case omittedField:
		return nil
	case *workflow.Environment:
		if actual == nil { // an empty name is no environment
			if isMapping {
				return matchView(expectedPairs, view{"name": "", "url": omittedField{}})
			}
			return matchValue(expectedJSON, "")
		}
		if isMapping {
			return matchView(expectedPairs, view{"name": actual.Name, "url": actual.URL, "deployment": actual.Deployment})
		}
		return matchValue(expectedJSON, actual.Name)
	case *workflow.Permissions:
		return matchPermissions(expectedPairs, actual)
	case view:
		if isMapping || expected.value == nil { // a secret may be declared with no settings
			return matchView(expectedPairs, actual)
		}
	case []pair:
		if isMapping {
			return matchLists(flattenPairs(expectedPairs), flattenPairs(actual))
		}
	case []any:
		if isList {
			return matchLists(expectedItems, actual)
		}
	default:
		if actual == expected.value {
			return nil
		}
	}
	return fmt.Errorf("expected %#v, got %#v", expected.value, actual.value)
}

func flattenPairs(pairs []pair) (flat []any) {
	for _, p := range pairs {
		flat = append(flat, p.key, p.value)
	}
	return flat
}

func matchLists(expected, actual []any) error {
	if len(expected) != len(actual) {
		return fmt.Errorf("expected %d values, got %d", len(expected), len(actual))
	}
	for i := range expected {
		if err := matchValue(expected[i], actual[i]); err != nil {
			return fmt.Errorf("%d: %w", i, err)
		}
	}
	return nil
}

func matchView(expected []pair, actual view) error {
	for _, p := range expected {
		key := readToken(p.key).value.(string)
		if err := matchValue(p.value, actual[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// matchPermissions compares the scopes that GitHub had when the cases were
// written. A scope that a case does not list is "none".
func matchPermissions(expected []pair, actual *workflow.Permissions) error {
	levels := map[any]any{}
	for _, p := range expected {
		levels[p.key] = p.value
	}
	for _, scope := range []string{
		"actions", "checks", "contents", "deployments", "discussions", "id-token", "issues",
		"packages", "pages", "pull-requests", "repository-projects", "security-events", "statuses",
	} {
		levels[scope] = cmp.Or(levels[scope], any("none"))
	}
	for scope, level := range levels {
		if actual == nil || actual.GetLevel(scope.(string)) != level {
			return fmt.Errorf("expected %s: %s, got %+v", scope, level, actual)
		}
	}
	return nil
}
