// Package behaviour reads the behaviour cases, so that every backend and
// executor can be tested against them. README.md describes their format.
package behaviour

import (
	"bytes"
	"embed"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/stream"
)

// Workflow is the file that each case runs.
const Workflow = ".github/workflows/main.yml"

//go:embed cases/*.txtar
var files embed.FS

// A Case is a repository, how to run it, and the expected outcome.
type Case struct {
	Name  string
	Files map[string]string

	Event string
	// These are NAME=VALUE.
	Inputs, Vars, Secrets []string

	Exit             int
	Jobs, Log, NoLog []string
}

// LoadCases returns every case.
func LoadCases(t testing.TB) []*Case {
	t.Helper()
	names, _ := fs.Glob(files, "cases/*.txtar")
	cases := make([]*Case, len(names))
	for i, name := range names {
		text, _ := files.ReadFile(name)
		cases[i] = parseCase(t, strings.TrimSuffix(path.Base(name), ".txtar"), txtar.Parse(text))
	}
	return cases
}

var headerLine = regexp.MustCompile(`\n([a-z-]+): *(.+)`)

func parseCase(t testing.TB, name string, archive *txtar.Archive) *Case {
	t.Helper()
	c := &Case{Name: name, Files: map[string]string{}, Event: "push", Exit: -1}
	for _, file := range archive.Files {
		c.Files[file.Name] = string(file.Data)
	}
	lists := map[string]*[]string{
		"basis": new([]string), "input": &c.Inputs, "var": &c.Vars, "secret": &c.Secrets,
		"job": &c.Jobs, "log": &c.Log, "no-log": &c.NoLog,
	}
	for _, match := range headerLine.FindAllStringSubmatch(string(archive.Comment), -1) {
		switch key, value := match[1], match[2]; {
		case key == "event":
			c.Event = value
		case key == "exit" && (value == "0" || value == "1"):
			c.Exit, _ = strconv.Atoi(value)
		case lists[key] != nil:
			*lists[key] = append(*lists[key], value)
		default:
			t.Fatalf("%s: invalid header line %q", name, match[0])
		}
	}
	if c.Exit < 0 || c.Files[Workflow] == "" {
		t.Fatalf("%s needs an exit line and %s", name, Workflow)
	}
	return c
}

// NeedsNode reports whether the case needs node on PATH.
func (c *Case) NeedsNode() bool {
	for _, text := range c.Files {
		if strings.Contains(text, "node") {
			return true
		}
	}
	return false
}

// BuildEventFlags returns the flags that select the case's event.
func (c *Case) BuildEventFlags() []string {
	flags := []string{"--event", c.Event}
	for _, input := range c.Inputs {
		flags = append(flags, "--input", input)
	}
	for _, variable := range c.Vars {
		flags = append(flags, "--var", variable)
	}
	return flags
}

// BuildSecretFlags returns the flags that provide the case's secrets, which must be in the environment.
func (c *Case) BuildSecretFlags() (flags []string) {
	for _, secret := range c.Secrets {
		name, _, _ := strings.Cut(secret, "=")
		flags = append(flags, "--secret", name)
	}
	return flags
}

// NewEnv returns an environment with the case's repository and secrets, and with vars.
// $SECRETS contains the secrets' flags, and $OUT is the path for the result records.
func (c *Case) NewEnv(t testing.TB, vars ...string) *harness.Env {
	t.Helper()
	env := harness.NewEnv(t, harness.EnvOptions{Files: c.Files, Vars: vars})
	env.AddVars(c.Secrets...)
	env.AddVars("OUT="+getRecordsPath(env), "SECRETS="+strings.Join(c.BuildSecretFlags(), " "))
	return env
}

func getRecordsPath(env *harness.Env) string { return filepath.Join(env.RootDir, "results.jsonl") }

// RunAndAssert runs a bash command line in env, with the event's flags as its arguments,
// and calls [Case.AssertOutcome]. It returns the records that the command wrote to $OUT.
func (c *Case) RunAndAssert(t testing.TB, env *harness.Env, line string) []byte {
	t.Helper()
	log, exit := env.RunShell(t, line, c.BuildEventFlags()...)
	records, err := os.ReadFile(getRecordsPath(env))
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	c.AssertOutcome(t, exit, log, records)
	return records
}

// AssertOutcome fails the test unless a run's exit status, log and records, as JSON Lines, are what the case expects.
func (c *Case) AssertOutcome(t testing.TB, exit int, log string, records []byte) {
	t.Helper()
	if exit != c.Exit {
		t.Errorf("expected exit status %d, got %d", c.Exit, exit)
	}
	jobs := map[string]stream.Status{}
	for line := range bytes.Lines(records) {
		var record struct {
			Kind, Job string
			Result    stream.Status
		}
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatal(err)
		} else if record.Kind == "result" {
			jobs[record.Job] = jobs[record.Job].Merge(record.Result)
		}
	}
	for _, pair := range c.Jobs {
		if job, expected, _ := strings.Cut(pair, "="); string(jobs[job]) != expected {
			t.Errorf("job %s: expected %s, got %q", job, expected, jobs[job])
		}
	}
	for _, text := range c.Log {
		if !strings.Contains(log, text) {
			t.Errorf("expected the log to contain %q", text)
		}
	}
	for _, text := range c.NoLog {
		if strings.Contains(log, text) {
			t.Errorf("expected the log not to contain %q", text)
		}
	}
	if t.Failed() {
		t.Log(log)
	}
}
