package stream

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/diag"
)

// Errors for an incomplete stream.
var (
	ErrEmpty     = errors.New("the stream is empty")
	ErrTruncated = errors.New("the stream has no end record: it was cut off")
)

// Read reads one complete stream, and verifies the digest of each record.
func Read(r io.Reader) (*Stream, error) {
	s := &Stream{}
	in := bufio.NewReaderSize(textfile.NewReader(r), 64<<10)
	lastKind := ""
	for lineNumber := 1; ; lineNumber++ {
		line, err := in.ReadBytes('\n')
		atEOF := errors.Is(err, io.EOF)
		if err != nil && !atEOF {
			return nil, fmt.Errorf("reading the stream: %w", err)
		}
		if line = bytes.TrimSpace(line); len(line) > 0 {
			lastKind, err = s.addRecord(line, lastKind)
			if err != nil && atEOF && lineNumber > 1 && !jsontext.Value(line).IsValid() {
				return nil, ErrTruncated
			} else if err != nil {
				return nil, fmt.Errorf("line %d of the stream: %w", lineNumber, err)
			}
		}
		switch {
		case !atEOF:
		case lastKind == "":
			return nil, ErrEmpty
		case lastKind != "end":
			return nil, ErrTruncated
		default:
			return s, nil
		}
	}
}

// addRecord decodes the record on line, which follows one of kind lastKind, and returns its kind.
func (s *Stream) addRecord(line []byte, lastKind string) (string, error) {
	kind, err := parseKind(line)
	switch {
	case err != nil:
		return "", fmt.Errorf("not a record on one line: %w", err)
	case lastKind == "end":
		return "", errors.New("a record follows the end record")
	case (lastKind == "") != (kind == "begin"):
		return "", errors.New("a stream has one begin record, which comes first")
	}
	if err := s.decodeByKind(kind, line); err != nil {
		return "", fmt.Errorf("%.20s record: %w", kind, err)
	}
	return kind, nil
}

func parseKind(line []byte) (string, error) {
	if rest, ok := bytes.CutPrefix(line, []byte(kindPrefix)); ok {
		kind, _, _ := bytes.Cut(rest, []byte(`"`))
		return string(kind), nil
	}
	var record kindHeader
	err := json.Unmarshal(line, &record)
	return record.Kind, err
}

type kindHeader struct {
	Kind string `json:"kind"`
}

func (s *Stream) decodeByKind(kind string, line []byte) error {
	switch kind {
	case "begin":
		return s.decodeBegin(line)
	case "workflow":
		return decodeAndAppend(line, &s.Workflows)
	case "event":
		return decodeAndAppend(line, &s.Events)
	case "facts":
		return decodeAndAppend(line, &s.Facts)
	case "lock":
		return decodeAndAppend(line, &s.Locks)
	case "job":
		return decodeAndAppend(line, &s.Jobs)
	case "plan":
		return decodeAndAppend(line, &s.Plans)
	case "deferred":
		return decodeAndAppend(line, &s.Deferred)
	case "diagnostic":
		return decodeAndAppend(line, (*[]*diag.Diagnostic)(&s.Diagnostics))
	case "result":
		return decodeAndAppend(line, &s.Results)
	case "admission":
		if s.Admission != nil {
			return errors.New("the stream already has an admission")
		}
		s.Admission = &Admission{}
		return decodeRecord(line, s.Admission)
	case "end":
		return json.Unmarshal(line, &kindHeader{})
	}
	return errors.New("unknown kind")
}

func (s *Stream) decodeBegin(line []byte) error {
	if err := json.Unmarshal(line, &s.Begin); err != nil {
		return err
	}
	if s.Begin.Format != Format {
		return fmt.Errorf("expected format %d, got %d", Format, s.Begin.Format)
	}
	return nil
}

func decodeAndAppend[R any](line []byte, list *[]*R) error {
	record := new(R)
	*list = append(*list, record)
	return decodeRecord(line, record)
}

// decodeRecord rejects unknown fields in a record that has a digest, because the digest would not cover them.
func decodeRecord(line []byte, record any) error {
	digested, hasDigest := record.(DigestedRecord)
	if err := json.Unmarshal(line, record, json.RejectUnknownMembers(hasDigest)); err != nil || !hasDigest {
		return err
	}
	expected := digested.header().Digest
	if actual := SetDigest(digested).header().Digest; actual != expected {
		return fmt.Errorf("the record was edited: expected digest %s, got %s", expected.Abbreviate(), actual.Abbreviate())
	}
	return nil
}
