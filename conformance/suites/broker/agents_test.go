package broker_test

import (
	"encoding/base64"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	harness.RunScripts(t, testscript.Params{Dir: "testdata/scripts"})
}

func newTestEnvWithAgents(t *testing.T, agentCount int, lifetime time.Duration) *testEnv {
	t.Helper()
	env := newTestEnv(t, buildkiteenv.RequireAgent(t), lifetime)
	harness.RequireNoError(t, env.AddAgents(t.Context(), agentCount, true, buildkite.AgentOptions{Env: env.fakeGitHub.Env()}))
	return env
}

// runWorkflow uploads workflow, waits for its build and matches the outcome against expected.
func (env *testEnv) runWorkflow(t *testing.T, workflow string, options buildkite.BuildOptions, expected string) *buildkite.Build {
	t.Helper()
	options.Commit = env.commit
	options.Command = "git init -q && git fetch -q " + env.repo.Dir + " main && git checkout -q FETCH_HEAD && gha upload .github/workflows/" + workflow
	build, err := env.NewBuild(options)
	harness.RequireNoError(t, err)
	outcome, err := buildkiteenv.WaitForOutcome(t.Context(), build)
	assertMatches(t, outcome, expected)
	if err != nil || t.Failed() {
		t.Fatalf("%v\n%s", err, buildkiteenv.FormatLogs(build))
	}
	return build
}

// countUnrevokedTokens counts the tokens that have not been revoked. One is the broker's own.
func (env *testEnv) countUnrevokedTokens() (count int) {
	for _, grant := range env.app.Issued() {
		if !grant.Revoked {
			count++
		}
	}
	return count
}

func TestAgent_PushesOnlyWithGrantedScope(t *testing.T) {
	t.Parallel()
	env := newTestEnvWithAgents(t, 2, time.Hour)
	build := env.runWorkflow(t, "release.yml", buildkite.BuildOptions{}, `\Afailed\nrelease:publish passed\nrelease:sibling failed 1\n\z`)
	assertMatches(t, build.Job("gha:release:sibling").Log, "Write access to repository not granted")
	env.repo.RunGit("", "update-ref", "refs/pull/7/head", env.commit)
	build = env.runWorkflow(t, "release.yml", buildkite.BuildOptions{PullRequest: 7}, `\Afailed\nrelease:publish failed 1\nrelease:sibling failed 1\n\z`)
	assertMatches(t, build.Job("gha:release:publish").Log, "Write access to repository not granted")
	build = env.runWorkflow(t, "release.yml", buildkite.BuildOptions{Branch: "feature"}, `release:publish failed 1`)
	assertMatches(t, build.Job("gha:release:publish").Log, "GITHUB_TOKEN has only contents: read: its issuer withheld contents: write")

	assertMatches(t, env.repo.RunGit("", "tag"), `\Apublish-1\z`)
	if issued, unrevoked := len(env.app.Issued()), env.countUnrevokedTokens(); issued != 7 || unrevoked != 1 {
		t.Errorf("expected 7 tokens with 1 unrevoked, got %d with %d", issued, unrevoked)
	}
}

// Tokens last five minutes here, so each step gets a new one. The job's key ends in a hash.
func TestAgent_RenewsAndRevokesTokens(t *testing.T) {
	t.Parallel()
	env := newTestEnvWithAgents(t, 1, 5*time.Minute)
	log := buildkiteenv.FormatLogs(env.runWorkflow(t, "long.job.yaml", buildkite.BuildOptions{}, `\Apassed\nlong_job:call:0:work:0::\w+ passed\n\z`))
	stepTokens, err := os.ReadFile(filepath.Join(env.Dir, "seen"))
	harness.RequireNoError(t, err)
	steps := map[string]bool{}
	for line := range strings.Lines(string(stepTokens)) {
		actual := strings.Fields(line)
		token := actual[0]
		if diff := cmp.Diff([]string{token, token, token}, actual); diff != "" {
			t.Errorf("a step has tokens of different ages:\n%s", diff)
		}
		if diff := cmp.Diff(github.Grant{Repositories: []string{"widgets"}, Permissions: scopes{"contents": "write"}, Revoked: true}, env.app.Issued()[token]); diff != "" {
			t.Error(diff)
		}
		if strings.Contains(log, token) || strings.Contains(log, base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))) {
			t.Errorf("the log contains a token:\n%s", log)
		}
		steps[token] = true
	}
	if len(steps) != 3 || env.countUnrevokedTokens() != 1 {
		t.Errorf("expected 3 tokens in steps with 1 unrevoked, got %d with %d", len(steps), env.countUnrevokedTokens())
	}
}

func TestAgent_ChecksOutWithGitHelper(t *testing.T) {
	t.Parallel()
	env := newTestEnvWithAgents(t, 1, time.Hour)
	build := env.runWorkflow(t, "tokenless.yml", buildkite.BuildOptions{}, `\Afailed\ntokenless:fetch passed\ntokenless:other failed 1\n\z`)
	assertMatches(t, build.Job("gha:tokenless:other").Log, `"acme/other" is not among the repositories that the pipeline widgets may check out`)
	for _, grant := range env.app.Issued() {
		if diff := cmp.Diff(github.Grant{Repositories: []string{"widgets"}, Permissions: scopes{"contents": "read"}}, grant); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAgent_RetriesOutageButNotDenial(t *testing.T) {
	t.Parallel()
	env := newTestEnvWithAgents(t, 1, time.Hour)
	env.fakeGitHub.InjectFault(github.Fault{When: func(r github.Request) bool { return r.Method == http.MethodPost && strings.HasPrefix(r.URL, "api.") }, Times: 1, Status: http.StatusBadGateway})
	build := env.runWorkflow(t, "outage.yml", buildkite.BuildOptions{}, `\Apassed\noutage:use failed \d+ retried\noutage:use passed\n\z`)
	assertMatches(t, buildkiteenv.FormatLogs(build), "the broker is unavailable: minting a token on GitHub")
	build = env.runWorkflow(t, "outage.yml", buildkite.BuildOptions{Pipeline: "unlisted"}, `\Afailed\noutage:use failed 1\n\z`)
	assertMatches(t, buildkiteenv.FormatLogs(build), "the broker denied the request: the pipeline acme/unlisted is not in the broker's configuration")
}
