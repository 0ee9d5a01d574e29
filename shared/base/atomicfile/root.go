package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ReplaceInRoot replaces name with a file that has content and exactly mode. It does not leave root, and replaces
// a symbolic link instead of following it, so it is safe in a directory that untrusted code can write.
func ReplaceInRoot(root *os.Root, name string, content []byte, mode fs.FileMode) error {
	return publishInRoot(root, name, content, mode, func(file *os.File, temporaryName string) error {
		_ = file.Chmod(mode) // restores what the umask removed; some file systems have no modes
		if err := file.Close(); err != nil {
			return err
		}
		return root.Rename(temporaryName, name)
	})
}

// CreateInRoot creates name with content and mode, less the umask, or fails with [fs.ErrExist].
func CreateInRoot(root *os.Root, name string, content []byte, mode fs.FileMode) error {
	return publishInRoot(root, name, content, mode, func(file *os.File, temporaryName string) error {
		if err := file.Close(); err != nil {
			return err
		}
		if root.Link(temporaryName, name) == nil { // unlike a rename, a link never replaces its target
			return nil
		}
		if _, err := root.Lstat(name); err == nil {
			return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return root.Rename(temporaryName, name) // the file system has no hard links
	})
}

// publishInRoot writes content to a temporary file beside name, and calls publish, which must close the file.
func publishInRoot(root *os.Root, name string, content []byte, mode fs.FileMode, publish func(file *os.File, temporaryName string) error) error {
	temporaryName := filepath.Join(filepath.Dir(name), ".gha-"+rand.Text()+".tmp")
	file, err := root.OpenFile(temporaryName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() {
		_ = file.Close()               // publish may have closed it
		_ = root.Remove(temporaryName) // or renamed it
	}()
	if _, err := file.Write(content); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return publish(file, temporaryName)
}
