package mask

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// minFragmentSize keeps the partial encodings, which GitHub does not mask, from matching ordinary words.
const minFragmentSize = 8

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }

// splitSecret returns secret, the trimmed secret, and each trimmed line of it.
func splitSecret(secret string) []string {
	all := []string{secret, strings.TrimSpace(secret)}
	for line := range strings.FieldsFuncSeq(secret, isLineEnd) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return slices.Compact(all)
}

// listEncodings returns value and its encodings: those of ValueEncoders.cs in
// actions/runner, and a few more. Some may be empty or repeated.
func listEncodings(value string) []string {
	all := []string{
		value,
		strings.ReplaceAll(value, `"`, `\"`),
		strings.ReplaceAll(value, "'", "''"),
		strings.ReplaceAll(value, "%", "%25"), // as data of a workflow command
		strings.ReplaceAll(url.QueryEscape(value), "+", "%20"),
		escapeRunes(value, escapeJSONRune),
		escapeRunes(value, escapeXMLRune),
	}
	if len(value) > 8 && value[0] == '"' && value[len(value)-1] == '"' {
		all = append(all, value[1:len(value)-1])
	}
	return slices.Concat(all, splitAtAmpersand(value), listBase64Encodings(value))
}

func listBase64Encodings(value string) []string {
	var all []string
	for _, text := range []string{value, value + "\n"} {
		// At the end of other text, as in user:password, the value has one of three alignments.
		for shift := range min(3, len(value)) {
			all = append(all, base64.StdEncoding.EncodeToString([]byte(text[shift:])))
		}
		// base64(1) folds its output into rows of 57 bytes.
		for row := range slices.Chunk([]byte(text), 57) {
			if folded := base64.StdEncoding.EncodeToString(row); len(folded) >= minFragmentSize {
				all = append(all, folded)
			}
		}
	}
	for _, digits := range encodeInnerBase64(value) {
		if len(digits) >= minFragmentSize {
			all = append(all, digits)
		}
	}
	return all
}

// splitAtAmpersand returns the parts into which PowerShell's error messages split value.
func splitAtAmpersand(value string) []string {
	var halves []string
	if i := strings.Index(value, "&+"); i >= 0 {
		halves = []string{value[:i+2], value[min(i+3, len(value)):]}
	} else if i := strings.LastIndexByte(value, '&'); i >= 0 {
		halves = []string{value[:i+1], value[i+1:]}
	}
	return slices.DeleteFunc(halves, func(half string) bool { return len(half) < 6 })
}

// escapeRunes replaces each character of value for which escapeRune returns a non-empty string.
func escapeRunes(value string, escapeRune func(rune) string) string {
	var b strings.Builder
	for _, r := range value {
		if escaped := escapeRune(r); escaped != "" {
			b.WriteString(escaped)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// escapeJSONRune follows Json.NET, which escapes NEL but not HTML.
func escapeJSONRune(r rune) string {
	if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
		return `\` + `"\bfnrt`[i:i+1]
	}
	if r < ' ' || r == 0x85 || r == 0x2028 || r == 0x2029 {
		return fmt.Sprintf(`\u%04x`, r)
	}
	return ""
}

// escapeXMLRune follows .NET, which writes named entities where encoding/xml writes numeric ones.
func escapeXMLRune(r rune) string {
	if i := strings.IndexRune(`<>"'&`, r); i >= 0 {
		return [...]string{"&lt;", "&gt;", "&quot;", "&apos;", "&amp;"}[i]
	}
	return ""
}
