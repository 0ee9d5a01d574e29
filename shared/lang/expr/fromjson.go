package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
)

const maxJSONDepth = 100

// ParseJSON reads JSON and keeps the order of members. It is as lenient as
// the runner's Json.NET, which workflows rely on: single quotes, bare names,
// comments and trailing commas pass, and text after the value is ignored.
// Errors give an offset and never the text, which may be a secret.
func ParseJSON(text string) (Value, error) {
	r := &jsonReader{text: text}
	if r.peekByte() == 0 {
		return nil, errors.New("the text is empty")
	}
	v := r.readValue(0)
	return v, r.err
}

// A jsonReader records its first error, and from then on behaves as if the text had ended.
type jsonReader struct {
	text   string
	offset int
	err    error
}

func (r *jsonReader) setError(expected string) {
	if r.err == nil {
		r.err = fmt.Errorf("invalid JSON at offset %d: expected %s", r.offset, expected)
	}
	r.offset = len(r.text)
}

// peekByte skips whitespace and comments, and returns the next byte or 0.
func (r *jsonReader) peekByte() byte {
	for r.offset < len(r.text) {
		switch rest := r.text[r.offset:]; {
		case rest[0] == ' ' || rest[0] == '\n' || rest[0] == '\r' || rest[0] == '\t':
			r.offset++
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
			r.offset = len(r.text) - len(rest)
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
			r.offset = len(r.text) - len(rest)
		default:
			return rest[0]
		}
	}
	return 0
}

func (r *jsonReader) acceptByte(c byte) bool {
	ok := r.peekByte() == c
	if ok {
		r.offset++
	}
	return ok
}

func (r *jsonReader) readValue(depth int) Value {
	switch c := r.peekByte(); {
	case depth > maxJSONDepth:
		r.setError(fmt.Sprintf("at most %d levels", maxJSONDepth))
		return nil
	case c == '"' || c == '\'':
		return String(r.readString())
	case r.acceptByte('['):
		list := &Array{}
		r.readMembers(']', func() { list.Items = append(list.Items, r.readValue(depth+1)) })
		return list
	case r.acceptByte('{'):
		object := NewObject()
		r.readMembers('}', func() { object.Set(r.readKey(), r.readValue(depth+1)) })
		return object
	}
	word := r.readUnquoted()
	if v, ok := parseKeyword(word); ok {
		return v
	}
	n := parseNumber(word)
	if word == "" || word[0] == '+' || math.IsNaN(n) {
		r.offset -= len(word)
		r.setError("a value")
	}
	return Number(n)
}

func (r *jsonReader) readMembers(closer byte, member func()) {
	for r.err == nil && !r.acceptByte(closer) {
		member()
		if !r.acceptByte(',') && r.peekByte() != closer {
			r.setError("a comma or " + string(closer))
		}
	}
}

func (r *jsonReader) readKey() (key string) {
	if c := r.peekByte(); c == '"' || c == '\'' {
		key = r.readString()
	} else if key = r.readUnquoted(); key == "" {
		r.setError("a name")
	}
	if !r.acceptByte(':') {
		r.setError("a colon")
	}
	return key
}

func (r *jsonReader) readUnquoted() string {
	word := r.text[r.offset:]
	if end := strings.IndexAny(word, " \t\r\n,:[]{}/\"'"); end >= 0 {
		word = word[:end]
	}
	r.offset += len(word)
	return word
}

func (r *jsonReader) readString() string {
	delimiters := `"\`
	if r.text[r.offset] == '\'' {
		delimiters = `'\`
	}
	r.offset++
	var b strings.Builder
	for r.err == nil {
		rest := r.text[r.offset:]
		end := strings.IndexAny(rest, delimiters)
		if end < 0 {
			r.setError("a closing quote")
			break
		}
		r.offset += end + 1
		if rest[end] != '\\' && b.Len() == 0 {
			return rest[:end]
		}
		b.WriteString(rest[:end])
		if rest[end] != '\\' {
			break
		}
		b.WriteRune(r.readEscape())
	}
	return b.String()
}

// readEscape reads what follows a backslash.
func (r *jsonReader) readEscape() rune {
	const escapeLetters, escapedCharacters = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	rest := r.text[r.offset:]
	if rest != "" {
		if i := strings.IndexByte(escapeLetters, rest[0]); i >= 0 {
			r.offset++
			return rune(escapedCharacters[i])
		}
	}
	unit, ok := parseCodeUnit(r.text[r.offset-1:])
	if !ok {
		r.setError("an escape sequence")
		return 0
	}
	r.offset += len("u0000")
	if low, ok := parseCodeUnit(r.text[r.offset:]); ok && unit&0xfc00 == 0xd800 && low&0xfc00 == 0xdc00 {
		r.offset += len(`\u0000`)
		return utf16.DecodeRune(unit, low)
	}
	return unit
}

func parseCodeUnit(text string) (rune, bool) {
	if len(text) < len(`\u0000`) || !strings.HasPrefix(text, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}
