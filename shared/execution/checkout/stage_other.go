//go:build !linux

package checkout

import (
	"os"
	"path/filepath"
)

// renameIntoDir resolves dir by name. That is safe because isolated jobs, which could replace it meanwhile, run only on Linux.
func renameIntoDir(path string, dir *os.File) error {
	return os.Rename(path, filepath.Join(dir.Name(), filepath.Base(path)))
}
