//go:build linux || darwin

package process

import (
	"io"
	"time"

	"golang.org/x/sys/unix"
)

const defaultPipeCapacity = 64 << 10

// pipe uses raw descriptors, so that one poll call covers both pipes and the process's exit. os.File would need a
// goroutine for each.
type pipe struct {
	r, w        int
	destination io.Writer
	isAtEOF     bool
	isEnlarged  bool
}

func (p *pipe) open(destination io.Writer) error {
	var fds [2]int
	err := newPipe(fds[:])
	*p = pipe{r: fds[0], w: fds[1], destination: destination}
	return err
}

func (p *pipe) countPendingBytes() int {
	n, _ := unix.IoctlGetInt(p.r, ioctlPending) // cannot fail on an open pipe
	if n >= defaultPipeCapacity/2 && !p.isEnlarged {
		p.isEnlarged = true
		enlargePipe(p.r)
	}
	return n
}

func (p *pipe) read(b []byte) (int, error) { return unix.Read(p.r, b) }

func (p *pipe) closeWriter() {
	if p.w >= 0 {
		unix.Close(p.w)
		p.w = -1
	}
}

func (p *pipe) close() {
	p.closeWriter()
	unix.Close(p.r)
}

// pollOutput waits for output or for wakeFD, unless that is negative, and delivers the output. A negative timeout
// means no timeout.
func (o *output) pollOutput(wakeFD int, timeout time.Duration) (isWakeReady bool) {
	pipes := [...]*pipe{&o.stdout, &o.stderr}
	fds := [...]unix.PollFd{{Fd: -1}, {Fd: -1}, {Fd: int32(wakeFD), Events: unix.POLLIN}}
	for i, p := range pipes {
		if !p.isAtEOF {
			fds[i] = unix.PollFd{Fd: int32(p.r), Events: unix.POLLIN}
		}
	}
	if _, err := unix.Poll(fds[:], int(timeout.Milliseconds())); err != nil {
		return false // interrupted; callers loop
	}
	for i, p := range pipes {
		p.isAtEOF = p.isAtEOF || fds[i].Revents&unix.POLLHUP != 0
	}
	if (fds[0].Revents|fds[1].Revents)&unix.POLLIN != 0 {
		o.flush()
	}
	return fds[2].Revents != 0
}

// relayOutput delivers output until it ends or stop is closed.
func (o *output) relayOutput(stop <-chan struct{}) {
	for !o.isFinished() && !isClosed(stop) {
		o.pollOutput(-1, 200*time.Millisecond)
	}
	o.flush()
}
