// Package ansi separates text from control sequences, so that a job's output can be displayed without controlling
// the terminal.
//
// [NextToken] splits input into tokens and [AppendSanitized] joins the safe ones. Colour (SGR) is the only sequence that is ever
// kept. A lone carriage return ends a line, as in GitHub's logs, and invalid UTF-8 becomes U+FFFD.
package ansi

import (
	"encoding/binary"
	"unicode/utf8"
)

// MaxSequence is the maximum length of an escape sequence. Of a longer one, [NextToken] drops the introducer and
// returns the rest as text.
const MaxSequence = 4096

// Escape starts every sequence that [AppendSanitized] keeps.
const Escape = 0x1b

// A Token is a run of text, or one control character or sequence.
type Token struct {
	Len   int    // bytes of input
	Text  []byte // the printable text; read-only
	Style bool   // the input is a colour sequence
}

var (
	newline     = []byte("\n")
	replacement = []byte("\uFFFD")
)

// NextToken returns the token that starts p, which must not be empty.
func NextToken(p []byte) Token {
	if n := measureText(p); n > 0 {
		return Token{Len: n, Text: p[:n]}
	}
	p = p[:min(len(p), MaxSequence)]
	switch r, size := utf8.DecodeRune(p); {
	case r == utf8.RuneError:
		return Token{Len: 1, Text: replacement}
	case r == '\r' && (len(p) == 1 || p[1] != '\n'):
		return Token{Len: 1, Text: newline}
	case r == Escape:
		n := measureEscape(p)
		return Token{Len: n, Style: isStyle(p[:n])}
	case r >= 0x80: // a C1 control, which abbreviates ESC and a letter
		return Token{Len: size + measureSequenceBody(byte(r-0x40), p[size:])}
	}
	return Token{Len: 1}
}

// IsPlainText reports whether p is all text, so that [AppendSanitized] would not change it.
func IsPlainText(p []byte) bool { return measureText(p) == len(p) }

// AppendSanitized appends the text of p to dst, with its colours if color is set.
func AppendSanitized(dst, p []byte, color bool) []byte {
	for len(p) > 0 {
		t := NextToken(p)
		if t.Style && color {
			dst = append(dst, p[:t.Len]...)
		}
		dst = append(dst, t.Text...)
		p = p[t.Len:]
	}
	return dst
}

// StripControls returns the text of s, without colours.
func StripControls(s string) string { return string(AppendSanitized(nil, []byte(s), false)) }

// measureText measures the leading run of printable characters, tabs and line feeds.
func measureText(p []byte) int {
	i := measureASCIIText(p)
	for i < len(p) {
		switch c := p[i]; {
		case ' ' <= c && c <= '~', c == '\n', c == '\t':
			i++
		case c < utf8.RuneSelf:
			return i
		default:
			r, size := utf8.DecodeRune(p[i:])
			if size == 1 || r < 0xa0 {
				return i
			}
			i += size
			i += measureASCIIText(p[i:])
		}
	}
	return i
}

// measureASCIIText measures leading ASCII text, sixteen bytes at a time.
func measureASCIIText(p []byte) int {
	const highBits = 0x8080808080808080
	i := 0
	for ; i+16 <= len(p); i += 16 {
		words := p[i : i+16]
		if markTextBytes(binary.LittleEndian.Uint64(words))&markTextBytes(binary.LittleEndian.Uint64(words[8:]))&highBits != highBits {
			break
		}
	}
	return i
}

// markTextBytes leaves the high bit set in all bytes of w only if each is printable ASCII, a tab or a line feed.
func markTextBytes(w uint64) uint64 {
	// Adding 0x80-c sets the high bit of each ASCII byte that is c or more.
	const ones = 0x0101010101010101
	printable := (w + (0x80-' ')*ones) &^ (w + (0x80-'~'-1)*ones)
	spacing := (w + (0x80-'\t')*ones) &^ (w + (0x80-'\n'-1)*ones)
	return (printable | spacing) &^ w
}

// measureEscape measures the ECMA-48 sequence that the ESC at p[0] starts.
func measureEscape(p []byte) int {
	i := 1 + countBytesInRange(p[1:], 0x20, 0x2f)
	if i == len(p) || p[i] < 0x30 || p[i] > 0x7e {
		return 1
	}
	if i > 1 {
		return i + 1
	}
	return 2 + measureSequenceBody(p[1], p[2:])
}

// measureSequenceBody returns the length of a sequence after its introducer.
func measureSequenceBody(introducer byte, p []byte) int {
	switch introducer {
	case '[':
		if i := countBytesInRange(p, 0x20, 0x3f); i < len(p) && 0x40 <= p[i] && p[i] <= 0x7e {
			return i + 1
		}
	case ']', 'P', 'X', '^', '_':
		return measureControlString(p)
	}
	return 0
}

// measureControlString measures a control string with its terminator, which must be on the same line.
func measureControlString(p []byte) int {
	for i, c := range p {
		hasNext := i+1 < len(p)
		switch {
		case c == '\a':
			return i + 1
		case hasNext && (c == Escape && p[i+1] == '\\' || c == 0xc2 && p[i+1] == 0x9c):
			return i + 2
		case c == '\n', c == '\r', c == Escape, hasNext && c == 0xc2 && p[i+1] < 0xa0:
			return 0
		}
	}
	return 0
}

func isStyle(seq []byte) bool {
	last := len(seq) - 1
	return last >= 2 && seq[1] == '[' && seq[last] == 'm' && countBytesInRange(seq[2:], '0', ';') == last-2
}

func countBytesInRange(p []byte, lo, hi byte) int {
	i := 0
	for i < len(p) && lo <= p[i] && p[i] <= hi {
		i++
	}
	return i
}

// TruncateUTF8 returns at most n bytes from the start of s, ending between characters.
func TruncateUTF8[T string | []byte](s T, n int) T {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}
