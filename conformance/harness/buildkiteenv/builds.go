// Package buildkiteenv runs gha as the jobs of real agents, on the Buildkite fake.
//
// An [Env] is a server, its agents and a repository. [RunScripts] gives one to each testscript file.
package buildkiteenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
)

// waitTimeout is long enough for a heavily loaded machine. On expiry, the error lists the state of each job.
const waitTimeout = 4 * time.Minute

// An Env keeps its files in Dir. The repository acme/widgets is in repo, and jobs
// check it out from a mirror. Agents read agent.toml, and their steps get $WORK.
type Env struct {
	*buildkite.Server
	Dir string

	bin string
	env []string
}

// RequireAgent returns the path of the real agent, and skips the test if it is not installed. The flags are scripts/setup-agent's.
func RequireAgent(t testing.TB, flags ...string) string {
	t.Helper()
	path, err := buildkite.FindInstalledAgent(harness.FindRepositoryRoot(t), flags...)
	if err != nil {
		harness.SkipOrFail(t, "%v", err)
	}
	return path
}

// NewEnv starts a server with no agents. The caller must close it.
func NewEnv(t testing.TB, agent, dir string) (*Env, error) {
	t.Helper()
	server, err := buildkite.Start(buildkite.Config{Agent: agent})
	if err != nil {
		return nil, err
	}
	testEnv := &Env{server, dir, harness.GetBinDir(t), harness.BuildEnviron(t, dir)}
	caseSettings, _ := os.ReadFile(testEnv.configPath()) // a test case may provide its own settings
	settings := fmt.Sprintf("%s\n[run]\npass-env = ['WORK']\n[buildkite]\napi-url = '%s/v2'\ngraphql-url = '%[2]s/graphql'\nruntimes = '%s/runtimes'\n", caseSettings, server.URL, dir)
	return testEnv, os.WriteFile(testEnv.configPath(), []byte(settings), 0o600)
}

func (s *Env) configPath() string { return filepath.Join(s.Dir, "agent.toml") }

// AddAgents starts agents. Unless installed is set, they have none of our tools.
func (s *Env) AddAgents(ctx context.Context, n int, installed bool, opts buildkite.AgentOptions) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	opts.Env = append([]string{"WORK=" + s.Dir, "GHA_CONFIG=" + s.configPath(), "GHA_MIRROR=" + filepath.Join(s.Dir, ".mirror")}, opts.Env...)
	opts.Env = append(opts.Env, harness.GetInstrumentationEnv()...)
	if installed {
		opts.Env = append(opts.Env, "PATH="+s.bin+":"+os.Getenv("PATH"))
	}
	_, err := s.StartAgents(ctx, n, opts)
	return err
}

// StartBuild commits the repository and starts a build whose importer runs a command line, with our tools on its PATH.
func (s *Env) StartBuild(t testing.TB, line string, opts buildkite.BuildOptions) (*buildkite.Build, error) {
	t.Helper()
	opts.Dir = filepath.Join(s.Dir, "repo")
	if out, status := harness.RunShell(t, opts.Dir, s.env, "set -e"+harness.CommitScript+`
git init -q --bare -b main "$GHA_MIRROR/acme/widgets.git" && git push -q "$GHA_MIRROR/acme/widgets.git" main`); status != 0 {
		return nil, fmt.Errorf("committing: %s", out)
	}
	opts.Command = fmt.Sprintf("set -o pipefail; PATH='%s':$PATH; %s", s.bin, line)
	return s.NewBuild(opts)
}

// WaitForOutcome waits for a build, and returns its state and then, in order of their keys, a line for each job.
func WaitForOutcome(ctx context.Context, b *buildkite.Build) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	state, err := b.Wait(ctx)
	var lines []string
	for _, j := range b.Jobs() {
		if j.Key == "importer" && j.State == buildkite.Passed && j.Attempt == 0 {
			continue
		}
		line := strings.TrimPrefix(j.Key, "gha:") + " " + string(j.State)
		if j.State == buildkite.Failed {
			line += fmt.Sprint(" ", j.ExitStatus)
		}
		if j.SoftFailed {
			line += " soft"
		}
		if j.Retried {
			line += " retried"
		}
		if j.Queue != "default" {
			line += " on " + j.Queue
		}
		lines = append(lines, line+"\n")
	}
	slices.Sort(lines)
	return string(state) + "\n" + strings.Join(lines, ""), err
}

// FormatLogs returns the logs of all a build's jobs.
func FormatLogs(b *buildkite.Build) string {
	var text strings.Builder
	for _, j := range b.Jobs() {
		fmt.Fprintf(&text, "==== %s\n%s\n", j.Key, j.Log)
	}
	return text.String()
}
