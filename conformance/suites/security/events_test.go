package security_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/fakes/agentcli"
	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

func TestEvents(t *testing.T) {
	agentcli.RunScripts(t, "testdata/events")
	t.Run("release-provenance/token", testReleaseToken)
}

// The fake would give either release a token, so the one for HEAD must not ask.
func testReleaseToken(t *testing.T) {
	t.Parallel()
	env := harness.NewEnv(t, harness.EnvOptions{Files: map[string]string{
		".github/workflows/release.yml": "on: release\njobs: {a: {runs-on: ubuntu-latest, steps: [run: 'test -n \"${{ github.token }}\"']}}",
	}})
	env.MustRunShell(t, "git tag v1")
	server, err := buildkite.Start(buildkite.Config{Agent: buildkiteenv.RequireAgent(t)})
	harness.RequireNoError(t, err)
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	// With this experiment the agent hides that the commit was HEAD.
	if _, err := server.StartAgents(ctx, 1, buildkite.AgentOptions{Hosted: true, Args: []string{"--experiment", "resolve-commit-after-checkout"}}); err != nil {
		t.Fatal(err)
	}
	for commit, expected := range map[string]buildkite.State{"": buildkite.Passed, "HEAD": buildkite.Failed} {
		b, err := server.NewBuild(buildkite.BuildOptions{
			Command: harness.GetBinDir(t) + "/gha upload", Dir: env.WorkDir, Commit: commit, Tag: "v1", Event: "release", WorkflowTokens: true,
			Webhook: `{"action": "published", "release": {"tag_name": "v1"}, "repository": {"full_name": "acme/widgets"}}`,
		})
		harness.RequireNoError(t, err)
		state, err := b.Wait(ctx)
		isTokenRequested := slices.ContainsFunc(b.Requests(), func(r buildkite.Request) bool { return strings.Contains(r.URL, "github_workflow_access_token") })
		if err != nil || state != expected || isTokenRequested != (expected == buildkite.Passed) || b.Job("importer").State != buildkite.Passed {
			t.Errorf("commit %q: the build is %s, expected %s; asked for a token: %t; error %v\n%s", commit, state, expected, isTokenRequested, err, b.Jobs()[len(b.Jobs())-1].Log)
		}
	}
}
