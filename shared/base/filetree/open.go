package filetree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// IsNotExist reports whether err means that a file or one of its parent directories does not exist.
func IsNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// OpenRegularFile opens a regular file. Unlike [os.Root.OpenRegularFile], it never blocks on a named pipe.
func OpenRegularFile(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &UnsafeError{name, "is not a regular file"}
	}
	return file, nil
}

// OpenDir opens a directory under root, or root itself if name is empty.
func OpenDir(root *os.Root, name string) (*os.Root, error) {
	// With the final dot, the kernel rejects a named pipe instead of blocking on it.
	return root.OpenRoot(path.Clean(name) + "/.")
}

// A dirCache keeps the last directory open, because [os.Root] opens every path
// component on each call, and consecutive sorted paths usually share a directory.
type dirCache struct {
	root        *os.Root
	createsDirs bool

	dirPath string
	dir     *os.Root
}

// openParent returns the directory and the base name of filePath.
func (c *dirCache) openParent(filePath string) (dir *os.Root, name string, err error) {
	dirPath, name := path.Dir(filePath), path.Base(filePath)
	if dirPath == "." {
		return c.root, name, nil
	}
	if c.dir == nil || dirPath != c.dirPath {
		c.close()
		if c.createsDirs {
			if err := c.root.MkdirAll(dirPath, 0o755); err != nil {
				return nil, "", err
			}
		}
		c.dirPath = dirPath
		c.dir, err = OpenDir(c.root, dirPath)
	}
	return c.dir, name, err
}

func (c *dirCache) close() {
	if c.dir != nil {
		c.dir.Close()
		c.dir = nil
	}
}
