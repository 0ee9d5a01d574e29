package envfile

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/envvar"
)

var parseCases = []struct {
	text      string
	crlf      bool
	expected  []envvar.Var
	errorLine int
}{
	{text: "A=b=c\n\nB=1<<4\nC= x \nD=", expected: []envvar.Var{{Name: "A", Value: "b=c"}, {Name: "B", Value: "1<<4"}, {Name: "C", Value: " x "}, {Name: "D", Value: ""}}},
	{text: "A<<x==\none=1\n\n x==\nx==", expected: []envvar.Var{{Name: "A", Value: "one=1\n\n x=="}}},
	{text: "A<<E\nE\nB<<E\n\nE\nC<<<\n\n\n<\n", expected: []envvar.Var{{Name: "A", Value: ""}, {Name: "B", Value: ""}, {Name: "C", Value: "\n"}}},
	{text: "A=1\r\nB<<E\r\nx\r\ny\r\nE\r\n", expected: []envvar.Var{{Name: "A", Value: "1\r"}, {Name: "B", Value: "x\r\ny\r"}}},
	{text: "A=1\r\nB<<E\r\nx\r\ny\r\nE\r\n", crlf: true, expected: []envvar.Var{{Name: "A", Value: "1"}, {Name: "B", Value: "x\r\ny"}}},
	{text: "A=1\nsecret\nB=2\n", expected: []envvar.Var{{Name: "A", Value: "1"}}, errorLine: 2},
	{text: "\nA<<E\nsecretE\n", errorLine: 2},
	{text: "A<<E", errorLine: 1},
	{text: "<<secret\nsecret\n", errorLine: 1},
	{text: "A<<\n\n", errorLine: 1},
	{text: " \n", errorLine: 1},
}

func TestParsePairs(t *testing.T) {
	for _, tc := range parseCases {
		actual, err := parsePairs(tc.text, tc.crlf)
		line := 0
		if expectedError, ok := errors.AsType[*SyntaxError](err); ok && !strings.Contains(err.Error(), "secret") {
			line = expectedError.Line
		}
		if diff := cmp.Diff(tc.expected, actual); diff != "" || line != tc.errorLine {
			t.Errorf("%q: error %v, expected line %d\n%s", tc.text, err, tc.errorLine, diff)
		}
	}
}

// FuzzParsePairs checks that each parsed value round-trips through a block.
func FuzzParsePairs(f *testing.F) {
	for _, tc := range parseCases {
		f.Add(tc.text, tc.crlf)
	}
	f.Fuzz(func(t *testing.T, text string, crlf bool) {
		pairs, _ := parsePairs(text, crlf)
		delimiter := strings.Repeat("E", len(text)+1)
		for _, p := range pairs {
			again, err := parsePairs("A<<"+delimiter+"\n"+p.Value+"\n"+delimiter, false)
			if err != nil || len(again) != 1 || again[0].Value != p.Value || strings.ContainsAny(p.Name, "=\n") {
				t.Fatalf("%q came back as %q, %v", p, again, err)
			}
		}
	})
}
