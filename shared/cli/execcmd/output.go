package execcmd

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/cli"
)

// writeTimeoutAfterKill is how long a write may block once the run has been killed.
const writeTimeoutAfterKill = time.Second

var errWriteTimeout = errors.New("nothing is reading the output")

// An interruptibleWriter lets a killed run exit although nothing reads its output,
// as with a paused pager. After the first error it discards every write.
type interruptibleWriter struct {
	killCtx context.Context
	w       io.Writer
	isFile  bool // a regular file or a device other than a terminal, which never waits for a reader
	isAsync bool // w can block indefinitely, so each write needs a copy and a goroutine

	mu     sync.Mutex
	buffer []byte // a write that timed out keeps using it
	err    error
}

func newInterruptibleWriter(killCtx context.Context, w io.Writer) *interruptibleWriter {
	writer := &interruptibleWriter{killCtx: killCtx, w: w, isAsync: true}
	if file, ok := w.(*os.File); ok && !cli.IsTerminal(file) {
		info, err := file.Stat()
		writer.isFile = err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0
		writer.isAsync = !writer.isFile
		if err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			if pipe, err := reopenPipe(killCtx, file); err == nil {
				writer.w, writer.isAsync = pipe, false
			}
		}
	}
	return writer
}

func (w *interruptibleWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.err != nil:
	case w.isAsync:
		w.buffer = append(w.buffer[:0], p...)
		w.err = w.writeBuffer()
	default:
		_, w.err = w.w.Write(p)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *interruptibleWriter) writeBuffer() error {
	done := make(chan error, 1)
	go func() {
		_, err := w.w.Write(w.buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-w.killCtx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(writeTimeoutAfterKill):
		return errWriteTimeout
	}
}

// checkDataLoss returns the first error in writing to a file, such as a full disk.
// It ignores a pipe or terminal, whose reader has chosen not to read the rest.
func (w *interruptibleWriter) checkDataLoss() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.isFile {
		return nil
	}
	return w.err
}
