package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/harness"
)

func TestGeneratePages_MatchesCommittedPages(t *testing.T) {
	pages, err := generatePages(harness.FindRepositoryRoot(t), harness.GetBinDir(t))
	harness.RequireNoError(t, err)
	for path, expected := range pages {
		if diff := cmp.Diff(expected, harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), path))); diff != "" {
			t.Errorf("%s is stale: run `make schemas` (-expected +actual):\n%s", path, diff)
		}
	}
}

func TestListKeyTables_FlattensNestedTables(t *testing.T) {
	path := filepath.Join(t.TempDir(), "schema.json")
	harness.RequireNoError(t, os.WriteFile(path, []byte(`{"required": ["mode"], "additionalProperties": false, "properties": {
		"mode": {"type": "string", "enum": ["a", "b"], "description": "The mode."},
		"pools": {"type": "object", "description": "The pools.", "additionalProperties": {"properties": {
			"rules": {"type": "array", "items": {"properties": {"tags": {"type": "array", "items": {"type": "string"}}}}}}}}}}`), 0o666))
	actual, err := listKeyTables(path)
	harness.RequireNoError(t, err)
	expected := []keyTable{
		{Keys: []key{{Name: "mode", Type: "one of `a`, `b`", Description: "The mode.", IsRequired: true}}},
		{Header: "[pools.NAME]", Description: "The pools."},
		{Header: "[[pools.NAME.rules]]", Keys: []key{{Name: "tags", Type: "array of strings"}}},
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("tables differ (-expected +actual):\n%s", diff)
	}
}

func TestEscapeCell_PreservesCodeSpans(t *testing.T) {
	const expected = "&lt;A> \\* `<B> * \\|` \\|"
	if actual := escapeCell("<A> * `<B> * |` |"); actual != expected {
		t.Errorf("expected %q, got %q", expected, actual)
	}
}
