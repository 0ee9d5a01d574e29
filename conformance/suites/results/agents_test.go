package results_test

import (
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/shared/execution/service/results"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
)

// startAgents starts two real agents on one machine, with a configuration.
func startAgents(t *testing.T, config string) *buildkiteenv.Env {
	t.Helper()
	dir, agent := t.TempDir(), buildkiteenv.RequireAgent(t)
	files := map[string]string{"toolkit/action.yml": toolkitActionMetadata, "toolkit/driver.mjs": formatLoaderScript(t, "newest")}
	for name, text := range harness.ReadArchive(t, "testdata/agents/workflows.txtar") {
		files[".github/workflows/"+name] = text
	}
	harness.CommitFiles(t, filepath.Join(dir, "repo"), harness.BuildEnviron(t, dir), files)
	harness.RequireNoError(t, os.WriteFile(filepath.Join(dir, "agent.toml"), []byte(config), 0o600))
	env, err := buildkiteenv.NewEnv(t, agent, dir)
	harness.RequireNoError(t, err)
	t.Cleanup(func() { _ = env.Close() })
	harness.RequireNoError(t, env.AddAgents(t.Context(), 2, true, buildkite.AgentOptions{Env: []string{"HOME=" + filepath.Join(dir, ".home")}}))
	return env
}

// runPassingBuild runs a build that must pass and print expected, and returns its logs.
func runPassingBuild(t *testing.T, env *buildkiteenv.Env, line string, opts buildkite.BuildOptions, expected string) string {
	t.Helper()
	b, err := env.StartBuild(t, "cd .github/workflows && "+line, opts)
	harness.RequireNoError(t, err)
	outcome, err := buildkiteenv.WaitForOutcome(t.Context(), b)
	logs := buildkiteenv.FormatLogs(b)
	if err != nil || b.State() != buildkite.Passed || !strings.Contains(logs, expected) {
		t.Fatalf("expected a passing build that prints %q, got %s%v\n%s", expected, outcome, err, logs)
	}
	return logs
}

// startCacheService starts a fake of Buildkite's cache service. It accepts any token and records it in tokens.
func startCacheService(t *testing.T, tokens *sync.Map) string {
	t.Helper()
	access := cache.Access{Mode: cache.Write, Scopes: []string{"all"}}
	service, err := results.Start(results.Options{Cache: &cache.Dir{Root: t.TempDir(), Limit: 1 << 30, Access: access}, Access: access})
	harness.RequireNoError(t, err)
	t.Cleanup(func() { service.Close() })
	target, err := url.Parse(service.Env()["ACTIONS_RESULTS_URL"])
	harness.RequireNoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			tokens.Store(token, true)
			r.Header.Set("Authorization", "Bearer "+service.Token())
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRoundTripsAcrossAgents(t *testing.T) {
	t.Parallel()
	var tokens sync.Map
	env := startAgents(t, "[storage]\ncache-url = '"+startCacheService(t, &tokens)+"'")
	logs := runPassingBuild(t, env, "gha upload round-trip.yml", buildkite.BuildOptions{CacheTokens: true}, "round trip done")

	// Jobs print their environment in hex, which no redactor would hide.
	wasPrinted := func(text string) bool { return strings.Contains(logs, hex.EncodeToString([]byte(text))) }
	tokenCount := 0
	for token := range tokens.Range {
		if tokenCount++; wasPrinted(token.(string)) || !wasPrinted("ACTIONS_RUNTIME_TOKEN") {
			t.Error("a job had Buildkite's cache token, or printed no environment")
		}
	}
	if tokenCount != 4 {
		t.Errorf("the cache service saw %d tokens, expected one for each of the 4 jobs that use it", tokenCount)
	}
}

// No cache service is configured, so the cache is a directory on the machine.
func TestBuildkite_RejectsTamperedArtifacts(t *testing.T) {
	t.Parallel()
	runPassingBuild(t, startAgents(t, ""), "gha upload tampered.yml", buildkite.BuildOptions{Tamper: func(a *buildkite.Artifact) bool {
		if path.Base(a.Path) == "changed.zip" {
			a.Content[len(a.Content)/2]++
		}
		return path.Base(a.Path) != "lost.zip"
	}}, "both were refused")
}

func TestSharedAgent_PreventsCachePoisoning(t *testing.T) {
	t.Parallel()
	const (
		upload           = "gha upload poison.yml"
		uploadAsMainPush = `sed "s/HEAD/$(git rev-parse HEAD)/" push-to-main.json > "$WORK/event.json" && ` + upload + ` --event-path "$WORK/event.json"`
	)
	env := startAgents(t, "")
	runPassingBuild(t, env, upload, buildkite.BuildOptions{Branch: "feature", PullRequest: 7}, "saved true")
	runPassingBuild(t, env, uploadAsMainPush, buildkite.BuildOptions{Branch: "feature"}, "saved true")
	runPassingBuild(t, env, uploadAsMainPush, buildkite.BuildOptions{Repository: "https://github.com/evil/other.git"}, "saved true")
	runPassingBuild(t, env, upload, buildkite.BuildOptions{}, "saved true")
	runPassingBuild(t, env, upload, buildkite.BuildOptions{Branch: "other"}, "found an entry")
}
