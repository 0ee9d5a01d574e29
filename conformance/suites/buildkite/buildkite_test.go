// Package buildkite_test runs workflows as the jobs of real agents, on the Buildkite fake.
package buildkite_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/conformance/suites/behaviour"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	buildkiteenv.RunScripts(t, "testdata")
}

// TestBehaviour runs the behaviour cases of the local back end on two agents.
func TestBehaviour(t *testing.T) {
	t.Parallel()
	agent := buildkiteenv.RequireAgent(t)
	for _, c := range behaviour.LoadCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			if c.NeedsNode() {
				harness.RequireProgram(t, "node")
			}
			agentEnv, err := buildkiteenv.NewEnv(t, agent, t.TempDir())
			harness.RequireNoError(t, err)
			defer agentEnv.Close()
			harness.CommitFiles(t, filepath.Join(agentEnv.Dir, "repo"), harness.BuildEnviron(t, agentEnv.Dir), c.Files)
			harness.RequireNoError(t, agentEnv.AddAgents(t.Context(), 2, true, buildkite.AgentOptions{}))
			flags := (&behaviour.Case{Event: c.Event, Inputs: c.Inputs}).BuildEventFlags() // its variables come from Buildkite
			b, err := agentEnv.StartBuild(t, "gha upload '"+strings.Join(flags, "' '")+"' "+behaviour.Workflow, buildkite.BuildOptions{Services: buildServices(c)})
			harness.RequireNoError(t, err)
			outcome, err := buildkiteenv.WaitForOutcome(t.Context(), b)
			harness.RequireNoError(t, err)
			exit := 1
			if b.State() == buildkite.Passed {
				exit = 0
			}
			c.AssertOutcome(t, exit, outcome+buildkiteenv.FormatLogs(b), collectResults(t, b))
		})
	}
}

// buildServices returns the Buildkite services with a case's secrets and variables.
func buildServices(c *behaviour.Case) buildkite.Services {
	services := buildkite.Services{Secrets: map[string]buildkite.Secret{}, RepositoryVariables: map[string]string{}}
	for _, pair := range c.Secrets {
		name, value, _ := strings.Cut(pair, "=")
		services.Secrets[name] = buildkite.Secret{Value: value}
	}
	for _, pair := range c.Vars {
		name, value, _ := strings.Cut(pair, "=")
		services.RepositoryVariables[name] = value
	}
	return services
}

// collectResults returns a result record for each job: from its manifest or, if it took no agent, from its step.
func collectResults(t *testing.T, b *buildkite.Build) (records []byte) {
	t.Helper()
	add := func(job string, status stream.Status) {
		records = fmt.Appendf(records, `{"kind":"result","job":%q,"result":%q}`+"\n", job, status)
	}
	for _, a := range b.Artifacts() {
		if strings.HasPrefix(a.Path, "gha/result/") {
			var manifest struct{ Result stream.Result }
			harness.RequireNoError(t, json.Unmarshal(a.Content, &manifest))
			add(manifest.Result.Job, manifest.Result.Result)
		}
	}
	for _, j := range b.Jobs() {
		if j.State == buildkite.Broken || j.State == buildkite.WaitingFailed {
			add(strings.Split(j.Key, ":")[2], stream.Skipped)
		}
	}
	return records
}
