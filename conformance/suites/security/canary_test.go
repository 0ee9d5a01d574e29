package security_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// A canary holds credentials that must never be stored or printed, and a repository whose workflows print them.
type canary struct {
	*testing.T
	dir, repo            string
	secret, lines, token string
	uniqueParts          []string // the unique parts of those
}

func newCanary(t *testing.T) *canary {
	t.Parallel()
	harness.RequireProgram(t, "jq")
	harness.RequireProgram(t, "ps")
	c := &canary{T: t, dir: t.TempDir(), uniqueParts: []string{rand.Text(), rand.Text(), rand.Text(), rand.Text()}}
	c.secret, c.lines, c.token = "s/+"+c.uniqueParts[0], fmt.Sprintf("{\"%s\"\n  %s &\n", c.uniqueParts[1], c.uniqueParts[2]), "ghs_"+c.uniqueParts[3]
	c.repo = filepath.Join(c.dir, "repo")
	harness.CommitFiles(t, c.repo, harness.BuildEnviron(t, c.dir), harness.ReadArchive(t, "testdata/canary.txtar"))

	reports := startReportCollector(filepath.Join(c.dir, "reports"))
	t.Cleanup(reports.Close)
	harness.RequireNoError(t, os.WriteFile(filepath.Join(c.dir, "agent.toml"),
		fmt.Appendf(nil, "environments.staging = {}\nbugsnag = {api-key = 'key', endpoint = %q}\n", reports.URL), 0o666))
	return c
}

// createTracingPath returns a PATH with our tools, and with wrappers of programs that log their arguments.
func (c *canary) createTracingPath(programs ...string) string {
	dir := c.TempDir()
	for _, program := range programs {
		target, err := exec.LookPath(program)
		harness.RequireNoError(c, err)
		script := fmt.Sprintf("#!/bin/sh\necho \"started ${0##*/} $*\" >> '%s/processes'\nexec '%s' \"$@\"\n", c.dir, target)
		harness.RequireNoError(c, os.WriteFile(filepath.Join(dir, filepath.Base(program)), []byte(script), 0o777))
	}
	return "PATH=" + strings.Join([]string{dir, harness.GetBinDir(c), os.Getenv("PATH")}, string(os.PathListSeparator))
}

// assertNoCredential fails the test if text holds a credential: plain, in hex, or in base64 at any alignment.
// JSON and URL encoding leave the unique parts as they are.
func (c *canary) assertNoCredential(source, text string) {
	c.Helper()
	text = strings.ReplaceAll(text, "\n", "") // base64 wraps its lines
	for _, uniquePart := range c.uniqueParts {
		forms := []string{uniquePart, hex.EncodeToString([]byte(uniquePart))}
		for shift := range 3 {
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(uniquePart[shift:shift+21])))
		}
		for _, form := range forms {
			if i := strings.Index(text, form); i >= 0 {
				c.Errorf("%s holds a credential: %q", source, text[max(i-80, 0):i+len(form)])
			}
		}
	}
}

// assertNoCredentialInFiles covers leftover files, and the logs of process arguments and error reports.
func (c *canary) assertNoCredentialInFiles(root string) {
	harness.RequireNoError(c, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		c.assertNoCredential("a file's name", path)
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path) // an idle agent can delete its files at any time
			c.assertNoCredential(path, string(text))
		}
		return nil
	}))
}

// requireCount fails unless text contains part at least count times, so that a test cannot pass because nothing ran.
func (c *canary) requireCount(source, text, part string, count int) {
	c.Helper()
	if actual := strings.Count(text, part); actual < count {
		c.Fatalf("%s has %q %d times, expected %d:\n%s", source, part, actual, count, text)
	}
}

func (c *canary) requireFileContains(name, part string) {
	c.Helper()
	c.requireCount(name, harness.ReadFile(c, filepath.Join(c.dir, name)), part, 1)
}

