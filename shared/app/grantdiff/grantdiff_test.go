package grantdiff

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// Each file in testdata has the workflows before/NAME and after/NAME, and the expected messages.
// A workflow that exists only under before/ is the same in both streams.
func TestReportEscalations_Cases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files := map[string]string{}
			for _, file := range archive.Files {
				files[file.Name] = string(file.Data)
			}
			baseline, current := stream.New("/"), stream.New("/")
			for _, file := range archive.Files {
				directory, name, _ := strings.Cut(file.Name, "/")
				if directory == "before" {
					addWorkflow(t, baseline, name, files[file.Name])
				}
				if directory == "after" || directory == "before" && files["after/"+name] == "" {
					addWorkflow(t, current, name, files[file.Name])
				}
			}
			ReportEscalations(baseline, current, nil)
			var actual strings.Builder
			for _, d := range current.Diagnostics {
				actual.WriteString(d.Code + ": " + d.Message + "\n")
			}
			if diff := cmp.Diff(files["expected"], actual.String()); diff != "" {
				t.Errorf("diagnostics (-expected +actual):\n%s", diff)
			}
		})
	}
}

func addWorkflow(t *testing.T, s *stream.Stream, name, text string) {
	t.Helper()
	w := &stream.Workflow{Root: ".", Path: ".github/workflows/" + name, Text: text}
	definition, diagnostics := workflow.Parse(diag.File{Path: w.Path, Text: text})
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
	w.Definition = definition
	s.Workflows = append(s.Workflows, stream.SetDigest(w))
}

func TestIsSubset_ComparesFilters(t *testing.T) {
	for _, c := range []struct {
		current, baseline string
		expected          bool
	}{
		{"main", "main dev", true},
		{"main dev", "main", false},
		{"release/1", "release/*", true},
		{"release/*", "release/1", false},
		{"release/*", "**", true},
		{"**", "main", false},
		{"** !a !b", "** !a", true},
		{"** !a", "** !a !b", false},
		{"a", "** !a", false},
		{"!src/x src/**", "src/** !src/x", false},
		{"src/** !src/x src/x", "src/** !src/x", false},
		{"src/** !src/x src/x", "src/** !src/x src/x", true},
	} {
		if actual := isSubset(strings.Fields(c.current), strings.Fields(c.baseline)); actual != c.expected {
			t.Errorf("isSubset(%q, %q): expected %t, got %t", c.current, c.baseline, c.expected, actual)
		}
	}
}
