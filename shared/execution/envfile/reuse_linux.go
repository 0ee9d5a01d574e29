package envfile

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const reuseFiles = true

// isOpenExclusively requests a write lease, which is granted only if no other descriptor refers to the file.
func isOpenExclusively(file *os.File) bool {
	fd := file.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}

func getLinkCount(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }
