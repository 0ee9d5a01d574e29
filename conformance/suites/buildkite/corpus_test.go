package buildkite_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxBytesPerJob is the target for the size of a pipeline.
const maxBytesPerJob = 1000

type document struct {
	Steps []struct {
		Steps []struct {
			Key       string
			DependsOn []dependency `json:"depends_on"`
		}
	}
}

// A dependency is a key, or an object that holds one.
type dependency pipeline.Dependency

func (d *dependency) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &d.Step)
	}
	return json.Unmarshal(data, (*pipeline.Dependency)(d))
}

// TestRenderUploads_CorpusMatchesSchema renders real repositories' workflows, under each common event.
// It calls the stages itself, because the tools admit nothing whose remote sources are unresolved.
func TestRenderUploads_CorpusMatchesSchema(t *testing.T) {
	t.Parallel()
	agent := buildkiteenv.RequireAgent(t)
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(harness.RequireFixtureSet(t, "buildkite"), "pipeline-schema.json"))
	harness.RequireNoError(t, err)
	repositories, err := filepath.Glob(filepath.Join(harness.RequireFixtureSet(t, "corpus"), "*", ".github"))
	harness.RequireNoError(t, err)

	steps, size := 0, 0
	for _, dir := range repositories {
		dir = filepath.Dir(dir)
		keys := map[string]bool{}
		var dependencies []dependency
		for _, upload := range renderRepository(t, dir) {
			value, err := jsonschema.UnmarshalJSON(bytes.NewReader(upload.JSON))
			harness.RequireNoError(t, err)
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s: %.2000v", dir, err)
			}
			parser := exec.Command(agent, "pipeline", "upload", "--dry-run", "--no-interpolation", "--reject-parse-warnings")
			parser.Stdin, parser.Env = bytes.NewReader(upload.JSON), []string{"BUILDKITE_AGENT_ENDPOINT=http://127.0.0.1:1", "BUILDKITE_AGENT_ACCESS_TOKEN=none"}
			parsed, err := parser.Output()
			harness.RequireNoError(t, err)

			var doc document
			harness.RequireNoError(t, json.Unmarshal(parsed, &doc))
			for _, group := range doc.Steps {
				for _, step := range group.Steps {
					if keys[step.Key] || step.Key == "" || len(step.Key) > 100 || step.DependsOn == nil {
						t.Errorf("%s: the step %q repeats a key, has an invalid one or has lost its depends_on", dir, step.Key)
					}
					keys[step.Key], dependencies = true, append(dependencies, step.DependsOn...)
				}
			}
			size += len(upload.JSON)
		}
		for _, d := range dependencies {
			if !keys[d.Step] {
				t.Errorf("%s: a step depends on %s, which does not exist", dir, d.Step)
			}
		}
		steps += len(keys)
	}
	t.Logf("%d repositories, %d steps, %d bytes a step", len(repositories), steps, size/max(steps, 1))
	if steps < 1000 || size > steps*maxBytesPerJob {
		t.Errorf("expected thousands of steps, of at most %d bytes on average", maxBytesPerJob)
	}
}

// renderRepository plans each of a repository's workflows under the first event that it can be planned for.
func renderRepository(t *testing.T, dir string) []pipeline.Upload {
	t.Helper()
	var workflows []*pipeline.Workflow
	for _, name := range []string{"push", "pull_request", "workflow_dispatch", "schedule"} {
		s := stream.New(dir)
		parse.Run(s, parse.FindTargets(dir, []string{"."}))
		harness.RequireNoError(t, event.Run(t.Context(), s, event.Options{Name: name, Lenient: true, SkipSelection: true}))
		harness.RequireNoError(t, lock.Run(t.Context(), s, lock.Options{SkipTrees: true}))
		harness.RequireNoError(t, plan.Run(s, nil))
		g, err := plan.Load(s)
		harness.RequireNoError(t, err)
		for _, top := range g.Workflows {
			if !slices.ContainsFunc(workflows, func(w *pipeline.Workflow) bool { return w.Name == top.TopLevel.Name() }) {
				workflows = append(workflows, pipeline.BuildSteps(top, nil))
			}
		}
	}
	digest := stream.ComputeDigest("any")
	settings := pipeline.Settings{
		Runners:           config.Runners{{RunsOn: "*", Queue: "linux", Platform: "linux/amd64"}},
		ImporterPlacement: config.Placement{Queue: "default", Platform: "linux/amd64"}, CanCancel: true,
		Programs: map[string]map[string]stream.Digest{"linux/amd64": {pipeline.Runtime: digest}},
	}
	for _, w := range workflows {
		if first := w.Steps[0]; first.Kind == pipeline.RefusalStep {
			t.Logf("%s: %s: %s", filepath.Base(dir), w.Name, strings.SplitN(first.Message, "\n", 2)[0])
		}
	}
	return settings.RenderUploads(workflows, pipeline.Pin{ImporterID: "00000000-0000-0000-0000-000000000000", ImportTag: "00000000", Record: digest})
}
