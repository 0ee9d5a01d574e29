package event_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/compiler/event"
)

// matchWorkflows runs the stage on workflows with the given `on` values, in a directory without a repository.
// It returns the triggered workflows as FILE:EVENT, or else the error of the stage or of the selection.
func matchWorkflows(t *testing.T, triggers map[string]string, opts event.Options) string {
	t.Helper()
	dir, files := t.TempDir(), fstest.MapFS{}
	for name, on := range triggers {
		files[name] = &fstest.MapFile{Data: []byte("on: " + on + "\n")}
	}
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	s, err := loadWorkflows(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err = event.Run(t.Context(), s, opts); err == nil {
		err = s.CheckSelection()
	}
	if err != nil {
		return err.Error()
	}
	var triggered []string
	for _, w := range s.ListRunnableWorkflows() {
		triggered = append(triggered, w.Path+":"+s.FindEvent(w).Name)
	}
	return strings.Join(triggered, " ")
}

func newBuild(build buildenv.Build) *buildenv.Build {
	build.Commit = strings.Repeat("a", 40)
	build.Repository = "https://github.com/acme/widgets.git"
	return &build
}

func TestRun_SelectsWorkflows(t *testing.T) {
	const daily, weekly = "{schedule: [cron: 0 1 * * *]}", "{schedule: [cron: 0 2 * * 0]}"
	for _, c := range []struct {
		name, first, second string
		opts                event.Options
		expectedPrefix      string
	}{
		{"one dispatchable workflow", "workflow_dispatch", "push", event.Options{Name: "workflow_dispatch"}, "a.yml:workflow_dispatch$"},
		{"two dispatchable workflows", "workflow_dispatch", "workflow_dispatch", event.Options{Name: "workflow_dispatch"}, "workflow_dispatch starts one workflow"},
		{"workflow in a variable", "workflow_dispatch", "workflow_dispatch", event.Options{Build: newBuild(buildenv.Build{Workflow: "b.yml"})}, "b.yml:workflow_dispatch$"},
		{"workflow without the trigger", "workflow_dispatch", "push", event.Options{Build: newBuild(buildenv.Build{Workflow: "b.yml"})}, `GHA_WORKFLOW selects the workflow "b.yml", which is not`},
		{"analysis", "workflow_dispatch", "workflow_dispatch", event.Options{Name: "workflow_dispatch", SkipSelection: true}, "a.yml:workflow_dispatch b.yml:workflow_dispatch$"},
		{"one cron expression", daily, daily, event.Options{Name: "schedule"}, "a.yml:schedule b.yml:schedule$"},
		{"two cron expressions", daily, weekly, event.Options{Name: "schedule"}, "schedule starts the workflows of one cron expression"},
		{"unknown cron expression", daily, weekly, event.Options{Schedule: "0 3 * * *"}, `--schedule is "0 3 * * *", which is not`},
		{"flag in a manual build", daily, weekly, event.Options{Schedule: "0 2 * * 0", Build: newBuild(buildenv.Build{})}, "b.yml:schedule$"},
	} {
		actual := matchWorkflows(t, map[string]string{"a.yml": c.first, "b.yml": c.second}, c.opts) + "$"
		if !strings.HasPrefix(actual, c.expectedPrefix) {
			t.Errorf("%s: expected %q, got %q", c.name, c.expectedPrefix, actual)
		}
	}
}

func TestRun_PullRequestUpdateMatchesBothEvents(t *testing.T) {
	build := newBuild(buildenv.Build{
		Event: "push", WebhookEvent: "push", Branch: "topic", PullRequest: buildenv.PullRequest{Number: 7, BaseBranch: "main"},
	})
	actual := matchWorkflows(t, map[string]string{
		"both.yml":       "[push, pull_request]",
		"main.yml":       "{push: {branches: [main]}, pull_request: }",
		"other-base.yml": "{pull_request: {branches: [next]}}",
		"push.yml":       "push",
		"target.yml":     "pull_request_target",
		"unverified.yml": "{push: {paths: [src]}, pull_request: }",
	}, event.Options{Build: build})
	if expected := "both.yml:push main.yml:pull_request push.yml:push unverified.yml:push both.yml:pull_request unverified.yml:pull_request"; actual != expected {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}
