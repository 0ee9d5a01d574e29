package joblog

import (
	"bytes"
	"io"

	"github.com/gha-project/gha/shared/execution/mask"
)

// NewTextWriter returns a writer that logs each line with [Step.Print], so that no workflow
// command in it is processed. Close logs a last line that has no line ending.
func (s *Step) NewTextWriter() io.WriteCloser {
	return &textWriter{step: s, stream: s.log.opts.Masker.NewStream()}
}

const maxTextLineBytes = 1 << 20

type textWriter struct {
	step   *Step
	stream mask.Stream // finds the secrets that a base64 fold splits across lines
	line   []byte
	// isTooLong omits the whole line, because truncating it could split a secret and defeat masking.
	isTooLong bool
}

func (w *textWriter) Write(text []byte) (int, error) {
	for chunk := range bytes.Lines(text) {
		w.isTooLong = w.isTooLong || len(w.line)+len(chunk) > maxTextLineBytes
		if !w.isTooLong {
			w.line = append(w.line, chunk...)
		}
		if chunk[len(chunk)-1] == '\n' {
			w.flushLine()
		}
	}
	return len(text), nil
}

func (w *textWriter) Close() error {
	w.flushLine()
	return nil
}

func (w *textWriter) flushLine() {
	if w.isTooLong {
		w.step.Print("(a line of over 1 MiB)")
	} else if len(w.line) > 0 {
		w.step.Print(string(w.stream.Mask(append(bytes.TrimRight(w.line, "\r\n"), '\n'))))
	}
	w.line = w.line[:0]
	w.isTooLong = false
}
