package upstream

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// readFixtureFiles reads the YAML files of a set, named by their paths in it.
func readFixtureFiles(t testing.TB, set string, shouldInclude func(name string) bool) (files []diag.File) {
	dir := harness.RequireFixtureSet(t, set)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if ext := path.Ext(name); err != nil || entry.IsDir() || ext != ".yml" && ext != ".yaml" || !shouldInclude(name) {
			return err
		}
		text, err := textfile.ReadFile(filepath.Join(dir, name), workflow.MaxFileBytes)
		files = append(files, diag.File{Path: name, Text: text})
		return err
	})
	harness.RequireNoError(t, err)
	return files
}

func isAnyFile(string) bool          { return true }
func isWorkflow(name string) bool    { return strings.HasSuffix(path.Dir(name), "/.github/workflows") }
func isNotWorkflow(name string) bool { return !isWorkflow(name) }

// assertFilesParse requires each file to parse, and its model to be unchanged by a JSON round trip.
func assertFilesParse[T any](t *testing.T, files []diag.File, expected int, parse func(diag.File) (*T, diag.List)) {
	for _, file := range files {
		t.Run(strings.ReplaceAll(file.Path, "/", ":"), func(t *testing.T) {
			model, diagnostics := parse(file)
			if model == nil {
				reportMismatch(t, newMismatch("acceptance", "%v", diagnostics))
				return
			}
			encoded, err := json.Marshal(model)
			decoded := new(T)
			if err == nil {
				err = json.Unmarshal(encoded, decoded)
			}
			if err != nil || !reflect.DeepEqual(model, decoded) {
				t.Errorf("the model changed in a JSON round trip (error %v)", err)
			}
			reportMismatch(t, nil)
		})
	}
	assertMinimumCount(t, len(files), expected)
}

func TestParse_AcceptsCorpus(t *testing.T) {
	assertFilesParse(t, readFixtureFiles(t, "corpus", isWorkflow), 846, workflow.Parse)
}

func TestParseAction_AcceptsCorpus(t *testing.T) {
	assertFilesParse(t, readFixtureFiles(t, "corpus", isNotWorkflow), 45, workflow.ParseAction)
}

func TestParseAction_AcceptsPublishedActions(t *testing.T) {
	assertFilesParse(t, readFixtureFiles(t, "actions", isAnyFile), 242, workflow.ParseAction)
}

func TestParse_AcceptsStarterWorkflows(t *testing.T) {
	assertFilesParse(t, readStarterWorkflows(t), 175, workflow.Parse)
}

// readStarterWorkflows fills in the placeholders, as GitHub does when it offers a template.
func readStarterWorkflows(t *testing.T) []diag.File {
	placeholders := strings.NewReplacer("$cron-daily", "0 3 * * *", "$cron-weekly", "0 3 * * 1", "$codeql-languages-matrix", "language: [go]")
	files := readFixtureFiles(t, "github/starter-workflows", isAnyFile)
	for i := range files {
		files[i].Text = placeholders.Replace(files[i].Text)
	}
	return files
}

func BenchmarkCorpus(b *testing.B) {
	files := readFixtureFiles(b, "corpus", isWorkflow)
	b.ReportAllocs()
	for b.Loop() {
		for _, file := range files {
			workflow.Parse(file)
		}
	}
}
