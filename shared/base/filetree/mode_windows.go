package filetree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// isExecutable searches the sorted executables, because Windows has no executable bit.
func isExecutable(_ fs.FileInfo, path string, executables []string) bool {
	_, found := slices.BinarySearch(executables, path)
	return found
}

// createLink creates a symbolic link. Without that privilege it writes a placeholder file that contains target, as Git does.
func createLink(dir *os.Root, name, target string) error {
	if dir.Symlink(filepath.FromSlash(target), name) == nil {
		return nil
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(target)
	return errors.Join(err, file.Close())
}

// readLinkPlaceholder returns the link at path if createLink wrote a placeholder file for it.
func (s Scanner) readLinkPlaceholder(dir *os.Root, name, path string) (Entry, bool) {
	expected, _ := s.WrittenTree.FindEntry(path)
	if expected.Kind != Link {
		return expected, false
	}
	file, err := OpenRegularFile(dir, name)
	if err != nil {
		return expected, false
	}
	defer file.Close()
	target, err := io.ReadAll(io.LimitReader(file, expected.Size+1))
	return NewLink(path, string(target)), err == nil
}
