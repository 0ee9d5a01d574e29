//go:build unix

package tempdir

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// removalTimeout is zero, because Unix can remove an open file.
const removalTimeout = 0

func isOwnedByUser(info fs.FileInfo) bool {
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

func lockDir(dir string, info fs.FileInfo) (io.Closer, error) {
	if !isOwnedByUser(info) {
		return nil, errNotOwned
	}
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrBusy
		}
		return nil, errors.ErrUnsupported
	}
	// The previous holder may have removed the directory before unlocking, and another process may have recreated
	// it.
	held, heldErr := file.Stat()
	now, nowErr := os.Lstat(dir)
	if heldErr != nil || nowErr != nil || !os.SameFile(held, now) || !isOwnedByUser(held) {
		file.Close()
		return nil, ErrBusy
	}
	return file, nil
}
