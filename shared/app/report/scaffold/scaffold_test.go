package scaffold

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/app/report"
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

func generateByPath(t *testing.T, repositories ...*report.Repository) map[string][]byte {
	t.Helper()
	files, err := GenerateFiles(&report.Report{Profile: "hosted", Repositories: repositories})
	requireNoError(t, err)
	contents := map[string][]byte{}
	for _, file := range files {
		contents[file.Path] = file.Text
	}
	return contents
}

func newWorkflow(file string, status report.Status, needs report.Needs) *report.Workflow {
	return &report.Workflow{File: file, Status: status, Events: []string{"push"}, Needs: needs}
}

func TestGenerateFiles_ExcludesBlockedWorkflows(t *testing.T) {
	workflows := []*report.Workflow{
		newWorkflow("ready.yml", report.Ready, report.Needs{Settings: []string{"on"}, DisabledSettings: []string{"off"}}),
		newWorkflow("blocked.yml", report.Blocked, report.Needs{Settings: []string{"other"}, Schedules: []report.Schedule{{Cron: "0 0 * * *"}}}),
	}
	files := generateByPath(t,
		&report.Repository{Name: "A/b", Status: report.Blocked, Workflows: workflows},
		&report.Repository{Name: "a.b", Status: report.Blocked, Workflows: workflows},
		&report.Repository{Name: "all-blocked", Status: report.Blocked, Workflows: workflows[1:]})
	var webhooks []Webhooks
	requireNoError(t, json.Unmarshal(files["webhooks.json"], &webhooks))
	settings := map[string]bool{"on": true, "off": false}
	assertEqual(t, []Webhooks{{"A/b", "pipelines/a-b.yml", settings, []string{}}, {"a.b", "pipelines/a-b-2.yml", settings, []string{}}}, webhooks)
	assertEqual(t, "[]\n", string(files["schedules.json"]))
	assertEqual(t, `# Imports the workflows that are not blocked. The others stay on GitHub.
steps:
  - key: github-actions
    label: Import workflows
    command: "gha upload -- 'ready.yml'"
    retry: {automatic: {exit_status: 75, limit: 2}}
`, string(files["pipelines/a-b-2.yml"]))
}

func TestCollectSchedules_GroupsByCronAndTimeZone(t *testing.T) {
	utc, berlin := report.Schedule{Cron: "0 0 * * *"}, report.Schedule{Cron: "0 0 * * *", Timezone: "Europe/Berlin"}
	actual := map[string][]string{}
	for _, schedule := range collectSchedules("repo", []*report.Workflow{
		newWorkflow("a.yml", report.Setup, report.Needs{Schedules: []report.Schedule{utc}}),
		newWorkflow("b.yml", report.Setup, report.Needs{Schedules: []report.Schedule{utc, berlin}}),
	}) {
		actual[schedule.Body.Cronline] = schedule.Workflows
		assertEqual(t, map[string]string{"GHA_SCHEDULE": "0 0 * * *"}, schedule.Body.Env)
	}
	assertEqual(t, map[string][]string{"0 0 * * *": {"a.yml", "b.yml"}, "0 0 * * * Europe/Berlin": {"b.yml"}}, actual)
}

func TestGenerateFiles_OrdersRunnersBySpecificity(t *testing.T) {
	job := &report.Job{Runners: []report.Runner{
		{Labels: []string{"self-hosted", "Linux"}},
		{Labels: []string{"self-hosted", "gpu*"}},
		{Labels: []string{"ubuntu-24.04-arm"}},
		{Labels: []string{"gpu*", "Windows"}, OS: "windows"},
	}}
	files := generateByPath(t, &report.Repository{Workflows: []*report.Workflow{{Jobs: []*report.Job{job}}}})
	var actual struct{ Runners []map[string]string }
	requireNoError(t, toml.Unmarshal(files["config.toml"], &actual))
	assertEqual(t, []map[string]string{
		{"runs-on": "windows", "queue": "windows"},
		{"runs-on": `gpu\*`, "queue": "gpu"},
		{"runs-on": "ubuntu-24.04-arm", "queue": "linux-arm64", "platform": "linux/arm64"},
		{"runs-on": "linux", "queue": "linux"},
	}, actual.Runners)
}

func TestMakeSlug(t *testing.T) {
	for name, expected := range map[string]string{"Acme/Web_App": "acme-web-app", "../..": "unnamed", "": "unnamed", "é1": "1"} {
		assertEqual(t, expected, makeSlug(name))
	}
}

func TestWriteFiles_WritesNothingIfOneExists(t *testing.T) {
	dir := t.TempDir()
	requireNoError(t, WriteFiles(dir, []File{{"sub/existing", []byte("old")}}))
	if err := WriteFiles(dir, []File{{"new", nil}, {"sub/existing", []byte("new")}}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("expected %v, got %v", fs.ErrExist, err)
	}
	content, err := os.ReadFile(filepath.Join(dir, "sub", "existing"))
	requireNoError(t, err)
	assertEqual(t, "old", string(content))
	assertAbsent(t, filepath.Join(dir, "new"))
}

func TestWriteFiles_RemovesEarlierFilesAfterError(t *testing.T) {
	dir := t.TempDir()
	// The first file has the path of the second file's directory.
	err := WriteFiles(dir, []File{{"a", nil}, {"a/b", nil}})
	if pathErr, ok := errors.AsType[*fs.PathError](err); !ok || pathErr.Op != "mkdir" {
		t.Errorf("expected a mkdir error, got %v", err)
	}
	assertAbsent(t, filepath.Join(dir, "a"))
}

func assertAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("expected %s to be absent, got error %v", path, err)
	}
}
