package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/gha-project/gha/shared/base/atomicfile"
)

func openTemporaryRoot(t *testing.T) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = root.Close() })
	return root
}

func TestCreateInRoot_KeepsExistingFile(t *testing.T) {
	root := openTemporaryRoot(t)
	if err := atomicfile.CreateInRoot(root, "file", []byte("first"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := atomicfile.CreateInRoot(root, "file", []byte("second"), 0o600); !errors.Is(err, fs.ErrExist) {
		t.Errorf("expected %v, got %v", fs.ErrExist, err)
	}
	if actual, err := root.ReadFile("file"); string(actual) != "first" {
		t.Errorf("expected first, got %q, %v", actual, err)
	}
	if entries, err := os.ReadDir(root.Name()); len(entries) != 1 {
		t.Errorf("expected no temporary file, got %v, %v", entries, err)
	}
}

func TestReplaceInRoot_DoesNotWriteInPlace(t *testing.T) {
	root := openTemporaryRoot(t)
	err := errors.Join(root.WriteFile("file", []byte("old"), 0o600), root.Link("file", "link"), atomicfile.ReplaceInRoot(root, "file", []byte("new"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"file": "new", "link": "old"} {
		if actual, err := root.ReadFile(name); string(actual) != expected {
			t.Errorf("%s: expected %s, got %q, %v", name, expected, actual, err)
		}
	}
}
