package buildkite_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
)

// shared is the server that most tests use: two agents on the default queue and a hosted one on "hosted".
var shared struct {
	once   sync.Once
	server *buildkite.Server
	err    error
}

func TestMain(m *testing.M) {
	m.Run()
	if shared.server != nil {
		shared.server.Close()
	}
}

func findAgentPath(t testing.TB) string {
	t.Helper()
	path, err := buildkite.FindInstalledAgent(harness.FindRepositoryRoot(t))
	if err != nil {
		harness.SkipOrFail(t, "%v", err)
	}
	return path
}

// newTimeoutContext is generous enough for any machine. On expiry, the error lists the state of each job.
func newTimeoutContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func requireValue[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		harness.RequireNoError(t, err)
		return v
	}
}

func getSharedServer(t testing.TB) *buildkite.Server {
	t.Helper()
	agent := findAgentPath(t)
	shared.once.Do(func() {
		config := buildkite.Config{Agent: agent, Quotas: buildkite.Quotas{JobsPerUpload: 20}}
		if shared.server, shared.err = buildkite.Start(config); shared.err == nil {
			_, shared.err = shared.server.StartAgents(newTimeoutContext(t), 2, buildkite.AgentOptions{Tags: []string{"os=linux"}})
		}
		if shared.err == nil {
			_, shared.err = shared.server.StartAgents(newTimeoutContext(t), 1, buildkite.AgentOptions{Queue: "hosted", Hosted: true})
		}
	})
	return requireValue(shared.server, shared.err)(t)
}

func startOwnServer(t testing.TB, agents int, opts buildkite.AgentOptions) *buildkite.Server {
	t.Helper()
	s := requireValue(buildkite.Start(buildkite.Config{Agent: findAgentPath(t)}))(t)
	t.Cleanup(func() { harness.RequireNoError(t, s.Close()) })
	requireValue(s.StartAgents(newTimeoutContext(t), agents, opts))(t)
	return s
}

func startBuild(t testing.TB, opts buildkite.BuildOptions) *buildkite.Build {
	t.Helper()
	return requireValue(getSharedServer(t).NewBuild(opts))(t)
}

// formatOutcome waits for a build, and returns its state and then a line for each job that has a key.
func formatOutcome(t testing.TB, b *buildkite.Build) string {
	t.Helper()
	var lines strings.Builder
	fmt.Fprintln(&lines, requireValue(b.Wait(newTimeoutContext(t)))(t))
	for _, j := range b.Jobs() {
		if j.Key == "" || j.Key == "importer" && j.State == buildkite.Passed {
			continue
		}
		line := []any{j.Key, j.State}
		if j.Group != "" {
			line[0] = j.Group + "/" + j.Key
		}
		if j.State == buildkite.Failed {
			line = append(line, j.ExitStatus)
		}
		if j.SoftFailed {
			line = append(line, "soft")
		}
		fmt.Fprintln(&lines, line...)
	}
	return lines.String()
}

func assertOutcome(t testing.TB, b *buildkite.Build, expected string) {
	t.Helper()
	if diff := gocmp.Diff(strings.TrimSpace(expected), strings.TrimSpace(formatOutcome(t, b))); diff != "" {
		t.Errorf("outcome (-expected +actual):\n%s", diff)
		for _, j := range b.Jobs() {
			t.Logf("%s:\n%s", cmp.Or(j.Key, j.Label), j.Log)
		}
	}
}

// TestCases has the real agent upload each case's pipeline.yml, and compares
// the build with its `expected`. Jobs find the case's files in $CASE.
func TestCases(t *testing.T) {
	for _, path := range requireValue(filepath.Glob("testdata/*.txtar"))(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			harness.RequireNoError(t, os.CopyFS(dir, requireValue(txtar.FS(requireValue(txtar.ParseFile(path))(t)))(t)))
			b := startBuild(t, buildkite.BuildOptions{
				Command: "buildkite-agent pipeline upload --no-interpolation $CASE/pipeline.yml", Env: map[string]string{"CASE": dir},
			})
			assertOutcome(t, b, string(requireValue(os.ReadFile(filepath.Join(dir, "expected")))(t)))
		})
	}
}

func newRepository(t testing.TB, path, content string) string {
	t.Helper()
	dir := t.TempDir()
	harness.RequireNoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
	harness.RequireNoError(t, os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600))
	git := exec.Command("sh", "-ec", "git init -q -b main; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm First")
	git.Dir, git.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	harness.RequireNoError(t, git.Run())
	return dir
}

// BenchmarkJob is the time from one trivial job's start to the next's.
func BenchmarkJob(b *testing.B) {
	for name, dir := range map[string]string{"bare": "", "checkout": newRepository(b, "file", "")} {
		b.Run(name, func(b *testing.B) {
			getSharedServer(b)
			for b.Loop() {
				assertOutcome(b, startBuild(b, buildkite.BuildOptions{Command: "true", Dir: dir}), "passed")
			}
		})
	}
}
