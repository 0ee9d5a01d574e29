package shim

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReclaimFiles changes the owner of everything under dir to the current user. A container's
// root is the host's user, who can then delete the files that other users created.
func ReclaimFiles(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			err = reclaimEntry(path, entry)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // another job may be modifying a shared tool cache
		}
		return err
	})
}

func reclaimEntry(path string, entry fs.DirEntry) error {
	if err := os.Lchown(path, os.Getuid(), os.Getgid()); err != nil || !entry.IsDir() {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	return os.Chmod(path, info.Mode()|0o700)
}
