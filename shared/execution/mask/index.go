package mask

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

// A span is the half-open range of bytes that a secret covers.
type span struct{ start, end int }

// mergeSpans sorts spans and joins those that overlap or touch.
func mergeSpans(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	out := spans[:0]
	for _, s := range spans {
		if last := len(out) - 1; last >= 0 && s.start <= out[last].end {
			out[last].end = max(out[last].end, s.end)
		} else {
			out = append(out, s)
		}
	}
	return out
}

// An index finds many patterns in one pass, and accepts new ones without a rebuild.
//
// It samples the text: a few bytes (a gram) at every stride-th position. For any occurrence of a pattern of at
// least gram+stride-1 bytes, one sample is one of the pattern's first stride grams, so those are indexed. Longer
// patterns allow a longer stride, so there is one tier for each range of lengths.
type index struct {
	patterns       map[string]struct{}
	anchors        map[string][]excerpt
	rowPrefixes    map[string]struct{}
	tiers          [len(samplings)]tier
	maxPatternSize int
}

type sampling struct{ gram, stride int }

var samplings = [...]sampling{{8, 8}, {4, 4}, {3, 2}, {2, 1}, {1, 1}}

type tier struct {
	entries map[uint64][]gramEntry // keyed by gram
	filter  []uint64               // Bloom filter over the keys of entries
	shift   uint                   // converts a hash to a bit index
}

// A gramEntry records that a gram occurs at offset in a pattern with this length and last byte. Patterns with a
// common prefix share entries.
type gramEntry struct {
	length int32
	offset uint8
	last   byte
}

func (x *index) addPattern(pattern string) {
	if _, known := x.patterns[pattern]; known || pattern == "" {
		return
	}
	if x.patterns == nil {
		x.patterns = map[string]struct{}{}
	}
	x.patterns[pattern] = struct{}{}
	x.maxPatternSize = max(x.maxPatternSize, len(pattern))
	x.addGrams(pattern)
}

// addGrams indexes the leading grams of pattern, so that findSpans tests each position where it may occur.
func (x *index) addGrams(pattern string) {
	i := slices.IndexFunc(samplings[:], func(s sampling) bool { return len(pattern) >= s.gram+s.stride-1 })
	for offset := range samplings[i].stride {
		key := loadWord([]byte(pattern[offset : offset+samplings[i].gram]))
		x.tiers[i].addEntry(key, gramEntry{int32(len(pattern)), uint8(offset), pattern[len(pattern)-1]})
	}
}

func (t *tier) addEntry(key uint64, p gramEntry) {
	if t.entries == nil {
		t.entries = map[uint64][]gramEntry{}
	}
	if entries := t.entries[key]; !slices.Contains(entries, p) {
		t.entries[key] = append(entries, p)
	}
	// With 64 filter bits for each key, the false positive rate is under 2%.
	if len(t.entries) > len(t.filter) {
		t.filter = make([]uint64, max(256, 4*len(t.filter)))
		t.shift = uint(64 - bits.TrailingZeros(uint(64*len(t.filter))))
		for known := range t.entries {
			t.setFilterBit(known)
		}
	}
	t.setFilterBit(key)
}

func (t *tier) setFilterBit(key uint64) {
	bit := hashGram(key, t.shift)
	t.filter[bit/64] |= 1 << (bit % 64)
}

func hashGram(key uint64, shift uint) uint64 { return key * 0x9e3779b97f4a7c15 >> (shift % 64) }

// loadWord returns the first eight bytes of p, padded with zeros.
func loadWord(p []byte) uint64 {
	var word [8]byte
	copy(word[:], p)
	return binary.LittleEndian.Uint64(word[:])
}

// skipToCandidate returns the first sampled position from i on that passes the filter or is within 8 bytes of the
// end. It is the hot loop of masking.
func (t *tier) skipToCandidate(text []byte, i int, s sampling) int {
	filter, shift, gramMask := t.filter, t.shift, ^uint64(0)>>(64-8*s.gram)
	for ; i+8 <= len(text); i += s.stride {
		bit := hashGram(binary.LittleEndian.Uint64(text[i:i+8])&gramMask, shift)
		if filter[bit/64]&(1<<(bit%64)) != 0 {
			break
		}
	}
	return i
}

// findSpans appends spans that cover every occurrence of a pattern in text.
func (x *index) findSpans(spans []span, text []byte) []span {
	for n, s := range samplings {
		t := &x.tiers[n]
		if t.entries == nil {
			continue
		}
		var match, covered span // the latest match, alone and with its repetitions
		for i := t.skipToCandidate(text, 0, s); i+s.gram <= len(text); i = t.skipToCandidate(text, i+s.stride, s) {
			for _, p := range t.entries[loadWord(text[i:i+s.gram])] {
				start := i - int(p.offset)
				candidate := span{start, start + int(p.length)}
				if p.length == anchorSize {
					spans = x.findFolded(spans, text, candidate)
				}
				if covered.start <= candidate.start && candidate.end <= covered.end || !x.isPatternAt(text, candidate, p.last) {
					continue
				}
				covered = extendOverRepetitions(text, match, candidate)
				match = candidate
				spans = append(spans, covered)
			}
		}
	}
	return spans
}

func (x *index) isPatternAt(text []byte, candidate span, last byte) bool {
	if candidate.start < 0 || candidate.end > len(text) || text[candidate.end-1] != last {
		return false
	}
	_, found := x.patterns[string(text[candidate.start:candidate.end])]
	return found
}

// extendOverRepetitions returns the match b, extended over its repetitions if it overlaps the equal match a.
// Without it, a long secret such as "aaa…" takes quadratic time.
func extendOverRepetitions(text []byte, a, b span) span {
	match := b
	if b.start < a.start {
		a, b = b, a
	}
	period := b.start - a.start
	if period == 0 || b.start > a.end || !bytes.Equal(text[a.start:a.end], text[b.start:b.end]) {
		return match
	}
	end := b.end
	for end+period <= len(text) && bytes.Equal(text[end-period:end], text[end:end+period]) {
		end += period
	}
	return span{a.start, end}
}
