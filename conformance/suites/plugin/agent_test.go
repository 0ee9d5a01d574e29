package plugin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

const workflowTemplate = `
on: {push: {paths: [%s]}, pull_request: }
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - run: echo "$GITHUB_WORKFLOW ran for $GITHUB_EVENT_NAME on $GITHUB_REF with" $(ls src)
`

// A pluginFixture is an agent, a clone of the plugin, and a repository to build.
type pluginFixture struct {
	*buildkite.Server
	env *harness.Env
}

// newPluginFixture commits the working copy of the plugin to gha.git, and creates widgets.git,
// where main has changed src/ and pull request 7 adds to it.
func newPluginFixture(t *testing.T, agentEnv ...string) *pluginFixture {
	t.Helper()
	agent := buildkiteenv.RequireAgent(t)
	fixture := &pluginFixture{env: harness.NewEnv(t, harness.EnvOptions{Files: map[string]string{
		".github/workflows/code.yml": "name: code" + fmt.Sprintf(workflowTemplate, "src/*"),
		".github/workflows/docs.yml": "name: docs" + fmt.Sprintf(workflowTemplate, "docs/*"),
		".github/workflows/mac.yml":  "on: push\njobs: {mac: {runs-on: macos-14, steps: [run: uname]}}",
	}})}
	fixture.env.MustRunShell(t, `cd ..; git init -q --bare -b main gha.git
		git -C "$1" --git-dir="$PWD/gha.git" --work-tree=. add scripts/plugin
		git --git-dir=gha.git --work-tree="$1" commit -qm plugin
		cd widgets; mkdir src; add() { touch src/$1; git add src; git commit -qm $1; }
		git checkout -qb topic; add b; git checkout -q main; mkdir -p src; add a
		git checkout -q --detach; git merge -q topic -m merge
		git init -q --bare -b main ../.mirror/acme/widgets.git
		git push -q ../.mirror/acme/widgets.git main topic topic:refs/pull/7/head HEAD:refs/pull/7/merge`, harness.FindRepositoryRoot(t))
	var err error
	fixture.Server, err = buildkite.Start(buildkite.Config{Agent: agent})
	harness.RequireNoError(t, err)
	t.Cleanup(func() { fixture.Close() })
	if _, err := fixture.StartAgents(t.Context(), 1, buildkite.AgentOptions{Env: append(agentEnv, "GHA_MIRROR="+filepath.Join(fixture.env.RootDir, ".mirror"))}); err != nil {
		t.Fatal(err)
	}
	return fixture
}

func (fixture *pluginFixture) resolveCommit(t *testing.T, revision string) string {
	t.Helper()
	return strings.TrimSpace(fixture.env.MustRunShell(t, `git rev-parse "$1"`, revision))
}

// runBuild runs the plugin with the YAML keys given, and asserts the build's state and that its logs contain texts.
func (fixture *pluginFixture) runBuild(t *testing.T, opts buildkite.BuildOptions, keys string, expected buildkite.State, texts ...string) string {
	t.Helper()
	opts.Dir = filepath.Join(fixture.env.RootDir, ".mirror", "acme", "widgets.git")
	opts.Steps = fmt.Sprintf(`steps: [{key: importer, plugins: [{"file://%s/gha.git/scripts/plugin#main": {%s}}]}]`, fixture.env.RootDir, keys)
	b, err := fixture.NewBuild(opts)
	harness.RequireNoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	state, err := b.Wait(ctx)
	var logs strings.Builder
	for _, job := range b.Jobs() {
		logs.WriteString(job.Log)
	}
	if err != nil || state != expected {
		t.Fatalf("expected build state %s, got %s; error %v\n%s", expected, state, err, &logs)
	}
	for _, text := range texts {
		if !strings.Contains(logs.String(), text) {
			t.Errorf("expected a job log to contain %q:\n%s", text, &logs)
		}
	}
	return logs.String()
}

const (
	codeWorkflowKey = "workflow: .github/workflows/code.yml, "
	runnersKey      = "runners: [{runs-on: ubuntu-latest, queue: default}], "
)

func (fixture *pluginFixture) newPushOptions(t *testing.T) buildkite.BuildOptions {
	t.Helper()
	return buildkite.BuildOptions{Event: "push", Webhook: fmt.Sprintf(
		`{"ref": "refs/heads/main", "before": %q, "after": %q, "repository": {"full_name": "acme/widgets"}}`, fixture.resolveCommit(t, "main~"), fixture.resolveCommit(t, "main"))}
}

