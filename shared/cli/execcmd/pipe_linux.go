package execcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pipeWriter writes to a non-blocking pipe, and times out once the run has been killed. It calls poll
// itself: an os.File with deadlines waits through Go's scheduler, which costs a large log 20% more CPU time.
type pipeWriter struct {
	killCtx context.Context
	fd      int // stays open until the process exits
}

// reopenPipe opens the pipe of file again, since O_NONBLOCK on file itself would affect
// every process that shares the descriptor. It fails for a pipe that another user created.
func reopenPipe(killCtx context.Context, file *os.File) (io.Writer, error) {
	fd, err := unix.Open(fmt.Sprint("/proc/self/fd/", file.Fd()), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return pipeWriter{killCtx, fd}, err
}

func (w pipeWriter) Write(p []byte) (written int, err error) {
	const pollTimeoutMilliseconds = 100
	deadline := time.Now().Add(writeTimeoutAfterKill)
	for {
		byteCount, err := unix.Write(w.fd, p[written:])
		if err != nil && !errors.Is(err, unix.EAGAIN) {
			return written, err
		}
		written += max(byteCount, 0)
		switch {
		case written == len(p):
			return written, nil
		case w.killCtx.Err() == nil:
			deadline = time.Now().Add(writeTimeoutAfterKill)
		case time.Now().After(deadline):
			return written, errWriteTimeout
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLOUT}}, pollTimeoutMilliseconds) // the next write reports any error
	}
}
