package security_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// TestCheckoutOnBuildkite needs both fakes at once: the real agent's helper requests a token from Buildkite, and Git sends it to GitHub.
func TestCheckoutOnBuildkite(t *testing.T) {
	t.Parallel()
	t.Run("checkout-helper-scope", func(t *testing.T) {
		fakeGitHub := github.Start(t)
		fakeGitHub.AddHostAlias("other.example")
		lib, app := fakeGitHub.CreatePrivateRepository("acme/lib"), fakeGitHub.CreatePrivateRepository("acme/app")
		commit := lib.Commit("main", github.Files{"file": "lib"})
		newSubmoduleFiles := func(url string) github.Files {
			return github.Files{"lib/": commit, ".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = " + url + "\n"}
		}
		app.Commit("main", newSubmoduleFiles(lib.URL()))
		app.Commit("far", newSubmoduleFiles("https://other.example/acme/lib.git"))
		token := fakeGitHub.NewToken(github.Scopes{Read: []string{"acme/app", "acme/lib"}})

		agentEnv, err := buildkiteenv.NewEnv(t, buildkiteenv.RequireAgent(t), t.TempDir())
		harness.RequireNoError(t, err)
		defer agentEnv.Close()
		harness.RequireNoError(t, os.CopyFS(filepath.Join(agentEnv.Dir, "repo", ".github", "workflows"), os.DirFS("testdata/checkout-helper-scope")))
		harness.RequireNoError(t, agentEnv.AddAgents(t.Context(), 2, true, buildkite.AgentOptions{Hosted: true, Env: fakeGitHub.Env()}))
		b, err := agentEnv.StartBuild(t, "gha upload", buildkite.BuildOptions{
			Env:  map[string]string{"BUILDKITE_USE_REPOSITORY_PROVIDER_GIT_CREDENTIALS": "true"},
			Mint: func(map[string]string) string { return token },
		})
		harness.RequireNoError(t, err)
		outcome, err := buildkiteenv.WaitForOutcome(t.Context(), b)
		harness.RequireNoError(t, err)
		if diff := cmp.Diff("failed\nci:far failed 1\nci:near passed\nci:other-server failed 1\n", outcome); diff != "" {
			t.Fatalf("-expected +actual:\n%s\n%s", diff, buildkiteenv.FormatLogs(b))
		}

		var requestedURLs []string
		for _, r := range b.Requests() {
			if strings.HasSuffix(r.Route, "/repository_access_token") {
				var body struct {
					URL string `json:"repo_url"`
				}
				harness.RequireNoError(t, json.Unmarshal([]byte(r.Body), &body))
				requestedURLs = append(requestedURLs, strings.TrimSuffix(body.URL, ".git"))
			}
		}
		slices.Sort(requestedURLs)
		if diff := cmp.Diff([]string{"https://github.com/acme/app", "https://github.com/acme/lib"}, slices.Compact(requestedURLs)); diff != "" {
			t.Errorf("the helper was asked for, -expected +actual:\n%s", diff)
		}
		otherHostRequests := slices.DeleteFunc(fakeGitHub.Requests(), func(r github.Request) bool { return !strings.HasPrefix(r.URL, "other.example/") })
		if len(otherHostRequests) < 2 || slices.ContainsFunc(otherHostRequests, func(r github.Request) bool { return r.Token != "" }) {
			t.Errorf("the other server must be tried by two jobs, without a token: %v", otherHostRequests)
		}
	})
}
