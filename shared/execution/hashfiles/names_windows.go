package hashfiles

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

func foldCase(name string) string { return strings.ToUpper(name) }

// readDir keeps the order of NTFS, which Node.js does not sort again.
func readDir(path string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(path)
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(foldCase(a.Name()), foldCase(b.Name())) })
	return entries, err
}

// isLink is also true of a junction, which Go calls irregular and Node.js a link.
func isLink(kind fs.FileMode) bool { return kind == fs.ModeSymlink || kind == fs.ModeIrregular }
