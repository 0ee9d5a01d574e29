package containers_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// startAgents starts two real agents that have Podman but none of our tools.
func startAgents(t *testing.T, agent string) *buildkiteenv.Env {
	t.Helper()
	dir, files := t.TempDir(), map[string]string{}
	for name, text := range harness.ReadArchive(t, "testdata/agents/workflows.txtar") {
		files[".github/workflows/"+name] = text
	}
	harness.CommitFiles(t, filepath.Join(dir, "repo"), harness.BuildEnviron(t, dir), files)
	env, err := buildkiteenv.NewEnv(t, agent, dir)
	harness.RequireNoError(t, err)
	t.Cleanup(func() { _ = env.Close() })
	harness.RequireNoError(t, env.AddAgents(t.Context(), 2, false, buildkite.AgentOptions{Env: append(harness.GetPodmanEnviron(), "HOME="+filepath.Join(dir, ".home"))}))
	return env
}

func TestOnAgents(t *testing.T) {
	agent, _ := filepath.Abs("buildkite-agent") // where OnPodman leaves its copy
	if _, err := os.Stat(agent); err != nil {
		agent = buildkiteenv.RequireAgent(t)
	}
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		env := startAgents(t, agent)
		runBuild := func(t *testing.T, workflow string, opts buildkite.BuildOptions, outcome string, texts ...string) {
			t.Helper()
			b, err := env.StartBuild(t, "gha upload --profile self-hosted .github/workflows/"+workflow, opts)
			harness.RequireNoError(t, err)
			actual, err := buildkiteenv.WaitForOutcome(t.Context(), b)
			if diff := cmp.Diff(outcome, actual); err != nil || diff != "" {
				t.Errorf("%v (-expected +actual):\n%s", err, diff)
			}
			for _, text := range texts {
				if !strings.Contains(buildkiteenv.FormatLogs(b), text) {
					t.Errorf("the logs lack %q", text)
				}
			}
			if t.Failed() {
				t.Fatal(buildkiteenv.FormatLogs(b))
			}
		}

		t.Run("services", func(t *testing.T) {
			runBuild(t, "services.yml", buildkite.BuildOptions{},
				"passed\nservices:container passed\nservices:host passed\nservices:plain passed\n", "host<+PONG>", "container<PONG>")
		})
		// The job without containers passes, which shows that it never downloads the executable.
		t.Run("a-changed-gha-container-is-refused", func(t *testing.T) {
			executable, err := os.ReadFile(filepath.Join(harness.GetBinDir(t), "gha-container"))
			harness.RequireNoError(t, err)
			runBuild(t, "services.yml", buildkite.BuildOptions{Tamper: func(a *buildkite.Artifact) bool {
				if bytes.Equal(a.Content, executable) {
					a.Content[len(a.Content)-1]++
				}
				return true
			}}, "failed\nservices:container failed 1\nservices:host failed 1\nservices:plain passed\n", "gha-container: ")
		})
		t.Run("identity-reaches-an-isolated-job", func(t *testing.T) {
			config := filepath.Join(env.Dir, "agent.toml")
			text, err := os.ReadFile(config)
			harness.RequireNoError(t, err)
			harness.RequireNoError(t, os.WriteFile(config, append(text, "[policy]\nisolate = 'always'\n"...), 0o600))
			defer func() { harness.RequireNoError(t, os.WriteFile(config, text, 0o600)) }()
			runBuild(t, "identity.yml", buildkite.BuildOptions{}, "passed\nidentity:isolated passed\nidentity:named passed\n", "isolated<3 parts>", "named<none>")
		})
		t.Run("a-fork-is-isolated", func(t *testing.T) {
			for repository, expected := range map[string]string{"acme": "isolated<no>\n", "other": "isolated<yes> agent<0> socket<0>"} {
				runBuild(t, "pull.yml", buildkite.BuildOptions{Branch: "feature", PullRequest: 7, Env: map[string]string{
					"BUILDKITE_PULL_REQUEST_REPO": "https://github.com/" + repository + "/widgets.git",
				}}, "passed\npull:look passed\n", expected)
			}
		})
	}, agent)
}
