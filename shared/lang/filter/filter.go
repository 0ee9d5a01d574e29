// Package filter matches the patterns of a workflow's branch, tag and path filters.
//
// [Compile] follows GitHub's filter pattern cheat sheet, where ? and + apply to
// the preceding character. No glob library reads them so, and a pattern becomes a
// regular expression instead. A [List] is what several patterns mean together.
package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Pattern is one compiled entry of a filter.
type Pattern struct {
	// Negated reports a leading "!".
	Negated bool
	// Match reports whether the pattern, without its "!", matches the whole name.
	Match func(name string) bool
}

// Compile parses a pattern.
func Compile(pattern string) (*Pattern, error) {
	body, negated := strings.CutPrefix(pattern, "!")
	if body == "" {
		return nil, errors.New("the pattern is empty")
	}
	if !strings.ContainsAny(body, `*?+[\`) {
		return &Pattern{negated, func(name string) bool { return name == body }}, nil
	}
	var source strings.Builder
	for rest := []rune(body); len(rest) > 0; {
		term, used, err := parseTerm(rest)
		if err != nil {
			return nil, err
		}
		for ; used < len(rest) && (rest[used] == '?' || rest[used] == '+'); used++ {
			term.optional, term.repeats = term.optional || rest[used] == '?', term.repeats || rest[used] == '+'
		}
		source.WriteString(term.atom)
		source.WriteString(term.formatQuantifier())
		rest = rest[used:]
	}
	// Most patterns are only validated, so compile the regular expression on first use.
	compile := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(`(?s)^` + source.String() + `$`) })
	return &Pattern{negated, func(name string) bool {
		compiled, err := compile() // it fails only for a pattern that is larger than a workflow can be
		return err == nil && compiled.MatchString(name)
	}}, nil
}

// A term is an atom of a regular expression, and how often it occurs.
type term struct {
	atom              string
	optional, repeats bool
}

func (t term) formatQuantifier() string {
	switch {
	case t.optional && t.repeats:
		return "*"
	case t.optional:
		return "?"
	case t.repeats:
		return "+"
	}
	return ""
}

// parseTerm reads the start of text, and returns how many characters it used.
func parseTerm(text []rune) (_ term, used int, err error) {
	switch first := text[0]; {
	case first == '?' || first == '+':
		return term{}, 0, fmt.Errorf("%q has no character before it to apply to", first)
	case first == '*':
		return parseWildcard(text)
	case first == '[':
		return parseCharacterClass(text)
	case first == '\\' && len(text) > 1:
		used = 1
	}
	return term{atom: regexp.QuoteMeta(string(text[used]))}, used + 1, nil
}

func parseWildcard(text []rune) (_ term, used int, _ error) {
	for used < len(text) && text[used] == '*' {
		used++
	}
	switch next := string(text[used:min(used+2, len(text))]); {
	case used == 1:
		return term{"[^/]", true, true}, used, nil
	case strings.HasPrefix(next, "/") && next != "/?": // any number of directories, none included
		return term{atom: "(?:.*/)", optional: true}, used + 1, nil
	}
	return term{".", true, true}, used, nil
}

func parseCharacterClass(text []rune) (_ term, used int, _ error) {
	var ranges []byte
	for i := 1; i < len(text); i++ {
		first, last := text[i], text[i]
		switch {
		case first == ']' && i == 1:
			return term{}, 0, errors.New("[] lists no characters")
		case first == ']':
			return term{atom: "[" + string(ranges) + "]"}, i + 1, nil
		case i+2 < len(text) && text[i+1] == '-' && text[i+2] != ']':
			i += 2
			if last = text[i]; last < first {
				return term{}, 0, fmt.Errorf("the range %c-%c runs backwards", first, last)
			}
		}
		ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, first, last)
	}
	return term{}, 0, errors.New("[ has no closing ]")
}

// A List is the patterns of one filter, in order.
type List []*Pattern

// CompileList compiles patterns and skips the invalid ones, which the workflow parser has already reported.
func CompileList(patterns []string) (list List) {
	for _, text := range patterns {
		if p, err := Compile(text); err == nil {
			list = append(list, p)
		}
	}
	return list
}

// Match reports whether name passes the filter. The last matching pattern decides.
func (l List) Match(name string) bool {
	for _, p := range slices.Backward(l) {
		if p.Match(name) {
			return !p.Negated
		}
	}
	return false
}
