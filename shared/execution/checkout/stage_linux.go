package checkout

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func renameIntoDir(path string, dir *os.File) error {
	if err := unix.Renameat(unix.AT_FDCWD, path, int(dir.Fd()), filepath.Base(path)); err != nil {
		return fmt.Errorf("move %s into the workspace: %w", filepath.Base(path), err)
	}
	return nil
}
