package joblog

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCompileExpression_FollowsDotNet(t *testing.T) {
	for _, test := range []struct {
		source, line string
		expected     []string
	}{
		{`(?<name>a)(b)\1`, "abb", []string{"abb", "b", "a"}},
		{`\A(?'name'\p{L})(?=\w)`, "éa", []string{"é", "é"}},
		{`(?!x)\w+`, "éa", []string{"a"}},
		{`a([^]+)`, "a]b", []string{"a]b", "]b"}},
		{`(?<=a)\_\:`, "a_:", []string{"_:"}},
	} {
		compiled, err := compileExpression(test.source)
		if err != nil {
			t.Fatalf("%s: %v", test.source, err)
		}
		actual, err := compiled.find(test.line)
		if diff := cmp.Diff(test.expected, actual); err != nil || diff != "" {
			t.Errorf("%s: %v (-expected +actual):\n%s", test.source, err, diff)
		}
	}
}
