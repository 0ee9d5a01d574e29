package stream

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
)

// A Writer writes one record per line. Close returns its first error.
type Writer struct {
	out     *bufio.Writer
	line    bytes.Buffer
	encoder *json.Encoder
	err     error
	draft   bool
}

// NewWriter starts a stream on w with the records of s. Results can follow.
func NewWriter(w io.Writer, s *Stream) *Writer {
	if s.SkipDigests {
		return &Writer{out: bufio.NewWriter(io.Discard), draft: true}
	}
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10)}
	writer.encoder = newEncoder(&writer.line)
	writer.writeRecord("begin", s.Begin)
	writeRecords(writer, "event", s.Events)
	writeRecords(writer, "facts", s.Facts)
	writeRecords(writer, "workflow", s.Workflows)
	writeRecords(writer, "lock", s.Locks)
	writeRecords(writer, "job", s.Jobs)
	writeRecords(writer, "plan", s.Plans)
	writeRecords(writer, "deferred", s.Deferred)
	writeRecords(writer, "diagnostic", s.Diagnostics)
	if s.Admission != nil {
		writer.writeRecord("admission", s.Admission)
	}
	writeRecords(writer, "result", s.Results)
	return writer
}

// Write writes the whole stream.
func (s *Stream) Write(w io.Writer) error { return NewWriter(w, s).Close() }

// WriteResult writes a `result` record and flushes it.
func (w *Writer) WriteResult(r *Result) {
	if !w.draft {
		w.writeRecord("result", r)
		_ = w.out.Flush() // bufio keeps the error, and Close returns it
	}
}

// Close ends the stream.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	_, _ = w.out.WriteString(`{"kind":"end"}` + "\n")
	return w.out.Flush()
}

func writeRecords[R any](w *Writer, kind string, records []R) {
	for _, r := range records {
		w.writeRecord(kind, r)
	}
}

// writeRecord writes `kind` as the first member, where [Read] finds it without parsing the line.
func (w *Writer) writeRecord(kind string, record any) {
	w.line.Reset()
	if w.err == nil {
		w.err = w.encoder.Encode(record)
	}
	if w.err == nil {
		_, _ = w.out.WriteString(kindPrefix + kind + `",`)
		_, w.err = w.out.Write(w.line.Bytes()[1:])
	}
}

const kindPrefix = `{"kind":"`
