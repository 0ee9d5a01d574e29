package expr

import (
	"math"
	"strings"
	"unicode"
)

type tokenKind int

const (
	tokenEnd     tokenKind = iota
	tokenSymbol            // an operator or punctuation
	tokenLiteral           // null, a boolean, a number or a string
	tokenName
	tokenInvalid
)

// A lexeme is a piece of the source.
type lexeme struct {
	text   string
	offset int
}

type token struct {
	lexeme
	kind  tokenKind
	value Value
}

func (t token) isSymbol(symbol string) bool { return t.kind == tokenSymbol && t.text == symbol }

// endsOperand reports whether a dot after t reads a property, rather than starting a number.
func (t token) endsOperand() bool {
	return t.kind == tokenLiteral || t.kind == tokenName || t.isSymbol(")") || t.isSymbol("]") || t.isSymbol("*")
}

// scanToken returns the token that follows prev in src.
func scanToken(src string, prev token) token {
	rest := strings.TrimLeftFunc(src[prev.offset+len(prev.text):], unicode.IsSpace)
	t := token{offset: len(src) - len(rest)}
	if rest == "" {
		return t
	}
	switch c := rest[0]; {
	case c == '\'':
		t.kind, t.text, t.value = scanString(rest)
	case len(rest) > 1 && isTwoCharOperator(rest[:2]):
		t.kind, t.text = tokenSymbol, rest[:2]
	case strings.IndexByte("()[],*!<>", c) >= 0, c == '.' && prev.endsOperand():
		t.kind, t.text = tokenSymbol, rest[:1]
	case c == '.' || c == '-' || c == '+' || '0' <= c && c <= '9':
		t.kind, t.text = tokenInvalid, scanWord(rest, "()[],!<>=&|")
		if n := parseNumber(t.text); !math.IsNaN(n) {
			t.kind, t.value = tokenLiteral, Number(n)
		}
	default:
		t.kind, t.text = tokenInvalid, scanWord(rest, "()[],!<>=&|.")
		if IsName(t.text) {
			t.kind = tokenName
		}
		if value, ok := parseKeyword(t.text); ok && !prev.isSymbol(".") {
			t.kind, t.value = tokenLiteral, value
		}
	}
	return t
}

func isTwoCharOperator(text string) bool {
	switch text {
	case "==", "!=", "<=", ">=", "&&", "||":
		return true
	}
	return false
}

// scanWord returns at least one character of text, up to a space or one of stops.
func scanWord(text, stops string) string {
	for i, r := range text {
		if i > 0 && (unicode.IsSpace(r) || strings.ContainsRune(stops, r)) {
			return text[:i]
		}
	}
	return text
}

func scanString(text string) (tokenKind, string, Value) {
	for i := 1; i < len(text); i++ {
		if text[i] != '\'' {
			continue
		}
		if !strings.HasPrefix(text[i:], "''") {
			return tokenLiteral, text[:i+1], String(strings.ReplaceAll(text[1:i], "''", "'"))
		}
		i++
	}
	return tokenInvalid, text, nil
}

func parseKeyword(text string) (Value, bool) {
	switch text {
	case "null":
		return nil, true
	case "true", "false":
		return Bool(text == "true"), true
	case "NaN":
		return Number(math.NaN()), true
	case "Infinity":
		return Number(math.Inf(1)), true
	}
	return nil, false
}

// IsName reports whether text can follow a dot: a letter or underscore, then
// letters, digits, underscores and hyphens.
func IsName(text string) bool {
	for i, c := range []byte(text) {
		letter := c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if !letter && (i == 0 || c != '-' && (c < '0' || c > '9')) {
			return false
		}
	}
	return text != ""
}
