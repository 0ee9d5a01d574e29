// Package report contains black-box tests of gha report and gha-report.
package report

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/shared/app/report"
)

func TestReport(t *testing.T) { harness.RunScripts(t, testscript.Params{Dir: "testdata"}) }

func assertEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// A fixture is a directory to run the tools in.
type fixture struct {
	*testing.T
	env *harness.Env
}

// newFixture extracts an archive in testdata/fixtures, unless archive is "".
func newFixture(t *testing.T, archive string) fixture {
	fx := fixture{t, harness.NewEnv(t, harness.EnvOptions{})}
	if archive != "" {
		files, err := txtar.ParseFile(filepath.Join("testdata", "fixtures", archive+".txtar"))
		harness.RequireNoError(t, err)
		harness.RequireNoError(t, txtar.Write(files, fx.env.WorkDir))
	}
	return fx
}

func (fx fixture) getPath(name string) string { return filepath.Join(fx.env.WorkDir, name) }

// runShell runs a command line that must succeed, and returns its combined output.
func (fx fixture) runShell(line string, args ...string) string {
	fx.Helper()
	return fx.env.MustRunShell(fx, line, args...)
}

func (fx fixture) runReport(line string, args ...string) (r *report.Report) {
	fx.Helper()
	harness.RequireNoError(fx, json.Unmarshal([]byte(fx.runShell(line+" --offline --format json", args...)), &r))
	return r
}

func getCorpusDir(t *testing.T) string { return harness.RequireFixtureSet(t, "corpus") }

func assertMatchesSchema(t *testing.T, schemaFile string, documents ...[]byte) {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(schemaFile)
	harness.RequireNoError(t, err)
	for _, document := range documents {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
		harness.RequireNoError(t, err)
		if err := schema.Validate(value); err != nil {
			t.Errorf("%.2000v", err)
		}
	}
}

func TestSARIF_MatchesSchema(t *testing.T) {
	t.Parallel()
	schema := harness.RequireCachedFile(t, "sarif/schema.json")
	fx := newFixture(t, "untrusted")
	assertMatchesSchema(t, schema, []byte(fx.runShell(`gha report --offline --format sarif repos/* "$1"/*__* missing 2>/dev/null && exit 1 || [ $? = 1 ]`, getCorpusDir(t))))
	assertMatchesSchema(t, schema, []byte(fx.runShell(`gha report --offline --format sarif repos/plain`)))
}

func TestReport_CoversCorpus(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "")
	r := fx.runReport(`gha report "$1"/*__* --starter start 2>/dev/null`, getCorpusDir(t))
	files, err := filepath.Glob(filepath.Join(getCorpusDir(t), "*__*", ".github", "workflows", "*.y*ml"))
	harness.RequireNoError(t, err)
	assertEqual(t, "workflows", r.Summary.Workflows.GetTotal(), len(files))
	assertEqual(t, "the pipe's report", fx.runReport(`gha-parse "$1"/*__* 2>/dev/null | gha-report`, getCorpusDir(t)), r)

	for _, repository := range r.Repositories {
		for _, w := range repository.Workflows {
			if slices.Contains(w.Events, "pull_request_target") && w.Status != report.Blocked {
				t.Errorf("%s is %s", w.Path, w.Status)
			}
			for _, f := range w.Findings {
				if f.Help == "" || f.Source == "" {
					t.Errorf("%s has no help or no source", f.Error())
				}
			}
		}
	}
	mapped := fx.runReport(`gha report "$1"/*__* --config start/config.toml --profile self-hosted`, getCorpusDir(t))
	for _, cause := range mapped.Causes {
		if cause.Code == "unmapped-runner" {
			t.Errorf("the starter configuration leaves %d workflows without a queue", cause.Workflows)
		}
	}
	assertMatchesSchema(t, filepath.Join(harness.RequireFixtureSet(t, "buildkite"), "pipeline-schema.json"), fx.readPipelines()...)
}

// readPipelines returns the starter pipelines as JSON.
func (fx fixture) readPipelines() (documents [][]byte) {
	files, err := filepath.Glob(fx.getPath("start/pipelines/*.yml"))
	if harness.RequireNoError(fx, err); len(files) == 0 {
		fx.Fatal("no repository got a pipeline of its own")
	}
	for _, file := range append(files, fx.getPath("start/pipeline.yml")) {
		text, err := os.ReadFile(file)
		harness.RequireNoError(fx, err)
		var value any
		harness.RequireNoError(fx, yaml.Unmarshal(text, &value))
		document, err := json.Marshal(value)
		harness.RequireNoError(fx, err)
		documents = append(documents, document)
	}
	return documents
}

// A file's name passes through YAML, the agent's interpolation and a shell.
func TestStarterPipeline_PreservesFileNames(t *testing.T) {
	t.Parallel()
	fx := newFixture(t, "untrusted")
	expected := []string{"upload", "--"}
	for _, name := range []string{`a'; touch x; '.yml`, `b$HOME${HOME}$(id)\$HOME\\$HOME.yml`, "c\n\x1b\" #: `id`.yml"} {
		expected = append(expected, ".github/workflows/"+name)
		fx.runShell(`cp repos/plain/.github/workflows/ci.yml "repos/mixed/$1"`, expected[len(expected)-1])
	}
	fx.runShell(`gha report --offline repos/mixed --starter start`)
	agent := exec.Command(buildkiteenv.RequireAgent(t), "pipeline", "upload", "--dry-run", "--reject-parse-warnings", fx.getPath("start/pipelines/mixed.yml"))
	agent.Env = []string{"BUILDKITE_AGENT_ENDPOINT=http://127.0.0.1:1", "BUILDKITE_AGENT_ACCESS_TOKEN=none", "HOME=" + fx.env.WorkDir}
	out, err := agent.Output()
	harness.RequireNoError(t, err)
	var parsed struct{ Steps [1]struct{ Command string } }
	harness.RequireNoError(t, json.Unmarshal(out, &parsed))
	actual := fx.runShell(`gha() { printf '%s\0' "$@"; }; ` + parsed.Steps[0].Command)
	assertEqual(t, "arguments", strings.Split(strings.TrimSuffix(actual, "\x00"), "\x00"), expected)
}
