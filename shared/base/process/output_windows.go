package process

import (
	"io"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// idlePollInterval is the time between checks of idle pipes. Windows cannot wait on anonymous pipes.
const idlePollInterval = 5 * time.Millisecond

var (
	kernel32      = windows.NewLazySystemDLL("kernel32.dll")
	peekNamedPipe = kernel32.NewProc("PeekNamedPipe")
)

type pipe struct {
	r, w        *os.File
	destination io.Writer
	isAtEOF     bool
}

func (p *pipe) open(destination io.Writer) error {
	var r, w windows.Handle
	if err := windows.CreatePipe(&r, &w, nil, chunkSize); err != nil {
		return err
	}
	*p = pipe{r: os.NewFile(uintptr(r), "|0"), w: os.NewFile(uintptr(w), "|1"), destination: destination}
	return nil
}

func (p *pipe) countPendingBytes() int {
	var n uint32
	ok, _, _ := peekNamedPipe.Call(p.r.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&n)), 0)
	p.isAtEOF = ok == 0
	return int(n)
}

func (p *pipe) read(b []byte) (int, error) { return p.r.Read(b) }

func (p *pipe) closeWriter() { p.w.Close() }

func (p *pipe) close() {
	p.w.Close()
	p.r.Close()
}

// relayOutput delivers output until it ends or stop is closed.
func (o *output) relayOutput(stop <-chan struct{}) {
	for !o.isFinished() && !isClosed(stop) {
		if o.stdout.countPendingBytes()+o.stderr.countPendingBytes() > 0 {
			o.flush()
			continue
		}
		select {
		case <-stop:
		case <-time.After(idlePollInterval):
		}
	}
	o.flush()
}
