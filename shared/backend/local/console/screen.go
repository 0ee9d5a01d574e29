package console

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const (
	// Output is buffered until it reaches batchSize, or for at most redrawInterval.
	batchSize      = 64 << 10
	redrawInterval = 80 * time.Millisecond

	eraseBelow = "\r\x1b[J"
	wrapOff    = "\x1b[?7l"
	wrapOn     = "\x1b[?7h"
)

// A screen buffers the log and draws the live view below it. The cursor stays above the view, so erasing it
// needs no row count, which a resize of the window would invalidate.
type screen struct {
	w           io.Writer
	pending     []byte
	viewIsDrawn bool
	writeFailed bool

	paused bool
	spool  *os.File // output that exceeded batchSize during a pause
}

// flush writes the pending bytes and then the view, if any, in one call.
func (s *screen) flush(view []string) {
	if s.paused {
		s.spoolToFile()
		return
	}
	out := s.pending
	if s.viewIsDrawn {
		out = slices.Insert(out, 0, []byte(eraseBelow)...)
	}
	s.viewIsDrawn = len(view) > 0
	if s.viewIsDrawn {
		out = append(out, wrapOff...)
		for _, row := range view {
			out = append(append(out, '\n'), row...)
		}
		out = fmt.Appendf(out, "%s\r\x1b[%dA", wrapOn, len(view))
	}
	if len(out) > 0 && !s.writeFailed {
		_, err := s.w.Write(out)
		s.writeFailed = err != nil
	}
	s.pending = out[:0]
}

// spoolToFile moves the pending bytes to a temporary file, so that other jobs continue in constant memory
// during a pause. Bytes that cannot be written stay pending.
func (s *screen) spoolToFile() {
	if s.spool == nil {
		spool, err := os.CreateTemp("", "gha-log-")
		if err != nil {
			return
		}
		_ = os.Remove(spool.Name()) // so that a kill leaves nothing; Windows refuses until it is closed
		s.spool = spool
	}
	n, _ := s.spool.Write(s.pending)
	s.pending = slices.Delete(s.pending, 0, n)
}

func (s *screen) resume() {
	s.paused = false
	if s.spool == nil {
		return
	}
	if _, err := s.spool.Seek(0, io.SeekStart); err == nil && !s.writeFailed {
		_, _ = io.Copy(s.w, s.spool) // the next flush detects a write error
	}
	s.spool.Close()
	os.Remove(s.spool.Name())
	s.spool = nil
}
