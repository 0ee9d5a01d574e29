package schema_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/behaviour"
)

// allStagesScript saves the output of each stage in $OUT. Its arguments are the event's flags.
const allStagesScript = `keep() { tee "$OUT/$1.stream"; }
gha-parse $PATHS | keep parse | gha-event "$@" | keep event | gha-lock --offline | keep lock | gha-plan | keep plan | gha-verify | keep verify |
	$LAST >"$OUT/last.stream"
gha validate --format json --offline --profile hosted $VALIDATE $PATHS >"$OUT/validate"`

// An outputValidator validates the tools' output against the schemas.
type outputValidator struct{ stream, validate *jsonschema.Schema }

func newOutputValidator(t *testing.T) outputValidator {
	return outputValidator{compileSchema(t, "stream"), compileSchema(t, "validate")}
}

// validateAllStages validates the output of [allStagesScript] in repo, and returns the last stream.
func (c outputValidator) validateAllStages(t *testing.T, repo string, env []string, flags ...string) string {
	t.Helper()
	out := t.TempDir()
	log, _ := harness.RunShell(t, repo, append(env, "OUT="+out), allStagesScript, flags...) // jobs may fail
	files, err := os.ReadDir(out)
	harness.RequireNoError(t, err)
	checked := map[string]bool{}
	for _, file := range files {
		schema, text := c.stream, harness.ReadFile(t, filepath.Join(out, file.Name()))
		if file.Name() == "validate" {
			schema = c.validate
		}
		if text == "" {
			t.Fatalf("%s is empty:\n%.3000s", file.Name(), log)
		}
		for line := range strings.Lines(text) {
			if checked[line] {
				continue
			}
			checked[line] = true
			if err := schema.Validate(decodeObject(t, line)); err != nil {
				t.Fatalf("%s: %.300s\n%v", file.Name(), line, err)
			}
		}
	}
	return harness.ReadFile(t, filepath.Join(out, "last.stream"))
}

func TestStreamSchema_AcceptsBehaviourCases(t *testing.T) {
	t.Parallel()
	validator := newOutputValidator(t)
	for _, c := range behaviour.LoadCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			if c.NeedsNode() {
				harness.RequireProgram(t, "node")
			}
			dir := t.TempDir()
			env := slices.Concat(harness.BuildEnviron(t, dir), c.Secrets, []string{"PATHS=" + behaviour.Workflow, "LAST=gha-exec " + strings.Join(c.BuildSecretFlags(), " ")})
			harness.CommitFiles(t, dir, env, c.Files)
			validator.validateAllStages(t, dir, env, c.BuildEventFlags()...)
		})
	}
}

func TestStreamSchema_AcceptsDemo(t *testing.T) {
	t.Parallel()
	harness.RequireProgram(t, "node")
	dir := t.TempDir()
	env := append(harness.BuildEnviron(t, dir), "LAST=gha-exec --secret-file secrets.env", "VALIDATE=--all-events")
	harness.RequireNoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(harness.FindRepositoryRoot(t), "examples", "demo"))))
	harness.CommitFiles(t, dir, env, nil)
	newOutputValidator(t).validateAllStages(t, dir, env, "--event", "workflow_dispatch")
}

// Real workflows, and a lock for each real action.
func TestStreamSchema_AcceptsCorpus(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	env := append(harness.BuildEnviron(t, dir), "PATHS=. corpus/*/", "LAST=cat")
	harness.RequireNoError(t, os.CopyFS(filepath.Join(dir, "corpus"), os.DirFS(harness.RequireFixtureSet(t, "corpus"))))
	harness.RequireNoError(t, os.CopyFS(filepath.Join(dir, "actions"), os.DirFS(harness.RequireFixtureSet(t, "actions"))))
	actions, _ := harness.RunShell(t, dir, env, `find ./actions -name 'action.y*ml' | sed 's|/[^/]*$||'`)
	workflows := map[string]string{".gitignore": "/corpus"}
	for i, action := range strings.Fields(actions) {
		workflows[fmt.Sprintf(".github/workflows/%d.yml", i)] = harness.FormatWorkflowUsing(action)
	}
	harness.CommitFiles(t, dir, env, workflows)
	last := newOutputValidator(t).validateAllStages(t, dir, env)
	for kind, minCount := range map[string]int{"workflow": 800, "lock": 200, "plan": 100} {
		if actualCount := strings.Count(last, `{"kind":"`+kind+`"`); actualCount < minCount {
			t.Errorf("expected at minCount %d %s records, got %d", minCount, kind, actualCount)
		}
	}
}

