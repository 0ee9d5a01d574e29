package expr_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/expr/exprtest"
)

func parseTestContexts(t testing.TB) *expr.Object {
	v, err := expr.ParseJSON(exprtest.Contexts)
	if err != nil {
		t.Fatal(err)
	}
	return v.(*expr.Object)
}

func newScope(contexts *expr.Object) *expr.Scope {
	return &expr.Scope{Context: func(name string) expr.Value { return contexts.Get(name) }}
}

// readCases returns the lines of a file in testdata, each split at its arrow.
func readCases(t testing.TB, name string) (all [][2]string) {
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		if line != "\n" && line[0] != '#' {
			source, expected, _ := strings.Cut(line, " => ")
			all = append(all, [2]string{source, strings.TrimSpace(expected)})
		}
	}
	return all
}

func formatValue(v expr.Value) string {
	if expr.IsKnown(v) {
		return strings.Join(strings.Fields(expr.ToJSON(v)), " ")
	}
	options, listed := expr.ListTruthyValues(v)
	text := "unknown"
	if listed {
		text += " " + formatValue(&expr.Array{Items: options})
	}
	if !expr.MayBe(v, false) {
		text += ", truthy"
	}
	return text
}

func formatOutcome(source string, scope *expr.Scope) string {
	text, errs := expr.ParseText(source)
	errs = append(errs, text.Check(expr.AllowedNames{Contexts: []string{"github", "needs", "matrix", "secrets", "steps"}})...)
	if errs != nil {
		return fmt.Sprintf("%s at %q", errs[0].Code.ID, source[errs[0].Offset:][:errs[0].Length])
	}
	v, err := text.Eval(scope)
	if err != nil {
		return "error: " + err.Error()
	}
	return formatValue(v)
}

func TestCases(t *testing.T) {
	scope := newScope(parseTestContexts(t).Set("steps", expr.Anything))
	for _, c := range readCases(t, "cases.txt") {
		if actual := formatOutcome(c[0], scope); actual != c[1] {
			t.Errorf("%s\ngot      %s\nexpected %s", c[0], actual, c[1])
		}
	}
}

func TestParseJSON(t *testing.T) {
	for _, c := range readCases(t, "json.txt") {
		v, err := expr.ParseJSON(c[0])
		actual := formatValue(v)
		if err != nil {
			actual = err.Error()
		}
		if actual != c[1] {
			t.Errorf("%s\ngot      %s\nexpected %s", c[0], actual, c[1])
		}
	}
}

func TestLimits(t *testing.T) {
	nest := func(open, inner, end string, n int) string {
		return "${{ " + strings.Repeat(open, n) + inner + strings.Repeat(end, n) + " }}"
	}
	for _, c := range [][2]string{
		{nest("!", "1", "", expr.MaxDepth-1), "false"},
		{nest("!", "1", "", expr.MaxDepth), `expression-too-deep at "!"`},
		{nest("(", "1", ")", 10_000), "1"},
		{nest("0 || ", "1", "", 4000), "1"},
		{nest("0 || ", "1", "", 5000), `expression-too-long at ""`},
		{nest("format('{0}{0}{0}{0}', ", "'a'", ")", 30), "error: the expression builds more than 10 MiB of text"},
		{nest("toJSON(", "'a'", ")", 40), "error: the expression builds more than 10 MiB of text"},
		{"${{ fromJSON('" + strings.Repeat("[", 10_000) + "') }}", "error: fromJSON: invalid JSON at offset 101: expected at most 100 levels"},
	} {
		if actual := formatOutcome(c[0], newScope(nil)); actual != c[1] {
			t.Errorf("%.40s: got %.80s, expected %s", c[0], actual, c[1])
		}
	}
}

func TestTextQueries(t *testing.T) {
	text, _ := expr.ParseText("{'${{ false && NEEDS.a.b }}${{ Always() || needs['c'] || needs[github.d] }}")
	actual := []any{
		text.Mentions("needs"), text.Mentions("a"), text.Calls("always"), text.Calls("needs"),
		text.ListProperties("needs"), text.IsExpr(), text.HasLiteralText(), text.FormatExpression(),
	}
	expected := []any{
		true, false, true, false,
		[]string{"a", "c"}, false, true, "format('{{''{0}{1}', false && NEEDS.a.b, Always() || needs['c'] || needs[github.d])",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// Objects index their members only once they are large, which must not show.
func TestObjectsOfAnySize(t *testing.T) {
	for _, size := range []int{3, 200} {
		folded, exact := expr.NewObject(), expr.NewExactObject()
		for i := range size {
			folded.SetString(fmt.Sprint("é", i), "old")
			exact.SetString(fmt.Sprint("é", i), "old")
		}
		before := folded.Clone()
		folded.SetString("É1", "new").Set("lazy", expr.Lazy(func() expr.Value { return expr.Number(1) }))
		exact.SetString("É1", "new")
		actual := []any{folded.Len(), folded.Keys()[1], folded.Get("é1"), folded.Get("LAZY"), before.Get("é1"), before.Get("lazy"), exact.Get("é1")}
		expected := []any{size + 1, "é1", expr.String("new"), expr.Number(1), expr.String("old"), nil, expr.String("old")}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("size %d (-expected +actual):\n%s", size, diff)
		}
	}
}

func FuzzParseText(f *testing.F) {
	for _, c := range readCases(f, "cases.txt") {
		f.Add(c[0])
	}
	scope := newScope(parseTestContexts(f).Set("steps", expr.Anything))
	f.Fuzz(func(t *testing.T, source string) {
		actual := formatOutcome(source, scope) // it panics on an error outside the text
		text, errs := expr.ParseText(source)
		if errs != nil || text.IsExpr() || !strings.HasPrefix(actual, `"`) {
			return
		}
		// The call of format() that GitHub would make means the same, unless it is a level too deep.
		if again := formatOutcome("${{ "+text.FormatExpression()+" }}", scope); again != actual && !strings.HasPrefix(again, "expression-too-") {
			t.Errorf("the text gives %s, but its expression %s", actual, again)
		}
	})
}

func FuzzParseJSON(f *testing.F) {
	for _, c := range readCases(f, "json.txt") {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := expr.ParseJSON(text)
		if err != nil {
			if json.Valid([]byte(text)) && !strings.Contains(err.Error(), "levels") {
				t.Errorf("valid JSON is refused: %v", err)
			}
			return
		}
		// Fifteen digits can round the largest numbers up to Infinity, so compare from the second writing on.
		for round, last := 0, ""; round < 3; round++ {
			written := expr.ToJSON(v)
			if v, err = expr.ParseJSON(written); err != nil || round == 2 && written != last {
				t.Fatalf("%s does not read back: %v", written, err)
			}
			last = written
		}
	})
}
