package diag

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Pos is a position in a file. Lines and columns count characters from 1.
// In JSON it is the string "LINE:COLUMN".
type Pos struct{ Line, Column int }

// After returns the position after text, which starts at p.
func (p Pos) After(text string) Pos {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p, text = Pos{Line: p.Line + strings.Count(text, "\n"), Column: 1}, text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}

// Compare returns a negative number if p is before other, zero if they are equal, and otherwise a positive number.
func (p Pos) Compare(other Pos) int { return cmp.Or(p.Line-other.Line, p.Column-other.Column) }

// FindPosAtOffset returns the position of a byte of text, or of the nearer end if offset is outside it.
func FindPosAtOffset(text string, offset int) Pos {
	return Pos{Line: 1, Column: 1}.After(text[:min(max(offset, 0), len(text))])
}

// MarshalText implements [encoding.TextMarshaler].
func (p Pos) MarshalText() ([]byte, error) {
	text := strconv.AppendInt(make([]byte, 0, 16), int64(p.Line), 10)
	return strconv.AppendInt(append(text, ':'), int64(p.Column), 10), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pos) UnmarshalText(text []byte) (err error) {
	line, column, _ := bytes.Cut(text, []byte(":"))
	if p.Line, err = strconv.Atoi(string(line)); err == nil {
		p.Column, err = strconv.Atoi(string(column))
	}
	if err != nil {
		return fmt.Errorf("position %q is not LINE:COLUMN", text)
	}
	return nil
}

// A File is a text that diagnostics can point into.
type File struct {
	Path string // as shown to the user
	Text string
}

// excerptWidth limits a quoted source line, because a whole workflow can be written on one line.
const excerptWidth = 160

// Locate sets the path and the source line of each diagnostic and related span that has no path yet.
func (f File) Locate(list ...*Diagnostic) {
	// Diagnostics are usually in source order, so the search continues from the previous line.
	rest, restLine := f.Text, 1
	findExcerpt := func(line, column int) (string, int) {
		if line < 1 {
			return "", 0
		}
		if line < restLine {
			rest, restLine = f.Text, 1
		}
		rest, restLine = skipLines(rest, line-restLine), line
		if rest == "" {
			return "", 0
		}
		text, _, _ := strings.Cut(rest, "\n")
		return extractExcerpt(strings.TrimRight(text, "\r"), column)
	}
	for _, d := range list {
		for i := range d.Related {
			if span := &d.Related[i]; span.Path == "" {
				span.Path = f.Path
				span.Source, span.SourceOffset = findExcerpt(span.Line, span.Column)
			}
		}
		if d.Path == "" {
			d.Path = f.Path
			d.Source, d.SourceOffset = findExcerpt(d.Line, d.Column)
		}
	}
}

// WrapError locates the diagnostic in err, if there is one, and returns err.
func (f File) WrapError(err error) error {
	if d, ok := errors.AsType[*Diagnostic](err); ok {
		f.Locate(d)
	}
	return err
}

// skipLines returns text without its first count lines. It counts in blocks, because each of thousands of jobs can have a diagnostic.
func skipLines(text string, count int) string {
	const block = 1024
	for len(text) > block {
		inBlock := strings.Count(text[:block], "\n")
		if inBlock >= count {
			break
		}
		text, count = text[block:], count-inBlock
	}
	for ; count > 0 && text != ""; count-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// extractExcerpt returns the part of line around column, and how many characters precede it.
func extractExcerpt(line string, column int) (string, int) {
	offset := 0
	if column > excerptWidth*3/4 {
		offset = column - excerptWidth/2
	}
	// A character is at least a byte, so a jump of that many bytes never goes too far.
	for skip := offset; skip > 0 && line != ""; {
		jump := min(skip, len(line))
		for jump < len(line) && !utf8.RuneStart(line[jump]) {
			jump++
		}
		skip, line = skip-utf8.RuneCountInString(line[:jump]), line[jump:]
	}
	count := 0
	for i := range line {
		count++
		if count > excerptWidth {
			return line[:i], offset
		}
	}
	return line, offset
}
