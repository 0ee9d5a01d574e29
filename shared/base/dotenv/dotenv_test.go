package dotenv_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/dotenv"
)

func TestParse_ReadsValues(t *testing.T) {
	for text, expected := range map[string]string{
		"A=b":                       "b",
		"# note\n\n export A = b  ": "b",
		"A=b # note":                "b",
		"A=b\t# note":               "b",
		"A=b#c=d":                   "b#c=d",
		"A=$HOME${X}":               "$HOME${X}",
		"A=":                        "",
		"A=old\rA=new\r\n":          "new",
		`A='b\n "c" # d' # note`:    `b\n "c" # d`,
		`A="b\n\"c\"\\ \$ \x"`:      "b\n\"c\"\\ $ \\x",
		"A=\"two\r\nlines\"\r\n":    "two\nlines",
	} {
		actual, err := dotenv.Parse(text)
		if diff := cmp.Diff(map[string]string{"A": expected}, actual); diff != "" {
			t.Errorf("%q: error %v: %s", text, err, diff)
		}
	}
}

func TestParse_ReportsLineWithoutContent(t *testing.T) {
	for text, expected := range map[string]string{
		"\n\nA=b\nhunter2\nB=c\n": "line 4: expected NAME=VALUE",
		"A=b\nhunter2\u00a0\n":    "line 2: expected NAME=VALUE",
		"A='b\nc'\nB=\"hunter2":   "line 3: the quote is not closed",
		"A='hunter'2":             "line 1: text follows the closing quote",
		"my-input_1=a\n1st=b":     "line 2: expected NAME=VALUE",
	} {
		if _, err := dotenv.Parse(text); err == nil || err.Error() != expected {
			t.Errorf("%q: expected %q, got %v", text, expected, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("A='b'\r\n# c\nexport D=\"e\\\\\"")
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = dotenv.Parse(text)
		if actual, err := dotenv.Parse(`A="` + quote.Replace(text) + `"`); err != nil || actual["A"] != text {
			t.Errorf("expected the quoted value %q, got %q (error %v)", text, actual, err)
		}
	})
}
