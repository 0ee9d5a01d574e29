package expr_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/expr"
)

func TestWalk_VisitsNodesWithTheirSpans(t *testing.T) {
	const source = "x ${{ !a.b['c'] }} ${{ (f() || 1 == g(a.*, 'x')) && (null) }}"
	text, errs := expr.ParseText(source)
	if errs != nil {
		t.Fatal(errs)
	}
	var actual []string
	for offset, e := range text.Exprs() {
		expr.Walk(e.Root(), func(n *expr.Node) bool {
			actual = append(actual, source[offset+n.Start:offset+n.End])
			return n.Op != expr.OpFilter
		})
	}
	expected := []string{
		"!a.b['c']", "a.b['c']", "a.b", "a", "b", "'c'",
		"(f() || 1 == g(a.*, 'x')) && (null)", "(f() || 1 == g(a.*, 'x'))", "f()", "1 == g(a.*, 'x')", "1", "g(a.*, 'x')", "a.*", "'x'", "(null)",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}
