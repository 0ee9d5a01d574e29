// Package mask replaces secrets in text with "***".
//
// [Masker.Add] registers a secret, each of its lines and their common encodings. Matches that overlap or touch
// become one "***". A [Stream] masks output that arrives in chunks. Both find a secret that is interrupted by
// colour codes or control characters.
package mask

import (
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/base/ansi"
)

// Replacement is the text that replaces a secret.
const Replacement = "***"

// A Masker is a growing set of secrets. The zero value is ready, and it is safe
// for concurrent use.
type Masker struct {
	// OnAdd, if set before first use, is called with each new secret before Add returns.
	OnAdd func(secret string)

	mu     sync.RWMutex
	added  map[string]bool
	lines  index // patterns without a line ending
	blocks index // multi-line patterns; a Stream matches their lines instead
}

// Add registers secret. A blank secret is ignored.
func (m *Masker) Add(secret string) {
	if strings.TrimSpace(secret) != "" && m.registerSecret(secret) && m.OnAdd != nil {
		m.OnAdd(secret)
	}
}

func (m *Masker) registerSecret(secret string) (isNew bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.added[secret] {
		return false
	}
	if m.added == nil {
		m.added = map[string]bool{}
	}
	m.added[secret] = true
	for _, value := range splitSecret(secret) {
		for _, encoding := range listEncodings(value) {
			if strings.ContainsFunc(encoding, isLineEnd) {
				m.blocks.addPattern(encoding)
			} else {
				m.lines.addPattern(encoding)
			}
		}
		for _, digits := range encodeInnerBase64(value) {
			m.lines.addFolded(digits)
		}
	}
	return true
}

// Contains reports whether s contains a secret in any encoding.
func (m *Masker) Contains(s string) bool {
	p := []byte(s)
	return len(m.findSecrets(p)) > 0 || m.containsAfterCleaning(p)
}

// MaskString returns s with its secrets masked. A string without a secret is returned unchanged; one with a secret may
// also lose control characters, as in [Masker.MaskOutput].
func (m *Masker) MaskString(s string) string {
	p := []byte(s)
	if m.containsAfterCleaning(p) {
		return m.MaskOutput(s)
	}
	if spans := m.findSecrets(p); len(spans) > 0 {
		return string(replaceSpans(nil, p, spans))
	}
	return s
}

// MaskOutput returns s as a [Stream] would output it: masked, and without control sequences other than colour.
func (m *Masker) MaskOutput(s string) string {
	p := []byte(s)
	if ansi.IsPlainText(p) && len(m.findInRows(m.findInLines(nil, p), nil, p, true)) == 0 {
		return s
	}
	stream := m.NewStream()
	lines := slices.Clone(stream.Mask(p))
	return string(append(lines, stream.Flush()...))
}

func (m *Masker) containsAfterCleaning(p []byte) bool {
	return !ansi.IsPlainText(p) && len(m.findSecrets(ansi.AppendSanitized(nil, p, false))) > 0
}

func (m *Masker) findSecrets(p []byte) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	spans := m.lines.findSpans(nil, p)
	spans = m.lines.findAcrossFolds(spans, p)
	return mergeSpans(m.blocks.findSpans(spans, p))
}

// findInLines adds the secrets in p to spans, and merges them.
func (m *Masker) findInLines(spans []span, p []byte) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return mergeSpans(m.lines.findSpans(spans, p))
}

// findInRows appends the secrets in text that a base64 fold splits. previous is the text before it. If isLast
// is true, text ends where the output has paused, possibly between two rows.
func (m *Masker) findInRows(spans []span, previous, text []byte, isLast bool) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(m.added) == 0 {
		return spans
	}
	if len(previous) > 0 {
		var buffer [2 * foldContextSize]byte
		size := copy(buffer[:], previous)
		size += copy(buffer[size:], text)
		for _, match := range m.lines.findAcrossFolds(nil, buffer[:size]) {
			if match.end > len(previous) {
				spans = append(spans, span{max(0, match.start-len(previous)), match.end - len(previous)})
			}
		}
	}
	if isLast {
		spans = m.lines.findUnfinished(spans, text)
	}
	return m.lines.findAcrossFolds(spans, text)
}

// getMaxPatternSize returns the length of the longest pattern that a Stream searches for.
func (m *Masker) getMaxPatternSize() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.lines.maxPatternSize
}

func replaceSpans(dst, p []byte, spans []span) []byte {
	offset := 0
	for _, s := range spans {
		dst = append(append(dst, p[offset:s.start]...), Replacement...)
		offset = s.end
	}
	return append(dst, p[offset:]...)
}
