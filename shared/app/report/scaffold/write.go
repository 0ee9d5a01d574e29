package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gha-project/gha/shared/base/atomicfile"
)

// WriteFiles writes all of the files under dir, or none, so that a failed call can be repeated.
// Users edit these files, so an existing one is an error that wraps [fs.ErrExist].
func WriteFiles(dir string, files []File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Path)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s: %w", path, fs.ErrExist)
		}
	}
	for i, file := range files {
		if err := writeFile(filepath.Join(dir, file.Path), file.Text); err != nil {
			for _, written := range files[:i] {
				_ = os.Remove(filepath.Join(dir, written.Path)) // the write error is the one to report
			}
			return err
		}
	}
	return nil
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(path, content, 0o666)
}