func TestPlugin_UsesInstalledTools(t *testing.T) {
	t.Parallel()
	agent := buildkiteenv.RequireAgent(t)
	fixture := newPluginFixture(t, "PATH="+strings.Join([]string{harness.GetBinDir(t), filepath.Dir(agent), os.Getenv("PATH")}, ":"))
	t.Run("push", func(t *testing.T) {
		logs := fixture.runBuild(t, fixture.newPushOptions(t), runnersKey+"experimental-runner-user: true, workflows: [.github/workflows/code.yml, .github/workflows/docs.yml, gone.yml]", buildkite.Passed,
			"using "+harness.GetBinDir(t), "code ran for push on refs/heads/main with a\n", "skipping gone.yml", "experimental-runner-user has no effect")
		if strings.Contains(logs, "docs ran") {
			t.Error("a workflow ran whose paths did not change")
		}
	})
	t.Run("base name", func(t *testing.T) {
		fixture.runBuild(t, fixture.newPushOptions(t), runnersKey+"workflow: code.yml", buildkite.Failed, `did you mean ".github/workflows/code.yml"?`)
	})
	t.Run("no webhook", func(t *testing.T) {
		fixture.runBuild(t, buildkite.BuildOptions{}, codeWorkflowKey+runnersKey, buildkite.Failed, "the build has no push webhook")
	})
	pullRequestOptions := buildkite.BuildOptions{PullRequest: 7, Branch: "topic", Commit: fixture.resolveCommit(t, "topic")}
	t.Run("head", func(t *testing.T) {
		fixture.runBuild(t, pullRequestOptions, codeWorkflowKey+runnersKey, buildkite.Passed, "building the head commit", "pull_request on refs/pull/7/head with b\n")
	})
	t.Run("merge", func(t *testing.T) {
		fixture.runBuild(t, pullRequestOptions, codeWorkflowKey+runnersKey+"pull-request-commit: merge", buildkite.Passed, "building the merge commit", "pull_request on refs/pull/7/merge with a b\n")
	})
	t.Run("selected", func(t *testing.T) {
		selected := pullRequestOptions
		selected.Env = map[string]string{"BUILDKITE_GITHUB_WORKFLOW_PATH": ".github/workflows/docs.yml"}
		if strings.Contains(fixture.runBuild(t, selected, runnersKey, buildkite.Passed, "docs ran for pull_request"), "code ran") {
			t.Error("a workflow ran that was not selected")
		}
	})
	for keys, expected := range map[string]string{
		"worklow: a.yml":      `unknown key "worklow": did you mean "workflow"?`,
		"workflow: '*.yml'":   "must be the path of one YAML file",
		"workflow: ../ci.yml": "must be the path of one YAML file",
		"":                    "neither the plugin's configuration nor Buildkite names a workflow",
	} {
		t.Run("invalid configuration", func(t *testing.T) { fixture.runBuild(t, buildkite.BuildOptions{}, keys, buildkite.Failed, expected) })
	}
	t.Run("nothing to upload", func(t *testing.T) {
		fixture.runBuild(t, buildkite.BuildOptions{}, "workflow: gone.yml", buildkite.Passed, "nothing to upload")
	})
}

func TestPlugin_DownloadsRelease(t *testing.T) {
	t.Parallel()
	harness.RequireProgram(t, "curl")
	fixture := newPluginFixture(t)
	// The tools under test are published for this platform, and a fake gha-exec for macOS.
	version := fixture.env.MustRunShell(t, `version=$(gha --version); version=${version#gha }; mkdir -p releases/download/$version; cd releases/download/$version
		mkdir -p gha_${version}_{$1,darwin_amd64}/bin; cp "$2"/gha{,-exec} gha_${version}_$1/bin
		printf '#!/bin/sh\necho the runtime for a Mac' | install /dev/stdin gha_${version}_darwin_amd64/bin/gha-exec
		for name in *; do tar -cf - $name | gzip -1 >$name.tar.gz; done
		{ sha256sum *.gz || shasum -a 256 *.gz; } >checksums.txt; printf %s $version`, runtime.GOOS+"_"+runtime.GOARCH, harness.GetBinDir(t))
	releases := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(fixture.env.WorkDir, "releases"))))
	defer releases.Close()
	keys := fmt.Sprintf("version: %q, release-url: %q, ", version, releases.URL)
	fixture.runBuild(t, fixture.newPushOptions(t), codeWorkflowKey+runnersKey+keys, buildkite.Passed, "/releases/", "code ran for push")

	// The other platform's job gets that platform's program.
	fixture.runBuild(t, fixture.newPushOptions(t), keys+"workflow: .github/workflows/mac.yml, runners: [{runs-on: macos-14, queue: default, platform: darwin/amd64}]",
		buildkite.Passed, "/darwin/amd64/bin", "the runtime for a Mac")
}