func TestCanary_LocalRunLeaksNoCredential(t *testing.T) {
	c := newCanary(t)
	env := append(harness.BuildEnviron(t, c.dir), "WORK="+c.dir, "GHA_CONFIG="+filepath.Join(c.dir, "agent.toml"),
		"CANARY="+c.secret, "LINES="+c.lines, "GITHUB_TOKEN="+c.token, c.createTracingPath("git"))
	log, _ := harness.RunShell(t, c.repo, env, `
flags='--secret CANARY --secret LINES --pass-env WORK --verbose --debug'
gha-parse .github/workflows/ends.yml | gha-lock | gha-plan | gha-verify | gha-exec $flags --secret GITHUB_TOKEN

sed '1i token.command = ["sh", "-c", "echo $GITHUB_TOKEN | tee /dev/stderr; exit 75"]' "$GHA_CONFIG" > ../outage.toml
gha run $flags --config ../outage.toml --results - .github/workflows/outage.yml

gha run $flags --secret GITHUB_TOKEN --results - .github/workflows/cancelled.yml &
while kill -0 $! && ! [ -s ../running ]; do sleep 0.05; done
kill -TERM $!
wait`)
	c.requireCount("the log", log, "spilled<42>", 5)
	for _, reason := range []string{"completed", "step-failed", "outage", "interrupted"} {
		c.requireCount("the results", log, `"reason":"`+reason, 1)
	}
	c.requireFileContains("processes", "started git")
	c.requireFileContains("reports", "outage")
	c.assertNoCredential("the log or the stream", log)
	c.assertNoCredentialInFiles(c.dir)
}

func TestCanary_BuildkiteJobLeaksNoCredential(t *testing.T) {
	c := newCanary(t)
	agentEnv, err := buildkiteenv.NewEnv(t, buildkiteenv.RequireAgent(t), c.dir)
	harness.RequireNoError(t, err)
	defer agentEnv.Close()
	harness.RequireNoError(t, agentEnv.AddAgents(t.Context(), 2, false, buildkite.AgentOptions{Hosted: true, Env: []string{c.createTracingPath("git", buildkiteenv.RequireAgent(t))}}))

	agents := map[string]bool{}
	for workflow, expected := range map[string]struct {
		state      buildkite.State
		printCount int
	}{"ends": {buildkite.Failed, 4}, "outage": {buildkite.Failed, 0}, "cancelled": {buildkite.Canceled, 1}} {
		b, err := agentEnv.StartBuild(t, "gha upload .github/workflows/"+workflow+".yml", buildkite.BuildOptions{
			Env:            map[string]string{"ACTIONS_STEP_DEBUG": "true"},
			Faults:         []buildkite.Fault{{Step: "gha:outage:outage", Route: "secrets", Status: 401}},
			Secrets:        map[string]buildkite.Secret{"CANARY": {Value: c.secret}, "LINES": {Value: c.lines}},
			WorkflowTokens: true, Mint: func(map[string]string) string { return c.token },
		})
		harness.RequireNoError(t, err)
		if expected.state == buildkite.Canceled {
			_, err := b.WaitFor(t.Context(), "gha:cancelled:cancelled", func(j buildkite.Job) bool {
				return j.State.IsDone() || strings.Contains(j.Log, "waiting<42>")
			})
			harness.RequireNoError(t, err)
			harness.RequireNoError(t, b.Cancel())
		}
		outcome, err := buildkiteenv.WaitForOutcome(t.Context(), b)
		harness.RequireNoError(t, err)
		c.requireCount("the outcome", outcome, string(expected.state)+"\n", 1)
		c.requireCount("the log", buildkiteenv.FormatLogs(b), "spilled<42>", expected.printCount)

		c.assertNoCredential("a log", buildkiteenv.FormatLogs(b))
		c.assertNoCredential("the pipeline, the annotations or the meta-data", fmt.Sprint(b.Uploads(), b.Annotations(), b.MetaData()))
		for _, a := range b.Artifacts() {
			c.assertNoCredential(a.Path, a.Path+string(a.Content))
		}
		for _, j := range b.Jobs() {
			if j.Agent != nil {
				agents[j.Agent.Dir()] = true
			}
		}
	}
	c.assertNoCredential("a request", fmt.Sprint(agentEnv.Requests()))
	c.requireFileContains("processes", "started buildkite-agent secret get")
	c.requireFileContains("reports", "outage")
	c.assertNoCredentialInFiles(c.dir)
	for dir := range agents {
		c.assertNoCredentialInFiles(dir)
	}
}
