package parse_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/stream"
)

func createRepositories(t *testing.T) string {
	dir, valid := t.TempDir(), &fstest.MapFile{Data: []byte("on: push\njobs: {a: {runs-on: linux, steps: [{run: make}]}}")}
	err := os.CopyFS(dir, fstest.MapFS{
		"a/.github/workflows/ci.yml": valid, "a/.github/workflows/B.YAML": valid, "a/.github/workflows/notes.md": {},
		"a/.github/workflows/old.yml/ci.yml": valid, "a/src/main.go": {}, "b/.github/workflows/bad.yml": {}, "c/.git/HEAD": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFind(t *testing.T) {
	dir := createRepositories(t)
	for _, c := range []struct{ workDir, paths, expected string }{
		{"a", "", ".:B.YAML .:ci.yml"},
		{"a/src", "", "..:B.YAML ..:ci.yml"},
		{".", "b a/.github/workflows a/.github/workflows/ci.yml", "a:B.YAML a:ci.yml b:bad.yml"},
	} {
		var actual []string
		for _, target := range parse.FindTargets(filepath.Join(dir, c.workDir), strings.Fields(c.paths)) {
			actual = append(actual, target.Root+":"+strings.TrimPrefix(target.Path, ".github/workflows/"))
		}
		if diff := cmp.Diff(strings.Fields(c.expected), actual); diff != "" {
			t.Errorf("%q in %s: %s", c.paths, c.workDir, diff)
		}
	}
}

func TestRun_InvalidFileDoesNotAffectOthers(t *testing.T) {
	s := stream.New(createRepositories(t))
	parse.Run(s, parse.FindTargets(s.Begin.Dir, []string{"absent", "a", "b", "c"}))
	actual := map[string]string{}
	for _, d := range s.Diagnostics {
		actual[d.Workflow] = d.Code
	}
	expected := map[string]string{"absent": "unreadable", "b/.github/workflows/bad.yml": "empty-file", "c": "unreadable"}
	if diff := cmp.Diff(expected, actual); diff != "" || len(s.Workflows) != 2 {
		t.Errorf("expected 2 workflows, got %d; codes (-expected +actual): %s", len(s.Workflows), diff)
	}
}

func TestFind_SuggestsPathForBaseName(t *testing.T) {
	targets := parse.FindTargets(filepath.Join(createRepositories(t), "a"), []string{"ci.yml"})
	if expected := ".github/workflows/ci.yml"; len(targets) != 1 || targets[0].Suggestion != expected {
		t.Errorf("expected one target that suggests %s, got %+v", expected, targets)
	}
}

func TestGroupByRepository(t *testing.T) {
	var actual []int
	for _, group := range parse.GroupByRepository(parse.FindTargets(createRepositories(t), []string{"b", "a"})) {
		actual = append(actual, len(group))
	}
	if diff := cmp.Diff([]int{2, 1}, actual); diff != "" {
		t.Errorf("group sizes (-expected +actual): %s", diff)
	}
}
