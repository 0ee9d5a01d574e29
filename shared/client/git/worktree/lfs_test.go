package worktree_test

import (
	"os"
	"testing"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/worktree"
)

func TestRestoreLFSPointers_AcceptsOnlyThePointedToContent(t *testing.T) {
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	scanContent := func(content string) filetree.Tree {
		if err := root.WriteFile("data", []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		tree, err := filetree.Scanner{}.ReadTree(root, []string{"data"})
		if err != nil {
			t.Fatal(err)
		}
		return tree
	}
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + filetree.HashContent([]byte("large")) + "\nsize 5\n"
	locked := scanContent(pointer)
	objectIDs := worktree.FindLFSPointers(root, locked)
	for content, expected := range map[string]bool{pointer: true, "large": true, "other": false} {
		tree := scanContent(content)
		worktree.RestoreLFSPointers(tree, objectIDs)
		if actual := tree.ComputeDigest() == locked.ComputeDigest(); actual != expected {
			t.Errorf("%q matches the lock: expected %t, got %t", content, expected, actual)
		}
	}
}
