package parsecmd_test

import (
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/parsecmd"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// newBuildEnv returns the environment of a build whose commit has the workflows a.yml and b.yml.
func newBuildEnv(t *testing.T) *cli.Env {
	dir := t.TempDir()
	for name, value := range map[string]string{
		"BUILDKITE_JOB_ID": "job", "BUILDKITE_BUILD_CHECKOUT_PATH": dir, "GITHUB_WORKFLOW_REF": "", "GIT_CONFIG_GLOBAL": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	if err := os.CopyFS(dir, fstest.MapFS{".github/workflows/a.yml": {}, ".github/workflows/b.yml": {}}); err != nil {
		t.Fatal(err)
	}
	for _, args := range []string{"init -q", "add -A", "-c user.name=mona -c user.email=mona@example.com commit -qm first"} {
		if output, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, output)
		}
	}
	return &cli.Env{Dir: dir, Stderr: io.Discard, Config: &config.Config{}}
}

func TestStage_FindTargetsInABuild(t *testing.T) {
	const a, b, absent = ".github/workflows/a.yml", ".github/workflows/b.yml", ".github/workflows/absent.yml"
	env := newBuildEnv(t)
	for _, c := range []struct {
		name, selected string
		stage          parsecmd.Stage
		expected       string // the targets' base names, or the error
	}{
		{"default", "", parsecmd.Stage{}, "a.yml b.yml"},
		{"selected by Buildkite", b, parsecmd.Stage{}, "b.yml"},
		{"path overrides selection", b, parsecmd.Stage{Paths: []string{a}}, "a.yml"},
		{"listed, one absent", "", parsecmd.Stage{Listed: []string{absent, a}}, "a.yml"},
		{"listed, all absent", "", parsecmd.Stage{Listed: []string{absent}}, parsecmd.ErrNoneListed.Error()},
		{"listed by base name", "", parsecmd.Stage{Listed: []string{"a.yml"}}, `the build's commit has no a.yml: did you mean "` + a + `"?`},
		{"selected but absent", absent, parsecmd.Stage{}, "the workflow that Buildkite selected, " + absent + ", is not in the build's commit"},
	} {
		t.Setenv("BUILDKITE_GITHUB_WORKFLOW_PATH", c.selected)
		targets, err := c.stage.FindTargets(t.Context(), env, stream.New(""))
		var results []string
		for _, target := range targets {
			results = append(results, path.Base(target.Path))
		}
		if err != nil {
			results = append(results, err.Error())
		}
		if actual := strings.Join(results, " "); actual != c.expected {
			t.Errorf("%s: expected %q, got %q", c.name, c.expected, actual)
		}
	}
}
