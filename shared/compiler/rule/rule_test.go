package rule_test

import (
	"slices"
	"testing"

	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// newRecordingRule returns a rule that appends an entry to its state for each call.
func newRecordingRule(name string) rule.Rule[*[]string] {
	record := func(calls *[]string, subject string) { *calls = append(*calls, name+" "+subject) }
	return rule.Rule[*[]string]{
		Codes:         []diag.Code{{ID: name}},
		CheckWorkflow: func(calls *[]string, _ *stream.Workflow) { record(calls, "workflow") },
		CheckJob:      func(calls *[]string, n *plan.Node) { record(calls, "job "+n.Name()) },
		CheckAction:   func(calls *[]string, use plan.ActionUse) { record(calls, "action "+use.Step.Uses.Text) },
		CheckPlan:     func(calls *[]string, _ *plan.Node, p *stream.Plan) { record(calls, "plan "+p.Name) },
	}
}

func TestSet_AppliesRulesInOrderAndSkipsNilChecks(t *testing.T) {
	fixture := compilertest.Admit(t, `jobs: {build: {runs-on: ubuntu-latest, steps: [{run: make}, {uses: ./setup}]}}
-- setup/action.yml --
runs: {using: composite, steps: [{run: make, shell: sh}]}
`)
	node, set := fixture.FindNode(t, "build"), rule.Set[*[]string]{newRecordingRule("a"), {}, newRecordingRule("b")}
	var actual []string
	set.CheckWorkflow(&actual, fixture.Stream.Workflows[0])
	set.CheckJob(&actual, node)
	set.CheckPlan(&actual, node, fixture.Stream.Plans[0])
	expected := []string{"a workflow", "b workflow", "a job build", "b job build", "a action ./setup", "b action ./setup", "a plan build", "b plan build"}
	if !slices.Equal(actual, expected) {
		t.Errorf("expected the calls %q, got %q", expected, actual)
	}
	if codes := set.ListCodes(); len(codes) != 2 || codes[0].ID != "a" || codes[1].ID != "b" {
		t.Errorf("expected the codes a and b, got %v", codes)
	}
}

func TestReporter_LocatesDiagnosticInFile(t *testing.T) {
	var reporter rule.Reporter
	reporter.Report(diag.File{Path: "ci.yml", Text: "on: push\n"}, &diag.Diagnostic{Message: "example"})
	if len(reporter.Diagnostics) != 1 || reporter.Diagnostics[0].Path != "ci.yml" {
		t.Errorf("expected one diagnostic in ci.yml, got %v", reporter.Diagnostics)
	}
}
