package plan_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/lockset"
	"github.com/gha-project/gha/shared/model/stream"
)

// TestRun_Cases compiles the repository in each testdata/*.txtar. Its file "expected" has
// one line for each plan, deferred job and error. A case for an error is named after its code.
func TestRun_Cases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("expected cases in testdata, got none")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			archive, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files := txtar.Parse(archive).Files
			expected := files[slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == "expected" })].Data
			if diff := cmp.Diff(string(expected), formatStream(compilertest.Compile(t, string(archive)))); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func formatStream(s *stream.Stream) string {
	var text strings.Builder
	for _, p := range s.Plans {
		fmt.Fprintf(&text, "plan %s %q", p.Node, p.Name)
		if p.Skip {
			text.WriteString(" skip")
		}
		if p.Runner.OS != "" {
			text.WriteString(" os=" + p.Runner.OS)
		}
		if p.Environment != "" {
			text.WriteString(" environment=" + p.Environment)
		}
		if p.Concurrency != nil {
			text.WriteString(" group=" + p.Concurrency.Group)
		}
		text.WriteString(formatGrants(p.Grants) + "\n")
	}
	for _, deferred := range s.Deferred {
		fmt.Fprintf(&text, "deferred %s%s\n", deferred.Node, formatGrants(deferred.Ceiling))
	}
	for _, d := range s.Diagnostics {
		if d.Severity == diag.Error {
			fmt.Fprintf(&text, "error %s:%d:%d %s\n", filepath.Base(d.Path), d.Line, d.Column, d.Code)
		}
	}
	return text.String()
}

func formatGrants(grants stream.Grants) (text string) {
	if len(grants.Secrets) > 0 {
		text += " secrets=" + strings.Join(grants.Secrets, ",")
	}
	if grants.Token != nil {
		text += " token=" + strings.Join(slices.Sorted(maps.Keys(grants.Scopes())), ",")
	}
	if grants.OIDC {
		text += " oidc"
	}
	return text
}

// replanStream plans s again after edit, for the errors that no workflow file can cause.
func replanStream(t *testing.T, s *stream.Stream, edit func()) {
	s.Jobs, s.Plans, s.Deferred, s.Admission = nil, nil, nil, nil
	edit()
	if err := plan.Run(s, nil); err != nil {
		t.Fatal(err)
	}
}

func TestRun_ReportsExecutablePaths(t *testing.T) {
	s := compilertest.Admit(t, `jobs:
  a: {runs-on: ubuntu-latest, steps: [{uses: ./action}]}
-- action/action.yml --
runs: {using: composite, steps: [{run: make, shell: bash}]}
`).Stream
	replanStream(t, s, func() { s.Locks[0].Executables = []string{strings.Repeat("x", lockset.ExecutableBudget+1)} })
	if actual, expected := formatStream(s), "error ci.yml:3:3 executable-paths\n"; actual != expected {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

const callingWorkflow = `jobs:
  call: {uses: ./.github/workflows/called.yml}
-- .github/workflows/called.yml --
on: workflow_call
jobs:
  a: {runs-on: ubuntu-latest, steps: [{run: 'echo ${{ secrets.GITHUB_TOKEN }}'}]}
`

func TestRun_ReportsPlanFailedForMissingLock(t *testing.T) {
	s := compilertest.Admit(t, callingWorkflow).Stream
	replanStream(t, s, func() { s.Locks = nil })
	if actual, expected := formatStream(s), "error ci.yml:0:0 plan-failed\n"; actual != expected {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}

func TestLoad_RejectsInconsistentRecords(t *testing.T) {
	for expected, edit := range map[string]func(*stream.Stream){
		"lock record":                 func(s *stream.Stream) { s.Locks = nil },
		"event record":                func(s *stream.Stream) { s.Events = nil },
		"job record sha256":           func(s *stream.Stream) { s.Jobs = s.Jobs[:1] },
		"is planned twice":            func(s *stream.Stream) { s.Plans = append(s.Plans, s.Plans[0]) },
		"does not match its workflow": func(s *stream.Stream) { s.Jobs[1].Node = "other" },
		"expected the job record of":  func(s *stream.Stream) { s.Plans[0].Node = "other" },
	} {
		s := compilertest.Admit(t, callingWorkflow).Stream
		edit(s)
		if _, err := plan.Load(s); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
	}
}

func TestAudit_RejectsEditedPlan(t *testing.T) {
	for expected, edit := range map[string]func(*stream.Plan){
		"the grants differ":       func(p *stream.Plan) { p.Grants.Secrets = []string{"OTHER"} },
		"the runner differs":      func(p *stream.Plan) { p.Runner.Labels = []string{"gpu"} },
		"the environment differs": func(p *stream.Plan) { p.Environment = "production" },
		"only on the version":     func(p *stream.Plan) { p.Version = "other" },
	} {
		n := compilertest.Admit(t, callingWorkflow).FindNode(t, "call/a")
		edit(n.Plans[0])
		if err := n.Audit(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected an error with %q, got %v", expected, err)
		}
	}
}

func TestExpandDeferred_LeavesGraphUnchanged(t *testing.T) {
	n := compilertest.Admit(t, `jobs:
  list: {runs-on: ubuntu-latest, steps: [{run: make}]}
  test: {needs: list, runs-on: '${{ needs.list.outputs.label }}', steps: [{run: make}]}
`).FindNode(t, "test")
	for _, label := range []string{"linux", "windows"} {
		expanded, diagnostics := n.Bind(n.Workflow, func(*plan.Node) (plan.Outcome, bool) {
			return plan.Outcome{Status: stream.Success, Outputs: expr.NewObject().SetString("label", label)}, true
		}).ExpandDeferred(nil, 1)
		if len(diagnostics) > 0 || expanded.Deferred != nil || expanded.Plans[0].Runner.OS != label {
			t.Errorf("expected one plan for %s, got %v and diagnostics %v", label, expanded.Plans, diagnostics)
		}
	}
	scope, _ := n.NewScope(nil)
	if _, err := n.Definition.RunsOn.AsRunsOn(scope); err == nil || n.Deferred == nil || n.Plans != nil {
		t.Error("expected the original node to stay deferred, with an unknown runs-on")
	}
}
