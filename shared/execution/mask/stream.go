package mask

import (
	"bytes"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/base/ansi"
)

const (
	// chunkSize is how much of an unfinished line is buffered before part of it is emitted.
	chunkSize = 32 << 10
	// maxStyles bounds the colour sequences that are buffered with text.
	maxStyles = 1024
)

// A Stream masks one source of output, however it is split into writes, and removes every control sequence except
// colour. Its memory does not grow with the length of a line. It is not safe for concurrent use.
//
// It searches twice: in the raw bytes, where a stray ESC could consume a secret's first letters, and in the text
// that remains after cleaning.
type Stream struct {
	masker *Masker

	raw           []byte // input that is not yet split into tokens
	rawSecretSize int    // leading bytes of raw that belong to a secret that began earlier

	text       []byte  // the printable text of the tokens
	emitted    int     // bytes of text already emitted
	styles     []style // colour sequences in text[emitted:]
	spans      []span  // secrets in text
	isInSecret bool    // the last output was Replacement

	previous []byte // the last foldContextSize bytes before text
	out      []byte
}

type style struct {
	offset   int
	sequence string
}

// NewStream returns a stream that masks the secrets of m, including those added later.
func (m *Masker) NewStream() Stream { return Stream{masker: m} }

// Mask consumes p and returns the output that is ready: all complete lines, and the start of a very long one. The
// result is valid until the next call, and may alias p.
func (s *Stream) Mask(p []byte) []byte {
	s.out = s.out[:0]
	end := bytes.LastIndexByte(p, '\n') + 1
	lines, rest := p[:end], p[end:]
	if len(rest) == 0 && len(s.raw)+len(s.text) == 0 && ansi.IsPlainText(lines) {
		spans := s.findInText(s.spans[:0], lines, true)
		s.spans = spans[:0]
		s.appendPrevious(lines)
		if len(spans) == 0 {
			return lines
		}
		s.out = replaceSpans(s.out, lines, spans)
		return s.out
	}
	if len(lines) > 0 {
		s.raw = append(s.raw, lines...)
		s.processInput(0, 0)
		s.discardText(len(s.text))
	}
	s.raw = append(s.raw, rest...)
	if lookahead := s.masker.getMaxPatternSize() + foldContextSize; len(s.raw) > chunkSize+2*lookahead {
		s.processInput(lookahead+ansi.MaxSequence, lookahead)
		s.discardText(s.emitted)
	}
	return s.out
}

// Flush returns the output that Mask has buffered. If the line continues afterwards, the rest of a secret that
// began before the flush is still masked.
func (s *Stream) Flush() []byte {
	s.out = s.out[:0]
	s.processInput(0, 0)
	s.discardText(max(0, len(s.text)-s.masker.getMaxPatternSize()))
	s.isInSecret = false
	return s.out
}

// processInput emits everything except the last rawLookahead bytes of input and textLookahead bytes of text.
func (s *Stream) processInput(rawLookahead, textLookahead int) {
	s.tokenizeRaw(len(s.raw) - rawLookahead)
	s.spans = s.findInText(s.spans, s.text, textLookahead == 0)
	s.emitText(len(ansi.TruncateUTF8(s.text, max(s.emitted, len(s.text)-textLookahead))))
}

// findInText appends the secrets in text, which is valid UTF-8, and extends all spans to whole characters. A
// binary secret can match part of a character, whose other bytes a terminal may interpret as controls.
func (s *Stream) findInText(spans []span, text []byte, isLast bool) []span {
	spans = s.masker.findInLines(s.masker.findInRows(spans, s.previous, text, isLast), text)
	for i := range spans {
		secret := &spans[i]
		for secret.start > 0 && !utf8.RuneStart(text[secret.start]) {
			secret.start--
		}
		for secret.end < len(text) && !utf8.RuneStart(text[secret.end]) {
			secret.end++
		}
	}
	return mergeSpans(spans)
}

// tokenizeRaw moves the tokens that start before limit from raw to text and
// styles, and marks the text of those that are part of a secret.
func (s *Stream) tokenizeRaw(limit int) {
	var secrets []span
	if s.rawSecretSize > 0 {
		secrets = []span{{0, s.rawSecretSize}}
	}
	secrets = s.masker.findInLines(secrets, s.raw)
	offset := 0
	for offset < limit {
		t := ansi.NextToken(s.raw[offset:])
		verbatim := len(t.Text) == t.Len
		if verbatim {
			t.Text = ansi.TruncateUTF8(t.Text, limit-offset)
			t.Len = len(t.Text)
			if t.Len == 0 {
				break
			}
		}
		end, overlapsSecret := offset+t.Len, false
		for len(secrets) > 0 && secrets[0].start < end {
			overlapsSecret = true
			part := span{0, len(t.Text)}
			if verbatim {
				part = span{max(secrets[0].start, offset) - offset, min(secrets[0].end, end) - offset}
			}
			if part.start < part.end {
				s.spans = append(s.spans, span{len(s.text) + part.start, len(s.text) + part.end})
			}
			if secrets[0].end > end {
				break
			}
			secrets = secrets[1:]
		}
		if t.Style && !overlapsSecret {
			s.styles = append(s.styles, style{len(s.text), string(s.raw[offset:end])})
		}
		s.text = append(s.text, t.Text...)
		offset = end
	}
	s.rawSecretSize = 0
	if len(secrets) > 0 && secrets[0].start < offset {
		s.rawSecretSize = secrets[0].end - offset
	}
	s.raw = s.raw[:copy(s.raw, s.raw[offset:])]
}

// emitText appends text[emitted:end] to out, masked and with its colour sequences restored.
func (s *Stream) emitText(end int) {
	spans, styles := s.spans, s.styles
	for {
		for len(styles) > 0 && styles[0].offset <= s.emitted {
			s.out = append(s.out, styles[0].sequence...)
			styles = styles[1:]
		}
		if s.emitted >= end {
			break
		}
		for len(spans) > 0 && spans[0].end <= s.emitted {
			spans = spans[1:]
		}
		next, secret := end, len(spans) > 0 && spans[0].start <= s.emitted
		if secret {
			next = min(next, spans[0].end)
		} else if len(spans) > 0 {
			next = min(next, spans[0].start)
		}
		if len(styles) > 0 {
			next = min(next, styles[0].offset)
		}
		if !secret {
			s.out = append(s.out, s.text[s.emitted:next]...)
		} else if !s.isInSecret {
			s.out = append(s.out, Replacement...)
		}
		s.emitted, s.isInSecret = next, secret
	}
	s.styles = append(s.styles[:0], styles[max(0, len(styles)-maxStyles):]...)
}

func (s *Stream) appendPrevious(text []byte) {
	text = text[max(0, len(text)-foldContextSize):]
	kept := s.previous[max(0, len(s.previous)+len(text)-foldContextSize):]
	s.previous = append(append(s.previous[:0], kept...), text...)
}

// discardText drops the first n bytes of text, which must have been emitted.
func (s *Stream) discardText(n int) {
	s.appendPrevious(s.text[:n])
	s.text = s.text[:copy(s.text, s.text[n:])]
	s.emitted -= n
	for i := range s.styles {
		s.styles[i].offset -= n
	}
	kept := s.spans[:0]
	for _, secret := range s.spans {
		if secret.end > n {
			kept = append(kept, span{max(0, secret.start-n), secret.end - n})
		}
	}
	s.spans = kept
}
