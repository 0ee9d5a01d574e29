// Package atomicfile replaces a file so that a reader sees its old content or its new content, never a part.
//
// It takes no lock: a caller that reads, modifies and writes a shared file must hold one.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile is [Write] for content that is already in memory.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	return Write(path, mode, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// Write replaces path with the output of encode. After any error, path is unchanged.
//
// An existing file keeps its permissions, and a new one gets mode, less the umask. A symbolic link is
// followed. A device or a pipe, such as /dev/stdout, cannot be replaced and is written in place.
func Write(path string, mode fs.FileMode, encode func(io.Writer) error) error {
	existing, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = replaceFile(followDanglingLinks(path), mode, nil, encode)
	case err != nil:
	case !existing.Mode().IsRegular():
		err = writeInPlace(path, encode)
	default:
		var target string
		if target, err = filepath.EvalSymlinks(path); err == nil {
			err = replaceFile(target, mode, existing, encode)
		}
	}
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only our own: it names the temporary file
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// followDanglingLinks returns the missing file that path names. The links have no cycle, or os.Stat would have reported it.
func followDanglingLinks(path string) string {
	for {
		target, err := os.Readlink(path)
		if err != nil {
			return path
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // it contains the link, so it exists
			target = filepath.Join(dir, target)
		}
		path = target
	}
}

func replaceFile(path string, mode fs.FileMode, existing fs.FileInfo, encode func(io.Writer) error) error {
	if existing != nil {
		mode = existing.Mode().Perm()
	}
	temporaryPath := filepath.Join(filepath.Dir(path), ".gha-"+rand.Text()+".tmp")
	file, err := os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer os.Remove(temporaryPath)
	defer file.Close()
	if existing != nil {
		_ = file.Chmod(mode) // restores what the umask removed; some file systems have no modes
	}
	if err := encode(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(temporaryPath, path)
}

func writeInPlace(path string, encode func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(encode(file), file.Close())
}
