package joblog

import (
	"bytes"
	"strings"
	"unicode"
)

// The two syntaxes of a command, from ActionCommand.cs in actions/runner:
//
//	::name key=value,key=value::data        at the start of a line
//	##[name key=value;key=value]data        anywhere in it
const (
	modernPrefix = "::"
	legacyPrefix = "##["
)

// A command is a parsed workflow command.
type command struct {
	line       string
	name       string            // in lower case
	properties map[string]string // by name in lower case
	data       string
}

type commandSyntax struct {
	terminator, separator string
	// Escapes are decoded in order, so "%25" comes last.
	propertyEscapes, dataEscapes []escape
}

type escape struct{ code, text string }

var (
	legacyEscapes = []escape{{"%3B", ";"}, {"%0D", "\r"}, {"%0A", "\n"}, {"%5D", "]"}, {"%25", "%"}}

	legacySyntax = commandSyntax{terminator: "]", separator: ";", propertyEscapes: legacyEscapes, dataEscapes: legacyEscapes}
	modernSyntax = commandSyntax{
		terminator:      "::",
		separator:       ",",
		propertyEscapes: []escape{{"%0D", "\r"}, {"%0A", "\n"}, {"%3A", ":"}, {"%2C", ","}, {"%25", "%"}},
		dataEscapes:     []escape{{"%0D", "\r"}, {"%0A", "\n"}, {"%25", "%"}},
	}
)

// parseCommand parses a line that holds a command whose name is known.
func parseCommand(line []byte, isKnown func(name []byte) bool) (command, bool) {
	if body, ok := cutModernPrefix(line); ok {
		if cmd, ok := modernSyntax.parseBody(line, body, isKnown); ok {
			return cmd, true
		}
	}
	return parseLegacy(line, isKnown)
}

func parseLegacy(line []byte, isKnown func(name []byte) bool) (command, bool) {
	_, body, _ := bytes.Cut(line, []byte(legacyPrefix))
	return legacySyntax.parseBody(line, body, isKnown)
}

// opensCommand reports whether part of a line looks like the beginning of a command.
func opensCommand(part []byte, atStart bool, isKnown func(name []byte) bool) bool {
	if body, ok := cutModernPrefix(part); ok && atStart && isKnown(modernSyntax.parseName(body)) {
		return true
	}
	_, body, ok := bytes.Cut(part, []byte(legacyPrefix))
	return ok && isKnown(legacySyntax.parseName(body))
}

// cutModernPrefix also skips a byte order mark, which GitHub's runner drops as it decodes a stream.
func cutModernPrefix(line []byte) ([]byte, bool) {
	line = bytes.TrimLeftFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
	return bytes.CutPrefix(line, []byte(modernPrefix))
}

func (s *commandSyntax) parseName(body []byte) []byte {
	head, _, _ := bytes.Cut(body, []byte(s.terminator))
	name, _, _ := bytes.Cut(head, []byte(" "))
	return name
}

// parseBody parses body, the part of line after the prefix.
func (s *commandSyntax) parseBody(line, body []byte, isKnown func(name []byte) bool) (command, bool) {
	head, data, closed := bytes.Cut(body, []byte(s.terminator))
	name, properties, _ := bytes.Cut(head, []byte(" "))
	if !closed || !isKnown(name) {
		return command{}, false
	}
	if s == &modernSyntax {
		properties = bytes.TrimSpace(properties)
	}
	cmd := command{line: string(line), name: strings.ToLower(string(name)), data: decodeEscapes(string(data), s.dataEscapes)}
	for property := range strings.SplitSeq(string(properties), s.separator) {
		key, value, _ := strings.Cut(strings.TrimLeft(property, "="), "=")
		if value == "" {
			continue
		}
		if cmd.properties == nil {
			cmd.properties = map[string]string{}
		}
		cmd.properties[strings.ToLower(key)] = decodeEscapes(value, s.propertyEscapes)
	}
	return cmd, true
}

func decodeEscapes(s string, escapes []escape) string {
	for _, e := range escapes {
		s = strings.ReplaceAll(s, e.code, e.text)
	}
	return s
}
