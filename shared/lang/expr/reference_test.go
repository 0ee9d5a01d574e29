package expr_test

import (
	"testing"

	"github.com/gha-project/gha/shared/lang/expr"
)

func TestScope_ResolvedReplacesOnlyLiteralReferences(t *testing.T) {
	scope := &expr.Scope{
		Context: func(string) expr.Value {
			return expr.NewObject().Set("a", expr.NewObject().SetString("b", "context")).SetString("a.b", "dotted").SetString("key", "b")
		},
		Resolved: func(path string) (expr.Value, bool) { return expr.String("resolved"), path == "github.a.b" },
	}
	for source, expected := range map[string]expr.String{
		"github.a.b": "resolved", "GitHub['A'].B": "resolved", "github['a.b']": "dotted", "github.a[github.key]": "context", "env.a.b": "context",
	} {
		parsed, err := expr.Parse(source)
		if err != nil {
			t.Fatal(err)
		}
		if actual, err := parsed.Eval(scope); actual != expected || err != nil {
			t.Errorf("%s: expected %q, got %q and error %v", source, expected, actual, err)
		}
	}
}
