package diag_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/diag"
)

func newDiagnostic(line, column int, message string) *diag.Diagnostic {
	return diag.New(diag.Code{ID: "code", Class: diag.Invalid}, diag.Pos{Line: line, Column: column}, "%s", message)
}

func TestRender(t *testing.T) {
	wide := newDiagnostic(1, 4, "m")
	wide.Width = 99
	long := strings.Repeat("é", 500) + " word " + strings.Repeat("z", 500)
	for name, c := range map[string]struct {
		text     string
		d        *diag.Diagnostic
		expected string
	}{
		"word": {"a:\r\n  needs: [biuld, b]\r\n", newDiagnostic(2, 11, "m").Suggest("biuld", []string{"build"}),
			"f:2:11: error[code]: m\n  2 |   needs: [biuld, b]\n    |           ^^^^^\n  help: did you mean \"build\"?\n"},
		"key":         {"é: 1", newDiagnostic(1, 1, "m").WithSeverity(diag.Warning), "f:1:1: warning[code]: m\n  1 | é: 1\n    | ^\n"},
		"width":       {"a: b c", wide, "f:1:4: error[code]: m\n  1 | a: b c\n    |    ^^^\n"},
		"end of line": {"a:", newDiagnostic(1, 3, "m"), "f:1:3: error[code]: m\n  1 | a:\n    |   ^\n"},
		"related": {"a: 1\nb: 2", newDiagnostic(2, 1, "m").WithRelated(diag.Pos{Line: 1, Column: 4}, "first\x1b"),
			"f:2:1: error[code]: m\n  2 | b: 2\n    | ^\n  f:1:4: first\ufffd\n  1 | a: 1\n    |    ^\n"},
		"whole file":   {"a", newDiagnostic(0, 0, "m"), "f: error[code]: m\n"},
		"past the end": {"a", newDiagnostic(9, 1, "m"), "f:9:1: error[code]: m\n"},
		"controls":     {"\t\x1b[2J\u202e", newDiagnostic(1, 2, "a\n::b\x07"), "f:1:2: error[code]: a ::b\ufffd\n  1 |  \ufffd[2J\ufffd\n    |  ^^^^^\n"},
		"long line": {long, newDiagnostic(1, 502, "m"), "f:1:502: error[code]: m\n  1 | " + strings.Repeat("é", 78) + " word " + strings.Repeat("z", 76) +
			"\n    | " + strings.Repeat(" ", 79) + "^^^^\n"},
	} {
		diag.File{Path: "f", Text: c.text}.Locate(c.d)
		if diff := cmp.Diff(c.expected, c.d.Render(false)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
		if !strings.Contains(c.d.Render(true), "[code]\x1b[0m") {
			t.Errorf("%s has no colour", name)
		}
	}
}

func TestLocateKeepsAnotherFile(t *testing.T) {
	d := newDiagnostic(1, 1, "m")
	diag.File{Path: "action.yml", Text: "first"}.Locate(d)
	diag.File{Path: "ci.yml", Text: "second"}.Locate(d)
	if d.Error() != "action.yml:1:1: m" || d.Source != "first" {
		t.Errorf("got %+v", *d)
	}
}

func TestNew_TakesClassFromCodeUnlessReplaced(t *testing.T) {
	first, second := diag.Code{ID: "first", Class: diag.Setup}, diag.Code{ID: "second", Class: diag.Refused}
	d := diag.New(first, diag.Pos{}, "m")
	if !d.HasCode(first) || d.Class != diag.Setup || d.Severity != diag.Error {
		t.Errorf("expected an error with the code's ID and class, got %+v", *d)
	}
	if d.WithClass(diag.Advice); !d.HasCode(first) || d.Class != diag.Advice {
		t.Errorf("expected WithClass to replace only the class, got %+v", *d)
	}
	if d.WithCode(second); d.HasCode(first) || d.Code != "second" || d.Class != diag.Refused {
		t.Errorf("expected WithCode to replace the ID and the class, got %+v", *d)
	}
}

func TestSorted(t *testing.T) {
	actual := diag.List{newDiagnostic(10, 1, "a"), newDiagnostic(2, 5, "b"), newDiagnostic(2, 1, "c"), newDiagnostic(10, 1, "a")}.Sorted()
	if diff := cmp.Diff(diag.List{newDiagnostic(2, 1, "c"), newDiagnostic(2, 5, "b"), newDiagnostic(10, 1, "a")}, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
	if !actual.HasErrors() || (diag.List{newDiagnostic(1, 1, "a").WithSeverity(diag.Note)}).HasErrors() {
		t.Error("HasErrors does not distinguish errors from notes")
	}
}

func TestClosest(t *testing.T) {
	candidates := []string{"if", "run", "runs-on", "steps", "timeout-minutes", "a"}
	for word, expected := range map[string]string{
		"rnu": "run", "RUN": "run", "runs_on": "runs-on", "step": "steps", "timeoutminute": "timeout-minutes", "shell": "", "": "", "c": "", "A": "a",
	} {
		if actual, ok := diag.FindClosest(word, candidates); actual != expected || ok != (expected != "") {
			t.Errorf("%q: got %q, expected %q", word, actual, expected)
		}
	}
}

func TestPosInJSON(t *testing.T) {
	var pos diag.Pos
	if err := json.Unmarshal([]byte(`"12:3"`), &pos); err != nil || pos != (diag.Pos{Line: 12, Column: 3}) {
		t.Errorf("got %v, %v", pos, err)
	}
	if text, _ := json.Marshal(pos); string(text) != `"12:3"` {
		t.Errorf("got %s", text)
	}
	if err := json.Unmarshal([]byte(`"12"`), &pos); err == nil {
		t.Error("expected an error for a position without a column")
	}
}
