package gitcmd

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// FindMirror returns the absolute path of OWNER/NAME, in any letter case as on
// GitHub, or "" if the mirror does not have it.
func FindMirror(mirror, repository string) (string, error) {
	dir, err := filepath.Abs(mirror)
	if err != nil {
		return "", err
	}
	for name := range strings.SplitSeq(repository+".git", "/") {
		if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return "", fmt.Errorf("reading the mirror: %w", err)
			}
			index := slices.IndexFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
			if index < 0 {
				return "", nil
			}
			name = entries[index].Name()
		}
		dir = filepath.Join(dir, name)
	}
	return dir, nil
}
