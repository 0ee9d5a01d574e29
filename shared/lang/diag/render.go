package diag

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

var severityColor = map[Severity]string{Error: "1;31", Warning: "1;33", Note: "1;36"}

// Render formats d for a terminal, with a final newline.
func (d *Diagnostic) Render(color bool) string {
	colorize := func(sgr, text string) string {
		if !color {
			return text
		}
		return "\x1b[" + sgr + "m" + text + "\x1b[0m"
	}
	accent := severityColor[d.Severity]

	var b strings.Builder
	label := ToPrintable(fmt.Sprintf("%s[%s]", d.Severity, d.Code))
	writeSource := func(s Span, caretColor string) {
		if s.Source == "" {
			return
		}
		lineNumber := strconv.Itoa(s.Line)
		indent, width := s.computeUnderline()
		fmt.Fprintf(&b, "  %s %s\n", colorize("2", lineNumber+" |"), ToPrintable(s.Source))
		fmt.Fprintf(&b, "  %s %*s%s\n", colorize("2", strings.Repeat(" ", len(lineNumber))+" |"),
			indent, "", colorize(caretColor, strings.Repeat("^", width)))
	}
	primary := d.getPrimarySpan()
	fmt.Fprintf(&b, "%s%s: %s\n", ToPrintable(primary.formatLocation()), colorize(accent, label), colorize("1", ToPrintable(d.Message)))
	writeSource(primary, accent)
	for _, span := range d.Related {
		fmt.Fprintf(&b, "  %s%s\n", ToPrintable(span.formatLocation()), ToPrintable(span.Label))
		writeSource(span, severityColor[Note])
	}
	if d.Help != "" {
		fmt.Fprintf(&b, "  %s %s\n", colorize("1;36", "help:"), ToPrintable(d.Help))
	}
	return b.String()
}

// computeUnderline returns the offset and the number of the carets below s.Source.
func (s Span) computeUnderline() (indent, width int) {
	line := []rune(s.Source)
	indent = min(max(s.Column-1-s.SourceOffset, 0), len(line))
	rest := line[indent:]
	width = s.Width
	if width == 0 {
		for width < len(rest) && !strings.ContainsRune(" \t,]}", rest[width]) {
			width++
		}
		if width > 1 && rest[width-1] == ':' {
			width--
		}
	}
	return indent, max(min(width, len(rest)), 1)
}

// ToPrintable replaces the control characters in text, so that it is safe on one line of a terminal.
// Each character is replaced by one character, so columns stay valid.
func ToPrintable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
