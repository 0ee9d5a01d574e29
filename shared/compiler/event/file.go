package event

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// MaxSize is the size limit of an event file, which is GitHub's limit for a webhook body.
const MaxSize = 25 << 20

// An eventFile is the content of --event-path: a snapshot or a raw webhook body.
type eventFile struct {
	snapshot *snapshot // nil for a raw webhook body
	payload  string
}

// readPayloadField returns the scalar at a top-level key of the payload, or "".
func (f *eventFile) readPayloadField(key string) string {
	return getString((&stream.Event{Payload: f.payload}).ParsePayload(), key)
}

// An offsetError is an error at a byte offset of an event file.
type offsetError struct {
	offset  int
	message string
}

func (e *offsetError) Error() string { return e.message }

func newOffsetError(offset int64, format string, args ...any) error {
	return &offsetError{int(offset), fmt.Sprintf(format, args...)}
}

// readEventFile reads the event file at path. eventName is the value of --event, which may be empty.
func readEventFile(path, eventName string) (*eventFile, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxSize {
		return nil, fmt.Errorf("%s: %w", path, &textfile.TooLargeError{Limit: MaxSize})
	}
	content, err := textfile.ReadFile(path, MaxSize)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	// In JSON a line ending can only be white space, so this changes no value.
	content = strings.ReplaceAll(content, "\r\n", "\n")
	file, err := parseEventFile(content)
	if offsetErr, ok := errors.AsType[*offsetError](err); ok {
		pos := diag.FindPosAtOffset(content, offsetErr.offset)
		return nil, fmt.Errorf("%s:%d:%d: %w", path, pos.Line, pos.Column, err)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case file.snapshot == nil && eventName == "":
		return nil, newUsageError("%s is a bare webhook body, which does not name its event: add --event NAME", path)
	case file.snapshot != nil && eventName != "" && eventName != file.snapshot.Event:
		return nil, newUsageError("--event is %s, but %s is a snapshot of %s", eventName, path, file.snapshot.Event)
	}
	return file, nil
}

func parseEventFile(content string) (*eventFile, error) {
	if strings.TrimSpace(content) == "" {
		return nil, errors.New("the file is empty")
	}
	err := json.Unmarshal([]byte(content), new(jsontext.Value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, newOffsetError(syntaxErr.ByteOffset, "invalid JSON: %v", syntaxErr.Err)
	}
	value, err := expr.ParseJSON(content)
	root, isObject := value.(*expr.Object)
	switch {
	case err != nil:
		return nil, err
	case !isObject:
		return nil, newOffsetError(findValueOffset(content, ""), "an event is a JSON object, not %s", expr.DescribeKind(value))
	case root.Get("provider") == nil && (root.Get("event") == nil || root.Get("sha") == nil):
		return &eventFile{payload: content}, nil
	}
	s, err := parseSnapshot(content)
	if err != nil {
		return nil, err
	}
	return &eventFile{snapshot: s, payload: string(s.Payload)}, nil
}

// findValueOffset returns the byte offset of the value at pointer in valid JSON, or 0 if there is none.
func findValueOffset(content string, pointer jsontext.Pointer) int64 {
	decoder := jsontext.NewDecoder(strings.NewReader(content), jsontext.AllowInvalidUTF8(true))
	for decoder.StackPointer() != pointer {
		if _, err := decoder.ReadToken(); err != nil {
			return 0
		}
	}
	return int64(len(content) - len(strings.TrimLeft(content[decoder.InputOffset():], ": \t\r\n")))
}
