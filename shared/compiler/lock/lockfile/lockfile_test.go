package lockfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/lock/lockfile"
)

var (
	commit = strings.Repeat("a", 40)
	pin    = lockfile.Pin{Commit: commit, Tree: "t1:" + strings.Repeat("b", 64)}
)

func formatEntry(name, commit, tree string) string {
	return fmt.Sprintf("[sources.%q]\ncommit = %q\ntree = %q\n", name, commit, tree)
}

func TestPins_FormatIsSortedAndParses(t *testing.T) {
	expected := lockfile.Pins{"acme/b@V1": pin, "acme/a@release/1.x": pin}
	content, formatErr := expected.Format()
	actual, err := lockfile.Parse(string(content))
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("error %v: %s", errors.Join(formatErr, err), diff)
	}
	if suffix := formatEntry("acme/a@release/1.x", commit, pin.Tree) + formatEntry("acme/b@V1", commit, pin.Tree); !strings.HasSuffix(string(content), suffix) {
		t.Errorf("expected the suffix\n%s\ngot\n%s", suffix, content)
	}
}

func TestParse_RejectsInvalidEntries(t *testing.T) {
	const header = "version = 1\n"
	for text, expected := range map[string]string{
		"":                   "expected format version 1, got 0",
		header + "extra = 1": "unknown key extra",
		header + formatEntry("acme@v1", commit, pin.Tree):                                                                 `"acme@v1" is not OWNER/NAME@REF`,
		header + formatEntry("acme/a@v1", "abc", pin.Tree):                                                                "the commit of acme/a@v1 is not 40 hexadecimal digits",
		header + formatEntry("acme/a@v1", commit, "sha256:ab"):                                                            "the tree of acme/a@v1 is not a t1: digest",
		header + formatEntry("ACME/a@v1", commit, pin.Tree) + formatEntry("acme/a@v1", strings.Repeat("c", 40), pin.Tree): "acme/a@v1 has two different pins",
	} {
		if _, err := lockfile.Parse(text); fmt.Sprint(err) != expected {
			t.Errorf("expected %q, got %v", expected, err)
		}
	}
}

func TestParseGitHub_ReadsBothVersions(t *testing.T) {
	const format = "version: %s\ndependencies:\n  %q: {commit: sha1-%s, owner_id: 1}\n"
	for version, key := range map[string]string{"v0.0.1": "Acme/A@v1:sha1-" + commit, "v0.0.2": "Acme/A@v1"} {
		actual, err := lockfile.ParseGitHub(fmt.Sprintf(format, version, key, commit))
		if diff := cmp.Diff(lockfile.Pins{"acme/a@v1": {Commit: commit}}, actual); diff != "" {
			t.Errorf("%s: error %v: %s", version, err, diff)
		}
	}
	if _, err := lockfile.ParseGitHub("version: v1"); !strings.Contains(fmt.Sprint(err), `got "v1"`) {
		t.Errorf("expected a version error, got %v", err)
	}
}

func TestUpdate_SerializesConcurrentWriters(t *testing.T) {
	const writerCount = 16
	dir := t.TempDir()
	var group sync.WaitGroup
	for index := range writerCount {
		group.Go(func() {
			if err := lockfile.Update(t.Context(), dir, false, func(pins lockfile.Pins) { pins[fmt.Sprint("acme/a@v", index)] = pin }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	content, _ := os.ReadFile(filepath.Join(dir, lockfile.Path))
	entries, _ := os.ReadDir(dir)
	if pins, err := lockfile.Parse(string(content)); len(pins) != writerCount || len(entries) != 1 {
		t.Errorf("expected %d pins in the only file, got %d (error %v) and the files %v", writerCount, len(pins), err, entries)
	}
}

func TestUpdate_ReplacesInvalidFileOnlyOnRequest(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, lockfile.Path)
	if err := os.WriteFile(path, []byte("version = 2"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := lockfile.Update(t.Context(), dir, false, func(lockfile.Pins) {})
	if content, _ := os.ReadFile(path); string(content) != "version = 2" || !strings.Contains(fmt.Sprint(err), "got 2") {
		t.Errorf("expected a version error and an unchanged file, got %v and %q", err, content)
	}
	err = lockfile.Update(t.Context(), dir, true, func(lockfile.Pins) {})
	if content, _ := os.ReadFile(path); !strings.Contains(string(content), "version = 1") {
		t.Errorf("expected a new file, got %q (error %v)", content, err)
	}
}
