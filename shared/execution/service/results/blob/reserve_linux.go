package blob

import (
	"os"

	"golang.org/x/sys/unix"
)

// preallocateRange allocates a range in one call, which is cheaper for the file system than page by page.
func preallocateRange(file *os.File, offset, size int64) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Fallocate(int(fd), 0, offset, size) }) // the write does not depend on it
	}
}
