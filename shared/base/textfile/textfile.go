// Package textfile decodes text files: UTF-8 with or without a byte order mark, or UTF-16 with one.
//
// Invalid bytes are an error, because replacing them would change a value such as a password.
// [ReadAllLossy] is the exception, for files that GitHub's runner or Git accepts with such bytes.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A TooLargeError reports a file with more than Limit bytes.
type TooLargeError struct{ Limit int }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the file is larger than the limit of %d MiB", e.Limit>>20)
}

// An EncodingError locates the first invalid byte of a file. It omits the byte, which may be part of a secret.
type EncodingError struct {
	// Line and Column start at 1. Column counts characters.
	Line, Column int
	// Encoding is "UTF-8" or "UTF-16".
	Encoding string
}

func (e *EncodingError) Error() string {
	return fmt.Sprintf("line %d, column %d: invalid %s", e.Line, e.Column, e.Encoding)
}

// Hint returns the next step.
func (*EncodingError) Hint() string { return "save the file with the UTF-8 encoding" }

// NewReader returns the text of reader as UTF-8. It fails with [encoding.ErrInvalidUTF8] at an invalid byte.
func NewReader(reader io.Reader) io.Reader {
	return transform.NewReader(reader, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
}

// ReadFile is [ReadAll] for the file at path. An *[EncodingError] is wrapped in an *[fs.PathError].
func ReadFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := ReadAll(file, limit)
	if _, ok := errors.AsType[*EncodingError](err); ok {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return text, err
}

// ReadAll returns the text of reader. It returns a *[TooLargeError] for more than
// limit bytes of text, and an *[EncodingError] for an invalid byte.
func ReadAll(reader io.Reader, limit int) (string, error) {
	return decodeText(reader, limit, false)
}

// ReadAllLossy is [ReadAll], except that an invalid byte is not an error and may become U+FFFD.
func ReadAllLossy(reader io.Reader, limit int) (string, error) {
	return decodeText(reader, limit, true)
}

var bufferPool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// decodeText applies the encoding that a byte order mark selects, or else UTF-8.
func decodeText(reader io.Reader, limit int, isLossy bool) (string, error) {
	buffer := bufferPool.Get().(*bytes.Buffer)
	defer bufferPool.Put(buffer)
	buffer.Reset()
	// UTF-16 needs at most twice the bytes of UTF-8, plus its byte order mark.
	if _, err := buffer.ReadFrom(io.LimitReader(reader, 2*int64(limit)+4)); err != nil {
		return "", err
	}
	var defaultDecoder transform.Transformer = transform.Nop
	if isLossy {
		defaultDecoder = unicode.UTF8.NewDecoder()
	}
	text, _, err := transform.Append(unicode.BOMOverride(defaultDecoder), buffer.AvailableBuffer(), buffer.Bytes())
	if len(text) > limit {
		return "", &TooLargeError{limit}
	}
	if err == nil && !isLossy {
		err = checkEncoding(buffer.Bytes(), text)
	}
	if err != nil {
		return "", err
	}
	return string(text), nil
}

// checkEncoding returns an *[EncodingError] unless text represents all of content, from which it was decoded.
func checkEncoding(content, text []byte) error {
	replacement := map[string]string{"\xff\xfe": "\xfd\xff", "\xfe\xff": "\xff\xfd"}[string(content[:min(2, len(content))])]
	if replacement == "" {
		if utf8.Valid(text) {
			return nil
		}
		return locateError(string(text), "UTF-8", func(rest string, _ int) bool { return strings.HasPrefix(rest, string(utf8.RuneError)) })
	}
	// The UTF-16 decoder has no strict mode, so each U+FFFD that it wrote must also be in content.
	return locateError(string(text), "UTF-16", func(_ string, unitIndex int) bool {
		return bytes.HasPrefix(content[2+2*unitIndex:], []byte(replacement))
	})
}

// locateError returns the position of the first [utf8.RuneError] in text that isLiteral rejects, or nil.
// isLiteral gets the text from that character on, and the number of UTF-16 code units before it.
func locateError(text, encodingName string, isLiteral func(rest string, unitIndex int) bool) error {
	position := &EncodingError{Line: 1, Column: 1, Encoding: encodingName}
	unitIndex := 0
	for offset, character := range text {
		switch {
		case character == utf8.RuneError && !isLiteral(text[offset:], unitIndex):
			return position
		case character == '\n', character == '\r' && !strings.HasPrefix(text[offset:], "\r\n"):
			position.Line++
			position.Column = 1
		default:
			position.Column++
		}
		unitIndex += utf16.RuneLen(character)
	}
	return nil
}

// Exists reports whether path exists, even as a dangling symbolic link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
