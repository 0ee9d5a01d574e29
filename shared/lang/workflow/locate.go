package workflow

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/shared/lang/diag"
)

const whitespace = " \t\r\n"

// sliceFromPos returns the suffix of text that starts at pos.
func sliceFromPos(text string, pos diag.Pos) string {
	for range pos.Line - 1 {
		_, text, _ = strings.Cut(text, "\n")
	}
	for range pos.Column - 1 {
		_, size := utf8.DecodeRuneInString(text)
		text = text[size:]
	}
	return text
}

// findPosInScalar returns the source position of a byte offset in a scalar's value. Folding and
// indentation only add or remove whitespace, so counting the other characters finds it.
func (p *parser) findPosInScalar(n *yaml.Node, offset int) diag.Pos {
	before := 0
	for _, c := range n.Value[:min(offset, len(n.Value))] {
		if !strings.ContainsRune(whitespace, c) {
			before++
		}
	}
	source := sliceFromPos(p.file.Text, getNodePos(n))
	for rest := skipScalarHeader(source, n.Style); rest != ""; {
		c, size := decodeSourceChar(rest, n.Style)
		if !strings.ContainsRune(whitespace, c) {
			if before--; before < 0 {
				return getNodePos(n).After(source[:len(source)-len(rest)])
			}
		}
		rest = rest[size:]
	}
	return getNodePos(n)
}

// skipScalarHeader skips a scalar's anchor, tag, and opening quote or block header.
func skipScalarHeader(source string, style yaml.Style) string {
	for source != "" && strings.IndexByte("&!#", source[0]) >= 0 {
		ends := whitespace
		if source[0] == '#' {
			ends = "\n"
		}
		source = strings.TrimLeft(source[max(strings.IndexAny(source, ends), 1):], whitespace)
	}
	switch {
	case style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		_, source, _ = strings.Cut(source, "\n")
	case style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && source != "":
		source = source[1:]
	}
	return source
}

// decodeSourceChar decodes the character or escape that text starts with.
func decodeSourceChar(text string, style yaml.Style) (c rune, size int) {
	switch {
	case style&yaml.SingleQuotedStyle != 0 && strings.HasPrefix(text, "''"):
		return '\'', 2
	case style&yaml.DoubleQuotedStyle != 0 && text[0] == '\\' && len(text) > 1:
		if c, _, tail, err := strconv.UnquoteChar(text, '"'); err == nil && text[1] != '0' {
			return c, len(text) - len(tail)
		}
		return rune(text[1]), 2
	}
	return utf8.DecodeRuneInString(text)
}
