package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T any](t *testing.T, expected, actual T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func newOptions(t *testing.T, profile string) Options {
	t.Helper()
	settings := &config.Config{Runners: config.Runners{{RunsOn: "skipped", Skip: true}, {RunsOn: "ubuntu-*", Queue: "linux"}}}
	effective, err := settings.ResolvePolicy(profile)
	requireNoError(t, err)
	return Options{Config: settings, Policy: policy.NewOptions(profile, effective, settings)}
}

// writeWorkflows writes each text, whose key is REPOSITORY/FILE, and returns the directory and its targets.
func writeWorkflows(t *testing.T, texts map[string]string) (string, []parse.Target) {
	t.Helper()
	dir := t.TempDir()
	var repositories []string
	for name, text := range texts {
		repository, file, _ := strings.Cut(name, "/")
		path := filepath.Join(dir, repository, ".github", "workflows", file)
		requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		requireNoError(t, os.WriteFile(path, []byte(text), 0o666))
		repositories = append(repositories, repository)
	}
	return dir, parse.FindTargets(dir, sortUnique(repositories))
}

func buildFromTexts(t *testing.T, opts Options, texts map[string]string) *Report {
	t.Helper()
	dir, targets := writeWorkflows(t, texts)
	r, err := BuildFromTargets(t.Context(), dir, targets, lock.Options{}, opts)
	requireNoError(t, err)
	return r
}

func evaluateText(t *testing.T, opts Options, text string) *Workflow {
	t.Helper()
	return buildFromTexts(t, opts, map[string]string{"repo/ci.yml": text}).Repositories[0].Workflows[0]
}

func formatCodes(status Status, findings []*Finding) string {
	text := string(status)
	for _, f := range findings {
		text += " " + f.Code
	}
	return text
}

func formatJobs(w *Workflow) map[string]string {
	jobs := map[string]string{}
	for _, node := range w.Graph {
		jobs[node.ID] = formatCodes(node.Status, node.Findings)
	}
	return jobs
}

func TestRules_ReportEachCode(t *testing.T) {
	const oidc = "on: push\npermissions: {id-token: write}"
	newWorkflow := func(header, runsOn, steps string) string {
		return fmt.Sprintf("%s\njobs:\n  a:\n    runs-on: %s\n    steps: [%s]\n", header, runsOn, steps)
	}
	newLinuxWorkflow := func(header, steps string) string { return newWorkflow(header, "ubuntu-latest", steps) }
	var reportedCodes []string
	for name, test := range map[string]struct{ profile, text, expected string }{
		"no finding":       {config.Hosted, newLinuxWorkflow("on: [push, pull_request]", "run: make"), "ready"},
		"tag filter":       {config.Hosted, newLinuxWorkflow("on: {push: {tags: [v1]}}", "run: make"), "setup webhook"},
		"schedule":         {config.Hosted, newLinuxWorkflow("on: {schedule: [cron: 0 0 * * *]}", "run: make"), "setup schedule"},
		"secret":           {config.Hosted, newLinuxWorkflow("on: push", `run: "echo ${{ secrets.KEY }}"`), "setup secret"},
		"reserved secret":  {config.Hosted, newLinuxWorkflow("on: push", `run: "echo ${{ secrets.BK_KEY }}"`), "blocked secret-name"},
		"hosted token":     {config.Hosted, newLinuxWorkflow("on: push", `run: "echo ${{ github.token }}"`), "setup token-setting"},
		"token issuer":     {config.SelfHosted, newLinuxWorkflow("on: push\npermissions: {issues: write}", "uses: acme/a@v1"), "setup no-token-issuer"},
		"OIDC":             {config.Hosted, newLinuxWorkflow(oidc, "run: make"), "setup oidc-trust"},
		"OIDC in a script": {config.Hosted, newLinuxWorkflow(oidc, "run: curl $ACTIONS_ID_TOKEN_REQUEST_URL"), "blocked script-oidc oidc-trust"},
		"keyless signing":  {config.Hosted, newLinuxWorkflow(oidc, "run: cosign sign image"), "blocked attestation oidc-trust"},
		"signing key":      {config.Hosted, newLinuxWorkflow(oidc, "run: cosign sign --key k image"), "setup oidc-trust"},
		"publishing":       {config.Hosted, newLinuxWorkflow(oidc, "uses: pypa/gh-action-pypi-publish@v1"), "blocked trusted-publishing"},
		"bypass input":     {config.Hosted, newLinuxWorkflow("on: push", "{uses: pypa/gh-action-pypi-publish@v1, with: {password: x}}"), "ready"},
		"Pages":            {config.Hosted, newLinuxWorkflow("on: push", "uses: Actions/Deploy-Pages@v4"), "blocked github-service"},
		"name prefix":      {config.Hosted, newLinuxWorkflow("on: push", "uses: actions/deploy-pages-preview@v4"), "ready"},
		"push":             {config.Hosted, newLinuxWorkflow("on: push", "uses: actions/checkout@v5, run: git push"), "blocked git-push"},
		"push in comment":  {config.Hosted, newLinuxWorkflow("on: push", `uses: actions/checkout@v5, run: "make # git push"`), "ready"},
		"writing action":   {config.Hosted, newLinuxWorkflow("on: push", "uses: actions/stale@v9"), "blocked read-only-token"},
		"dry run":          {config.Hosted, newLinuxWorkflow("on: push", "{uses: actions/stale@v9, with: {debug-only: true}}"), "ready"},
		"unknown labels":   {config.Hosted, newWorkflow("on: push", "${{ github.event.label }}", "run: make"), "setup unknown-runner"},
		"skipped labels":   {config.Hosted, newWorkflow("on: push", "skipped", "run: make"), "blocked all-skipped skipped-runner"},
		"remote call":      {config.Hosted, "on: push\njobs: {a: {uses: acme/b/.github/workflows/c.yml@v1}}", "unchecked unread-workflow"},
	} {
		t.Run(name, func(t *testing.T) {
			w := evaluateText(t, newOptions(t, test.profile), test.text)
			assertEqual(t, test.expected, formatCodes(w.Status, w.Findings))
		})
		reportedCodes = append(reportedCodes, strings.Fields(test.expected)...)
	}
	for _, code := range slices.Concat(rules, unreadCallRules).ListCodes() {
		if !slices.Contains(reportedCodes, code.ID) {
			t.Errorf("no case reports %s", code.ID)
		}
	}
}

const sharedSecretWorkflow = `on: push
jobs:
  first: {runs-on: ubuntu-latest, steps: [run: "echo ${{ secrets.KEY }}"]}
  second: {runs-on: ubuntu-latest, steps: [run: "echo ${{ secrets.KEY }}"]}
  third: {runs-on: ubuntu-latest, steps: [run: make]}
`

func TestBuild_GivesSharedFindingToEachJob(t *testing.T) {
	w := evaluateText(t, newOptions(t, config.Hosted), sharedSecretWorkflow)
	assertEqual(t, "setup secret", formatCodes(w.Status, w.Findings))
	assertEqual(t, "first", w.Findings[0].Job)
	assertEqual(t, map[string]string{"first": "setup secret", "second": "setup secret", "third": "ready"}, formatJobs(w))
}

func TestBuild_OmitsCompletedSetup(t *testing.T) {
	opts := newOptions(t, config.Hosted)
	opts.CompletedSetup = []string{codes.Secret.ID}
	w := evaluateText(t, opts, sharedSecretWorkflow)
	assertEqual(t, "ready", formatCodes(w.Status, w.Findings))
	assertEqual(t, map[string]string{"first": "ready", "second": "ready", "third": "ready"}, formatJobs(w))
}

func TestBuild_GivesCalleeFindingToEachCaller(t *testing.T) {
	workflows := buildFromTexts(t, newOptions(t, config.Hosted), map[string]string{
		"repo/a.yml": "on: push\njobs:\n  one: {uses: ./.github/workflows/b.yml}\n  two: {uses: ./.github/workflows/b.yml}\n",
		"repo/b.yml": "on: workflow_call\njobs: {pages: {runs-on: ubuntu-latest, steps: [uses: actions/deploy-pages@v4]}}",
	}).Repositories[0].Workflows
	assertEqual(t, map[string]string{"one": "blocked github-service", "two": "blocked github-service"}, formatJobs(workflows[0]))
	assertEqual(t, 1, len(workflows[0].Findings))
	assertEqual(t, map[string]string{"pages": "blocked github-service"}, formatJobs(workflows[1]))
}

func parseText(t *testing.T, text string) *stream.Stream {
	t.Helper()
	dir, targets := writeWorkflows(t, map[string]string{"repo/ci.yml": text})
	s := stream.New(dir)
	compiler.Parse(s, compiler.Options{Mode: compiler.Analyze, Targets: targets})
	return s
}

func evaluateStream(t *testing.T, s *stream.Stream) *Workflow {
	t.Helper()
	r, err := BuildFromStream(t.Context(), s, newOptions(t, config.Hosted))
	requireNoError(t, err)
	return r.Repositories[0].Workflows[0]
}

func TestFindJobAt(t *testing.T) {
	jobs := parseText(t, "name: CI\njobs: {a: {uses: a/b/.github/workflows/c.yml@v1},\n  b: {uses: a/b/.github/workflows/c.yml@v1}}\non: push\n").Workflows[0].Definition.Jobs
	for pos, expected := range map[diag.Pos]string{
		{}: "", {Line: 2, Column: 1}: "", {Line: 2, Column: 8}: "a", {Line: 3, Column: 2}: "a",
		{Line: 3, Column: 3}: "b", {Line: 3, Column: 20}: "b", {Line: 4, Column: 1}: "",
	} {
		if actual := findJobAt(jobs, pos); actual != expected {
			t.Errorf("%v: expected job %q, got %q", pos, expected, actual)
		}
	}
}

func TestBuildFromStream_AcceptsJobsWithoutEnd(t *testing.T) {
	s := parseText(t, `on: push
jobs:
  a: {runs-on: ubuntu-latest, steps: [run: make]}
  b: {runs-on: ubuntu-latest, steps: [{run: make, shell: perl}]}
`)
	for _, job := range s.Workflows[0].Definition.Jobs {
		job.End = diag.Pos{}
	}
	assertEqual(t, map[string]string{"a": "ready", "b": "ready invalid-shell"}, formatJobs(evaluateStream(t, s)))
}

func TestBuildFromStream_DescribesUnregisteredCode(t *testing.T) {
	s := parseText(t, "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make]}}")
	s.AddDiagnostics(s.Workflows[0], diag.New(diag.Code{ID: "future-code", Class: diag.Invalid}, diag.Pos{}, "message"))
	w := evaluateStream(t, s)
	assertEqual(t, "blocked future-code", formatCodes(w.Status, w.Findings))
	assertEqual(t, "Create the stream and the report with the same version.", w.Findings[0].Help)
}

func TestBuild_RanksCausesByUnblockedRepositories(t *testing.T) {
	const (
		push  = "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [uses: actions/checkout@v5, run: git push]}}"
		pages = "on: repository_dispatch\njobs: {a: {runs-on: ubuntu-latest, steps: [uses: actions/deploy-pages@v4]}}"
	)
	r := buildFromTexts(t, newOptions(t, config.Hosted), map[string]string{"a/ci.yml": pages, "b/ci.yml": pages, "c/ci.yml": push})
	var actual []string
	for _, c := range r.Causes {
		actual = append(actual, fmt.Sprintf("%s unblocks %d of %d", c.Code, c.UnblockedRepositories, c.Repositories))
	}
	assertEqual(t, []string{"git-push unblocks 1 of 1", "github-service unblocks 0 of 2", "undelivered-trigger unblocks 0 of 2"}, actual)
	assertEqual(t, codes.GitPush.Title, r.Causes[0].Title)
	assertEqual(t, StatusCounts{Ready: 0, Setup: 0, Unchecked: 0, Blocked: 3}, r.Summary.Repositories)
}

func TestBuild_CountsUnpinnedActionsWithCredentials(t *testing.T) {
	r := buildFromTexts(t, newOptions(t, config.Hosted), map[string]string{"repo/ci.yml": `on: push
jobs:
  exposed: {runs-on: ubuntu-latest, steps: [{uses: acme/a@v1, with: {key: "${{ secrets.KEY }}"}}]}
  unpinned: {runs-on: ubuntu-latest, steps: [uses: acme/a@v1, uses: actions/setup-go@v6]}
  pinned: {runs-on: ubuntu-latest, steps: [uses: acme/a@` + strings.Repeat("a", 40) + `]}
`})
	assertEqual(t, []*Usage{{Name: "acme/a", Repositories: 1, Workflows: 1, Jobs: 3, Unpinned: 2, Exposed: 1}}, r.Access.Actions)
}

func TestBuild_ReportsInvalidFile(t *testing.T) {
	r := buildFromTexts(t, newOptions(t, config.Hosted), map[string]string{"repo/ci.yml": ""})
	w := r.Repositories[0].Workflows[0]
	assertEqual(t, "blocked empty-file", formatCodes(w.Status, w.Findings))
	assertEqual(t, true, r.HasInputErrors)
}
