package upstream

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/lang/diag"
)

// runGHA runs the built tool offline in dir, and decodes each line that it prints.
func runGHA[T any](t *testing.T, dir string, args ...string) (lines []T) {
	t.Helper()
	command := exec.CommandContext(t.Context(), filepath.Join(harness.GetBinDir(t), "gha"), append(args, "--offline")...)
	command.Dir, command.Env = dir, harness.BuildEnviron(t, t.TempDir())
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(out) == 0 {
		t.Fatalf("%v: %s", err, exit.Stderr)
	}
	for line := range strings.Lines(string(out)) {
		var record T
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, record)
	}
	return lines
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	harness.RequireNoError(t, harness.WriteFiles("", map[string]string{path: text}))
}

type report struct {
	Path, Result string
	Diagnostics  diag.List
	Evaluations  []struct {
		Event  string
		Report report
	}
}

// runValidate returns the reports on each repository in dir, by path.
func runValidate(t *testing.T, dir string, flags ...string) map[string]report {
	githubDirs, _ := filepath.Glob(filepath.Join(dir, "*", ".github"))
	args := append([]string{"validate", "--format", "json"}, flags...)
	for _, githubDir := range githubDirs {
		args = append(args, filepath.Base(filepath.Dir(githubDir)))
	}
	reports := map[string]report{}
	for _, r := range runGHA[report](t, dir, args...) {
		reports[r.Path] = r
	}
	return reports
}

func (r report) checkCompilable() *mismatch {
	if r.Result != "compilable" {
		return newMismatch("acceptance", "expected the result compilable, got %q: %v", r.Result, r.Diagnostics)
	}
	return nil
}

// checkPlannable allows for remote actions, which cannot be reached offline.
func (r report) checkPlannable() *mismatch {
	if len(r.Evaluations) == 0 {
		return newMismatch("plan", "no event was tried: %v", r.Diagnostics)
	}
	for _, e := range r.Evaluations {
		if e.Report.Result != "admitted" && e.Report.Result != "indeterminate" {
			return newMismatch("plan", "on %s, expected admitted or indeterminate, got %q: %v", e.Event, e.Report.Result, e.Report.Diagnostics)
		}
	}
	return nil
}

// compileAndPlan checks the workflow that is getPath(file) in dir for each file, and returns the plain reports.
func compileAndPlan(t *testing.T, dir string, files []diag.File, getPath func(diag.File) string) map[string]report {
	plain, byEvent := runValidate(t, dir), runValidate(t, dir, "--profile", "local", "--all-events")
	for _, file := range files {
		m := plain[getPath(file)].checkCompilable()
		if m == nil {
			m = byEvent[getPath(file)].checkPlannable()
		}
		t.Run(strings.ReplaceAll(strings.Replace(file.Path, ".github/workflows/", "", 1), "/", ":"), func(t *testing.T) { reportMismatch(t, m) })
	}
	return plain
}

func TestValidate_AcceptsCorpus(t *testing.T) {
	callsRemote := regexp.MustCompile(`(?m)^\s*uses:\s*['"]?[\w.-]+/[\w.-]+/\.github/workflows/\S+\.ya?ml@`)
	files := readFixtureFiles(t, "corpus", isWorkflow)
	assertMinimumCount(t, len(files), 846)
	reports := compileAndPlan(t, harness.RequireFixtureSet(t, "corpus"), files, func(file diag.File) string { return file.Path })

	local, compilable := 0, 0
	for _, file := range files {
		if !callsRemote.MatchString(file.Text) {
			local++
			if reports[file.Path].checkCompilable() == nil {
				compilable++
			}
		}
	}
	t.Logf("%d of the %d that call no remote workflow are compilable", compilable, local)
	if compilable*100 < local*99 {
		t.Error("expected at least 99%")
	}
}

// getRepositoryWorkflowPath names the workflow of a repository that holds just one file of a set.
func getRepositoryWorkflowPath(file diag.File) string {
	return strings.ReplaceAll(file.Path, "/", "_") + "/.github/workflows/ci.yml"
}

func TestValidate_AcceptsStarterWorkflows(t *testing.T) {
	dir, files := t.TempDir(), readStarterWorkflows(t)
	for _, file := range files {
		writeFile(t, filepath.Join(dir, getRepositoryWorkflowPath(file)), file.Text)
	}
	compileAndPlan(t, dir, files, getRepositoryWorkflowPath)
	assertMinimumCount(t, len(files), 175)
}

func TestValidate_AcceptsPublishedActions(t *testing.T) {
	const user = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps: [{uses: ./%s}]\n"
	dir, files := t.TempDir(), readFixtureFiles(t, "actions", isAnyFile)
	for _, file := range files {
		name := filepath.Join(dir, getRepositoryWorkflowPath(file))
		writeFile(t, name, fmt.Sprintf(user, path.Dir(file.Path)))
		writeFile(t, filepath.Join(name, "../../..", file.Path), file.Text)
	}
	compileAndPlan(t, dir, files, getRepositoryWorkflowPath)
	assertMinimumCount(t, len(files), 242)
}
