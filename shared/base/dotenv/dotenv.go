// Package dotenv parses NAME=VALUE files of secrets, variables and inputs.
//
// Unlike the usual libraries it never expands $NAME, which would corrupt a password,
// accepts the hyphens of input names, and never quotes the file in an error.
package dotenv

import (
	"errors"
	"fmt"
	"strings"
)

var escapes = map[byte]string{'n': "\n", 'r': "\r", 't': "\t", '"': `"`, '\\': `\`, '$': "$"}

// Parse returns the assignments in text. A value is unquoted and ends at " #", or is in
// single quotes and literal, or is in double quotes with backslash escapes. Quoted values can span lines.
func Parse(text string) (map[string]string, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	values := map[string]string{}
	for rest := strings.TrimSpace(text); rest != ""; rest = strings.TrimSpace(rest) {
		if rest[0] == '#' {
			_, rest, _ = strings.Cut(rest, "\n")
			continue
		}
		name, value, remainder, err := parseAssignment(rest)
		if err != nil {
			lineNumber := strings.Count(text[:strings.LastIndex(text, rest)], "\n") + 1
			return nil, fmt.Errorf("line %d: %w", lineNumber, err)
		}
		values[name] = value
		rest = remainder
	}
	return values, nil
}

func parseAssignment(text string) (name, value, rest string, err error) {
	name, text, hasEquals := strings.Cut(strings.TrimPrefix(text, "export "), "=")
	name = strings.Trim(name, " \t")
	if !hasEquals || !isValidName(name) {
		return "", "", "", errors.New("expected NAME=VALUE")
	}
	if quoted := strings.TrimLeft(text, " \t"); strings.HasPrefix(quoted, `"`) || strings.HasPrefix(quoted, "'") {
		value, afterQuote, isClosed := parseQuotedValue(quoted)
		if !isClosed {
			return "", "", "", errors.New("the quote is not closed")
		}
		trailer, rest, _ := strings.Cut(afterQuote, "\n")
		if trailer := strings.TrimSpace(trailer); trailer != "" && trailer[0] != '#' {
			return "", "", "", errors.New("text follows the closing quote")
		}
		return name, value, rest, nil
	}
	value, rest, _ = strings.Cut(text, "\n")
	value, _, _ = strings.Cut(value, " #")
	value, _, _ = strings.Cut(value, "\t#")
	return name, strings.TrimSpace(value), rest, nil
}

// isValidName reports whether name matches [A-Za-z_][A-Za-z0-9_-]*.
func isValidName(name string) bool {
	const initials = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"
	return strings.IndexAny(name, initials) == 0 && strings.Trim(name, initials+"0123456789-") == ""
}

// parseQuotedValue parses the value at the start of text, whose first byte is the quote.
func parseQuotedValue(text string) (value, rest string, isClosed bool) {
	var builder strings.Builder
	quote := text[0]
	for i := 1; i < len(text); i++ {
		switch character := text[i]; {
		case character == quote:
			return builder.String(), text[i+1:], true
		case character == '\\' && quote == '"' && i+1 < len(text) && escapes[text[i+1]] != "":
			i++
			builder.WriteString(escapes[text[i]])
		default:
			builder.WriteByte(character)
		}
	}
	return "", "", false
}
