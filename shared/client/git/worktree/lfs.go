package worktree

import (
	"fmt"
	"os"

	"github.com/gha-project/gha/shared/base/filetree"
)

// The format of a pointer is in Git LFS's docs/spec.md. These sizes bound it without extensions.
const (
	lfsPointerFormat  = "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n"
	minLFSPointerSize = 126
	maxLFSPointerSize = 145
)

// FindLFSPointers returns, by path, the SHA-256 of the content that each LFS pointer in tree stands for.
func FindLFSPointers(root *os.Root, tree filetree.Tree) (objectIDs map[string]string) {
	for _, entry := range tree {
		if entry.Kind == filetree.Link || entry.Size < minLFSPointerSize || entry.Size > maxLFSPointerSize {
			continue
		}
		text, _ := ReadText(root, entry.Path) // an unreadable file is no pointer
		var objectID string
		var size int64
		if _, err := fmt.Sscanf(text, lfsPointerFormat, &objectID, &size); err != nil {
			continue
		}
		if objectIDs == nil {
			objectIDs = map[string]string{}
		}
		objectIDs[entry.Path] = objectID
	}
	return objectIDs
}

// RestoreLFSPointers replaces each entry of tree that has the content in objectIDs with its pointer.
// The digest is then the same whether or not a checkout has fetched LFS objects.
func RestoreLFSPointers(tree filetree.Tree, objectIDs map[string]string) {
	for index, entry := range tree {
		if entry.Sum == objectIDs[entry.Path] {
			tree[index].Sum = filetree.HashContent(fmt.Appendf(nil, lfsPointerFormat, entry.Sum, entry.Size))
		}
	}
}
