package mask

import (
	"encoding/base64"
	"slices"
)

// A long secret's base64 can be folded into rows at any digit. So the index also holds anchors: short substrings
// of the digits of each alignment, from which a match is extended to both ends of its row.
const (
	anchorSize  = 15 // the shortest pattern that can use the longest stride
	anchorGap   = 40 // every row of 54 digits or more contains an anchor
	excerptSize = 48 // digits compared on each side of an anchor
	maxFold     = 64 // bytes of line end and indentation between two rows
)

// An excerpt is the digits on both sides of an anchor.
type excerpt struct{ before, after string }

// encodeInnerBase64 returns, for each of the three alignments of value inside other text, the digits that depend
// only on value.
func encodeInnerBase64(value string) (all [3]string) {
	for before := range all {
		text := append(make([]byte, before), value...)
		first, end := (before*8+5)/6, len(text)*8/6
		all[before] = base64.StdEncoding.EncodeToString(text)[first:max(first, end)]
	}
	return all
}

// addFolded indexes digits so that they are found wherever they are folded.
func (x *index) addFolded(digits string) {
	x.addRowPrefixes(digits)
	last := len(digits) - anchorSize
	if last <= 0 {
		return
	}
	if x.anchors == nil {
		x.anchors = map[string][]excerpt{}
	}
	for next := 0; next < last+anchorGap; next += anchorGap {
		start := min(next, last)
		end := start + anchorSize
		anchor := digits[start:end]
		context := excerpt{digits[max(0, start-excerptSize):start], digits[end:min(len(digits), end+excerptSize)]}
		excerpts := x.anchors[anchor]
		if len(excerpts) == 0 {
			x.addGrams(anchor)
		}
		// Only a periodic secret repeats an excerpt, and within anchorGap anchors.
		if !slices.Contains(excerpts[max(0, len(excerpts)-anchorGap):], context) {
			x.anchors[anchor] = append(excerpts, context)
		}
	}
}

// findFolded appends the spans of the rows around candidate, if it is an anchor. Base64 that only shares a prefix
// with a secret, as two URLs may, does not match.
func (x *index) findFolded(spans []span, text []byte, candidate span) []span {
	if candidate.start < 0 || candidate.end > len(text) {
		return spans
	}
	for _, context := range x.anchors[string(text[candidate.start:candidate.end])] {
		before, okBefore := matchDigits(text, candidate.start-1, context.before, -1)
		after, okAfter := matchDigits(text, candidate.end, context.after, +1)
		if okBefore && okAfter {
			spans = appendRows(spans, text, span{candidate.start - before, candidate.end + after})
		}
	}
	return spans
}

// matchDigits counts the bytes of text, from start in the direction of step, that equal digits when folds are
// ignored. ok is false if the same row continues with other digits.
func matchDigits(text []byte, start int, digits string, step int) (byteCount int, ok bool) {
	next, crossedFold := 0, false
	countBeforeFold, digitsAfterFold := 0, 0
	if step < 0 {
		next = len(digits) - 1
	}
	for i := start; 0 <= i && i < len(text) && 0 <= next && next < len(digits); i += step {
		switch c := text[i]; {
		case c == digits[next]:
			byteCount = (i-start)*step + 1
			next += step
			if crossedFold {
				digitsAfterFold++
			} else {
				countBeforeFold = byteCount
			}
		case isFold(c) && (i-start)*step-byteCount < maxFold:
			crossedFold = true
		case crossedFold && digitsAfterFold < minPrefixDigits: // a coincidence in the next row's prefix
			return countBeforeFold, true
		default:
			return byteCount, crossedFold || !isBase64(c)
		}
	}
	return byteCount, true
}

func isFold(c byte) bool { return isLineEnd(rune(c)) || c == ' ' || c == '\t' }

// appendRows appends the parts of whole that lie between folds.
func appendRows(spans []span, text []byte, whole span) []span {
	start := whole.start
	for i := start; i <= whole.end; i++ {
		if i == whole.end || isFold(text[i]) {
			if start < i {
				spans = append(spans, span{start, i})
			}
			start = i + 1
		}
	}
	return spans
}
