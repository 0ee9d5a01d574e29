//go:build !windows

package filetree_test

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/filetree"
)

// The digest follows the package comment, and file modes take precedence over Scan.Executables.
func TestScan_MatchesDigestFromShell(t *testing.T) {
	cmd := exec.Command("sh", "-ec", `
		sum() { { sha256sum || shasum -a 256; } 2>/dev/null | cut -d' ' -f1; }
		mkdir a empty; echo 1 > a/b; echo 2 > a.sh; chmod +x a.sh; ln -s a/b c
		printf '%s %s %s\0' x $(sum < a.sh) a.sh  f $(sum < a/b) a/b  l $(printf a/b | sum) c | sum`)
	cmd.Dir = t.TempDir()
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(cmd.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	paths, err := filetree.ListFiles(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	actual, err := filetree.Scanner{Executables: []string{"a/b"}}.ReadTree(root, paths)
	if expected := "t1:" + strings.TrimSpace(string(output)); err != nil || actual.ComputeDigest() != expected {
		t.Errorf("expected %s, got %s (error %v)", expected, actual.ComputeDigest(), err)
	}
}

func TestScan_OmitsMissingFilesOnlyIfLive(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := errors.Join(root.WriteFile("kept", nil, 0o644), root.Mkdir("now-a-directory", 0o755)); err != nil {
		t.Fatal(err)
	}
	for _, missingPath := range []string{"file", "directory/file", "kept/file", "now-a-directory"} {
		paths := []string{missingPath, "kept"}
		if actual, err := (filetree.Scanner{SkipMissing: true}).ReadTree(root, paths); err != nil || len(actual) != 1 || actual[0].Path != "kept" {
			t.Errorf("%s: expected only kept, got %v (error %v)", missingPath, actual, err)
		}
		if _, err := (filetree.Scanner{}).ReadTree(root, paths); !filetree.IsNotExist(err) && !errors.As(err, new(*filetree.UnsafeError)) {
			t.Errorf("%s: expected a missing or unsafe file without Live, got %v", missingPath, err)
		}
	}
}
