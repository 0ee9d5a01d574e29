package mask

import "bytes"

// Base64 is often folded into rows, and a fold can split a secret at any digit. For each row in the text,
// the digits on both sides of the fold are joined and searched again. That finds the secrets that are too
// short to have an anchor on either side, also when the next row has a prefix such as a timestamp.
const (
	minRowWidth = 48  // a shorter run of digits is not a row; encoders use 60 to 80
	maxRowWidth = 256 // a longer run counts only if it ends at a line feed
	maxRowGap   = 256 // bytes of line ending, suffix and prefix between two rows

	// foldContextSize is how much text before a position can belong to a fold that ends after it.
	foldContextSize = minRowWidth + maxRowGap

	// minPrefixDigits of a secret at the end of a row are masked before the next row has been written. Fewer
	// digits match unrelated rows too often, and reveal at most one byte.
	minPrefixDigits = 3
)

var base64Digits = [256]bool{
	'A': true, 'B': true, 'C': true, 'D': true, 'E': true, 'F': true, 'G': true, 'H': true, 'I': true, 'J': true, 'K': true, 'L': true, 'M': true,
	'N': true, 'O': true, 'P': true, 'Q': true, 'R': true, 'S': true, 'T': true, 'U': true, 'V': true, 'W': true, 'X': true, 'Y': true, 'Z': true,
	'a': true, 'b': true, 'c': true, 'd': true, 'e': true, 'f': true, 'g': true, 'h': true, 'i': true, 'j': true, 'k': true, 'l': true, 'm': true,
	'n': true, 'o': true, 'p': true, 'q': true, 'r': true, 's': true, 't': true, 'u': true, 'v': true, 'w': true, 'x': true, 'y': true, 'z': true,
	'0': true, '1': true, '2': true, '3': true, '4': true, '5': true, '6': true, '7': true, '8': true, '9': true, '+': true, '/': true,
}

func isBase64(char byte) bool { return base64Digits[char] }

// findRowEnd returns the end of the first row in text[start:], or -1. It tests each window from its last
// byte backwards, so it reads only a few bytes of every minRowWidth in ordinary text.
func findRowEnd(text []byte, start int) int {
	for start+minRowWidth <= len(text) {
		end := start + minRowWidth
		first := end
		for first > start && isBase64(text[first-1]) {
			first--
		}
		if first > start {
			start = first
			continue
		}
		for end < len(text) && end-start <= maxRowWidth && isBase64(text[end]) {
			end++
		}
		if end-start <= maxRowWidth {
			return end
		}
		lineRest := bytes.IndexByte(text[end:], '\n')
		if lineRest < 0 {
			break
		}
		start = end + lineRest - minRowWidth - 1 // one byte for a CR
	}
	return -1
}

// findAcrossFolds appends the spans of the patterns that a fold splits.
func (x *index) findAcrossFolds(spans []span, text []byte) []span {
	if len(x.patterns) == 0 {
		return spans
	}
	for rowEnd := findRowEnd(text, 0); rowEnd >= 0; {
		nextRowEnd := findRowEnd(text, rowEnd)
		limit := min(len(text), rowEnd+maxRowGap)
		if nextRowEnd >= 0 {
			limit = min(limit, nextRowEnd-minRowWidth+1)
		}
		// The last row may be short, so any word before the next full row can be the continuation.
		for start := rowEnd + 1; start < limit; start++ {
			if isWordStart(text, start) {
				spans = x.findAtFold(spans, text, rowEnd, start)
			}
		}
		rowEnd = nextRowEnd
	}
	return spans
}

// isWordStart reports whether text[index] is a digit that follows a non-digit or the escape sequence \n.
func isWordStart(text []byte, index int) bool {
	return isBase64(text[index]) && (!isBase64(text[index-1]) || string(text[index-2:index]) == `\n`)
}

// findAtFold appends both parts of each pattern that begins before rowEnd and continues at nextStart.
func (x *index) findAtFold(spans []span, text []byte, rowEnd, nextStart int) []span {
	var buffer [2 * minRowWidth]byte
	copy(buffer[:], text[rowEnd-minRowWidth:rowEnd])
	size := minRowWidth + copy(buffer[minRowWidth:], text[nextStart:])
	var matches [4]span
	for _, match := range x.findSpans(matches[:0], buffer[:size]) {
		if match.start < minRowWidth && minRowWidth < match.end {
			spans = append(spans, span{rowEnd - minRowWidth + match.start, rowEnd}, span{nextStart, nextStart + match.end - minRowWidth})
		}
	}
	return spans
}

// addRowPrefixes indexes the prefixes of digits that are too short to contain an anchor.
func (x *index) addRowPrefixes(digits string) {
	if x.rowPrefixes == nil {
		x.rowPrefixes = map[string]struct{}{}
	}
	for size := minPrefixDigits; size < min(len(digits), anchorSize+1); size++ {
		x.rowPrefixes[digits[:size]] = struct{}{}
	}
}

// findUnfinished appends the span of a secret that seems to begin at the end of the last row of text, if
// the next row may not have been written yet.
func (x *index) findUnfinished(spans []span, text []byte) []span {
	if len(x.rowPrefixes) == 0 {
		return spans
	}
	lastRowEnd := -1
	for end := findRowEnd(text, max(0, len(text)-foldContextSize)); end >= 0; end = findRowEnd(text, end) {
		lastRowEnd = end
	}
	for size := anchorSize; lastRowEnd >= 0 && size >= minPrefixDigits; size-- {
		if _, found := x.rowPrefixes[string(text[lastRowEnd-size:lastRowEnd])]; found {
			return append(spans, span{lastRowEnd - size, lastRowEnd})
		}
	}
	return spans
}
