package compiler_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

const oneJob = "\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}"

func newWorkflowFS(workflows map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range workflows {
		files[".github/workflows/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

// newRepository writes workflows to a directory, and returns an empty stream there and the options that compile them.
func newRepository(t *testing.T, mode compiler.Mode, workflows map[string]string) (*stream.Stream, compiler.Options) {
	t.Helper()
	dir, settings := t.TempDir(), &config.Config{}
	localPolicy, err := settings.ResolvePolicy(config.Local)
	if err := errors.Join(err, os.CopyFS(dir, newWorkflowFS(workflows))); err != nil {
		t.Fatal(err)
	}
	return stream.New(dir), compiler.Options{
		Mode: mode, Targets: parse.FindTargets(dir, nil), Config: settings, Policy: policy.NewOptions(config.Local, localPolicy, settings),
	}
}

func mustCompile(t *testing.T, s *stream.Stream, opts compiler.Options) {
	t.Helper()
	if err := compiler.Compile(t.Context(), s, opts); err != nil {
		t.Fatal(err)
	}
}

func TestCompile_ModeDecidesEventDigestsAndAdmission(t *testing.T) {
	type summary struct {
		Origin                 stream.Origin
		PlanCount              int
		HasDigests, IsAdmitted bool
	}
	for name, c := range map[string]struct {
		mode      compiler.Mode
		inProcess bool
		eventName string
		expected  summary
	}{
		"execute":            {compiler.Execute, false, "", summary{stream.OriginLocal, 1, true, true}},
		"execute in process": {compiler.Execute, true, "", summary{stream.OriginLocal, 1, false, true}},
		"analyze any event":  {compiler.Analyze, false, "", summary{stream.OriginAny, 3, false, false}},
		"analyze one event":  {compiler.Analyze, false, "push", summary{stream.OriginLocal, 2, false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			s, opts := newRepository(t, c.mode, map[string]string{
				"push.yml": "on: push" + oneJob, "filtered.yml": "on: {push: {branches: [other]}}" + oneJob, "issues.yml": "on: issues" + oneJob,
			})
			opts.InProcess = c.inProcess
			opts.Event.Name = c.eventName
			mustCompile(t, s, opts)
			actual := summary{s.Events[0].Origin, len(s.Plans), strings.HasPrefix(string(s.Plans[0].Digest), "sha256:"), s.Admission != nil}
			if diff := cmp.Diff(c.expected, actual); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestCompile_OnlyExecutionRequiresSelection(t *testing.T) {
	workflows := map[string]string{"a.yml": "on: workflow_dispatch" + oneJob, "b.yml": "on: workflow_dispatch" + oneJob}
	for mode, expectedPlanCount := range map[compiler.Mode]int{compiler.Execute: 0, compiler.Analyze: 2} {
		s, opts := newRepository(t, mode, workflows)
		opts.Event = event.Options{Name: "workflow_dispatch"}
		err := compiler.Compile(t.Context(), s, opts)
		_, isAmbiguous := errors.AsType[*stream.AmbiguityError](err)
		if isAmbiguous != (mode == compiler.Execute) || len(s.Plans) != expectedPlanCount {
			t.Errorf("mode %d: expected %d plans, got %d and error %v", mode, expectedPlanCount, len(s.Plans), err)
		}
	}
}

func TestCompile_ReadsWorkflowsAndActionsFromMemory(t *testing.T) {
	s, opts := newRepository(t, compiler.Analyze, map[string]string{"ci.yml": "the copy on disk is invalid"})
	files := newWorkflowFS(map[string]string{
		"ci.yml":     "on: push\njobs: {call: {uses: ./.github/workflows/called.yml}}",
		"called.yml": "on: workflow_call\njobs: {a: {runs-on: ubuntu-latest, steps: [uses: ./build, uses: ./biuld]}}",
	})
	files["build/action.yml"] = &fstest.MapFile{Data: []byte("runs: {using: composite, steps: [{run: make, shell: sh}]}")}
	opts.Files = files
	mustCompile(t, s, opts)
	if len(s.Plans) != 1 || len(s.Diagnostics) != 1 || s.Diagnostics[0].Help != `did you mean "./build"?` {
		t.Errorf("expected 1 plan and a suggestion for ./biuld, got %d plans and %v", len(s.Plans), s.Diagnostics)
	}

	opts.Mode = compiler.Execute
	if err := compiler.Compile(t.Context(), stream.New(s.Begin.Dir), opts); err == nil || !strings.Contains(err.Error(), "requires files on disk") {
		t.Errorf("expected Execute to reject Files, got %v", err)
	}
}

func TestCompile_LeavesTheOriginalOfACloneUnchanged(t *testing.T) {
	locked, opts := newRepository(t, compiler.Analyze, map[string]string{"ci.yml": "on: push" + oneJob})
	compiler.Parse(locked, opts)
	if err := compiler.Lock(t.Context(), locked, opts); err != nil {
		t.Fatal(err)
	}
	opts.Targets = nil
	for _, c := range []struct {
		eventName         string
		expectedPlanCount int
	}{{"issues", 0}, {"push", 1}, {"push", 1}} {
		s := locked.Clone()
		opts.Event.Name = c.eventName
		mustCompile(t, s, opts)
		if len(s.Plans) != c.expectedPlanCount {
			t.Errorf("%s: expected %d plans, got %d", c.eventName, c.expectedPlanCount, len(s.Plans))
		}
	}
	if w := locked.Workflows[0]; w.Planned || w.Locks == nil || len(locked.Events) > 0 {
		t.Errorf("the original stream changed: %+v", w.Annotations)
	}
}

func TestCompile_CheckRunsBetweenPlanningAndAdmission(t *testing.T) {
	s, opts := newRepository(t, compiler.Execute, map[string]string{"ci.yml": "on: push" + oneJob})
	expected := errors.New("check failed")
	opts.Check = func(*stream.Stream) error { return expected }
	if err := compiler.Compile(t.Context(), s, opts); !errors.Is(err, expected) || len(s.Plans) != 1 || s.Admission != nil {
		t.Errorf("expected the check's error, 1 plan and no admission, got %v, %d and %v", err, len(s.Plans), s.Admission)
	}
}

func TestCompile_EventValuesAreReadAndAudited(t *testing.T) {
	s, opts := newRepository(t, compiler.Execute, map[string]string{
		"ci.yml": "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [run: 'echo ${{ github.event.ref }}']}}",
	})
	mustCompile(t, s, opts)
	s.Jobs[0].EventValues[0].Value.Value = expr.String("edited")
	graph, err := plan.Load(s)
	if err != nil {
		t.Fatal(err)
	}
	node := graph.Workflows[0].Nodes[0]
	scope, _ := node.NewScope(nil)
	if script, err := node.Definition.Steps[0].Run.AsString(scope); script != "echo edited" {
		t.Errorf("expected the job record's value in the script, got %q and error %v", script, err)
	}
	if err := node.Audit(); err == nil || !strings.Contains(err.Error(), "event_values differ") {
		t.Errorf("expected the audit to reject the edited value, got %v", err)
	}
}

func TestCompile_ConcurrencyGroupsFollowTheAssignedRunID(t *testing.T) {
	s, opts := newRepository(t, compiler.Execute, map[string]string{
		"ci.yml": "on: push\nconcurrency: workflow-${{ github.run_id }}\n" +
			"jobs: {a: {concurrency: 'job-${{ github.run_id }}', runs-on: ubuntu-latest, steps: [run: make]}}",
	})
	mustCompile(t, s, opts)
	graph, err := plan.Load(s)
	if err != nil {
		t.Fatal(err)
	}
	run := graph.Workflows[0].WithRunID("42")
	groups, err := run.EvaluateConcurrency()
	if err != nil {
		t.Fatal(err)
	}
	actual := []string{groups[0].Group, run.Nodes[0].Plans[0].Concurrency.Group, s.Plans[0].Concurrency.Group}
	if diff := cmp.Diff([]string{"workflow-42", "job-42", "job-1"}, actual); diff != "" {
		t.Errorf("groups of the workflow, the job and the plan record (-expected +actual):\n%s", diff)
	}
}
