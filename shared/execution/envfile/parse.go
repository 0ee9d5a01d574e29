package envfile

import (
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
)

// SyntaxError is an error in a file of assignments. It never quotes the file, which may contain secrets that are
// not masked yet.
type SyntaxError struct {
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// lineReader reads text a line at a time. As in the runner, a carriage return
// belongs to the line ending only on Windows.
type lineReader struct {
	text   string
	crlf   bool
	offset int // of the next line
	end    int // of the last line, without its ending
	number int
}

func (l *lineReader) readLine() (line string, ok bool) {
	if l.offset >= len(l.text) {
		return "", false
	}
	line, _, ended := strings.Cut(l.text[l.offset:], "\n")
	start := l.offset
	l.offset += len(line) + 1
	if ended && l.crlf {
		line = strings.TrimSuffix(line, "\r")
	}
	l.end = start + len(line)
	l.number++
	return line, true
}

// readBlock returns the lines up to the one that is the delimiter.
func (l *lineReader) readBlock(delimiter string) (value string, ok bool) {
	start := l.offset
	for end := start; ; end = l.end {
		line, ok := l.readLine()
		if !ok {
			return "", false
		}
		if line == delimiter {
			return l.text[start:end], true
		}
	}
}

// parsePairs parses NAME=VALUE lines and NAME<<DELIMITER blocks, as EnvFileKeyValuePairs does in
// FileCommandManager.cs of actions/runner. With an error, it returns the pairs before it.
func parsePairs(text string, crlf bool) (pairs []envvar.Var, err error) {
	l := lineReader{text: text, crlf: crlf}
	for line, ok := l.readLine(); ok; line, ok = l.readLine() {
		if line == "" {
			continue
		}
		if name, value, ok := strings.Cut(line, "="); ok && !strings.Contains(name, "<<") {
			pairs = append(pairs, envvar.Var{Name: name, Value: value})
			continue
		}
		first := l.number
		name, delimiter, ok := strings.Cut(line, "<<")
		if !ok {
			return pairs, &SyntaxError{first, "invalid format: expected NAME=VALUE, or NAME<<DELIMITER for a value of several lines"}
		}
		if name == "" || delimiter == "" {
			return pairs, &SyntaxError{first, "invalid format: the name and the delimiter around << must not be empty"}
		}
		value, ok := l.readBlock(delimiter)
		if !ok {
			return pairs, &SyntaxError{first, "matching delimiter not found: it must stand on a line of its own"}
		}
		pairs = append(pairs, envvar.Var{Name: name, Value: value})
	}
	return pairs, nil
}

// parsePaths returns the non-empty lines of text, with any line ending.
func parsePaths(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}
