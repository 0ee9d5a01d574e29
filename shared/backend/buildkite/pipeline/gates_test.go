package pipeline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// buildWorkflowSteps compiles a workflow in which JOB abbreviates the required keys of a job.
func buildWorkflowSteps(t *testing.T, text string) *Workflow {
	t.Helper()
	dir := t.TempDir()
	path := filepath.Join(dir, ".github", "workflows", "ci.yml")
	text = "on: push\n" + strings.ReplaceAll(text, "JOB", "runs-on: ubuntu-latest, steps: [run: x]")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	settings := &config.Config{}
	rules, err := settings.ResolvePolicy(config.Local)
	if err != nil {
		t.Fatal(err)
	}
	s := stream.New(dir)
	err = compiler.Compile(t.Context(), s, compiler.Options{
		Targets: parse.FindTargets(dir, []string{"."}), Config: settings,
		Event: event.Options{Name: "push"}, Policy: policy.Options{Profile: config.Local, Policy: rules},
	})
	if err != nil || s.Diagnostics.HasErrors() {
		t.Fatal(err, s.Diagnostics)
	}
	graph, err := plan.Load(s)
	if err != nil {
		t.Fatal(err)
	}
	return BuildSteps(graph.Workflows[0], nil)
}

func TestBuildSteps_AssignsConcurrencyLimits(t *testing.T) {
	const deferred = `{needs: a, JOB, strategy: {matrix: {n: "${{ fromJSON(needs.a.outputs.n) }}"}}}`
	for name, test := range map[string]struct{ workflow, expected string }{
		"sequential jobs are exclusive": {
			"concurrency: g\njobs: {a: {JOB}, b: {needs: a, JOB}}", "a=1 b=1"},
		"parallel jobs count each other": {
			"concurrency: g\njobs: {a: {JOB}, b: {JOB, strategy: {matrix: {n: [1, 2]}}}, c: {needs: a, JOB}, d: {needs: [b, c], JOB}}", "a=3 b:0=4 b:1=4 c=3 d=1"},
		"max-parallel of 1 is sequential": {
			"concurrency: g\njobs: {a: {JOB, strategy: {max-parallel: 1, matrix: {n: [1, 2]}}}}", "a:0=1 a:1=1"},
		"a deployment is exclusive": {
			"concurrency: g\njobs: {a: {JOB}, b: {JOB, environment: e}}", "a=2 b=1"},
		"cancel-in-progress keeps deployments parallel": {
			"concurrency: {group: g, cancel-in-progress: true}\njobs: {a: {JOB}, b: {JOB, environment: e}}", "a=2 b=2"},
		"a stage makes members eager": {
			"concurrency: g\njobs: {a: {JOB, outputs: {n: x}}, b: " + deferred + ", c: {JOB}}", "a=2,eager c=4000,eager"},
		"max-parallel without a gate is eager": {
			"jobs: {a: {JOB, strategy: {max-parallel: 1, matrix: {n: [1, 2]}}}}", "a:0=1,eager a:1=1,eager"},
	} {
		t.Run(name, func(t *testing.T) {
			var limits []string
			for _, step := range buildWorkflowSteps(t, test.workflow).Steps {
				if step.Kind != JobStep {
					continue
				}
				limit := fmt.Sprintf("%s=%d", strings.TrimPrefix(step.Key, "gha:ci:"), step.Limit)
				if step.IsEager {
					limit += ",eager"
				}
				limits = append(limits, limit)
			}
			if diff := cmp.Diff(test.expected, strings.Join(limits, " ")); diff != "" {
				t.Errorf("limits (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestBuildSteps_RefusesReenteredGroup(t *testing.T) {
	steps := buildWorkflowSteps(t, "concurrency: g\njobs: {a: {JOB, concurrency: G}}").Steps
	if len(steps) != 1 || steps[0].Kind != RefusalStep || !strings.Contains(steps[0].Message, "already holds the concurrency group") {
		t.Errorf("expected one refusal step, got %+v", steps[0])
	}
}