// A stream with every kind of record passes, and each record is rejected once it is corrupted.
func TestStreamSchema_RejectsCorruptedRecords(t *testing.T) {
	t.Parallel()
	harness.RequireProgram(t, "node")
	dir, validator := t.TempDir(), newOutputValidator(t)
	env := append(harness.BuildEnviron(t, dir), "GHA_CONFIG=config.toml", "LAST=gha-exec --secret KEY --approve live", "KEY=hunter2", "VALIDATE=--all-events")
	harness.CommitFiles(t, dir, env, harness.ReadArchive(t, "testdata/every-kind.txtar"))
	if out, status := harness.RunShell(t, filepath.Join(dir, "remote"), env, "set -e"+harness.CommitScript+`
git tag v1; git clone -q --bare . "$GHA_MIRROR/acme/remote.git"; rm -rf .git`); status != 0 {
		t.Fatal(out)
	}
	lines := slices.Collect(strings.Lines(validator.validateAllStages(t, dir, env, "--input", "count=2")))
	for _, expected := range []string{`"commit":`, `"artifacts":`, `"deleted":true`, `"deployment":`, `"caller":`, `"entries":`, `"number":"NaN"`} {
		if !strings.Contains(strings.Join(lines, ""), expected) {
			t.Errorf("no record has %s", expected)
		}
	}
	for _, kind := range validator.stream.Properties["kind"].Enum.Values {
		i := slices.IndexFunc(lines, func(line string) bool { return decodeObject(t, line)["kind"] == kind })
		if i < 0 {
			t.Fatalf("the stream has no %s record", kind)
		}
		for defect, record := range corruptRecord(decodeObject(t, lines[i])) {
			if validator.stream.Validate(record) == nil {
				t.Errorf("the schema accepts a %s record with %s", kind, defect)
			}
			if _, hasDigest := record["digest"]; !hasDigest {
				continue // the tools ignore unused fields of records without a digest
			}
			text, err := json.Marshal(record)
			harness.RequireNoError(t, err)
			corrupted := strings.Join(slices.Concat(lines[:i], []string{string(text) + "\n"}, lines[i+1:]), "")
			harness.RequireNoError(t, harness.WriteFiles(dir, map[string]string{"corrupted": corrupted}))
			if out, status := harness.RunShell(t, dir, env, "gha-verify <corrupted"); status != 1 || !strings.Contains(out, "of the stream: ") {
				t.Errorf("gha-verify reads a %s record with %s: %.200s", kind, defect, out)
			}
		}
	}
}

// corruptRecord returns copies of record with one defect each, keyed by a description of the defect.
func corruptRecord(record map[string]any) map[string]map[string]any {
	corrupted := map[string]map[string]any{}
	addCopy := func(defect, key string, value any) {
		corrupted[defect] = maps.Clone(record)
		corrupted[defect][key] = value
		if value == nil {
			delete(corrupted[defect], key)
		}
	}
	addCopy("an unknown key", "colour", "red")
	addCopy("an unknown kind", "kind", "other")
	addCopy("no kind", "kind", nil)
	for _, key := range []string{"origin", "type", "profile", "severity", "class", "result", "reason"} {
		if record[key] != nil {
			addCopy("an unknown "+key, key, "other")
		}
	}
	for _, key := range []string{"format", "digest", "node", "definition", "grants", "ceiling", "sha", "uses", "plans", "code", "reason"} {
		if record[key] != nil {
			addCopy("no "+key, key, nil)
			addCopy("the wrong type of "+key, key, true)
		}
	}
	return corrupted
}
