package joblog

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchTimeout equals the total of GitHub's three attempts at one line.
const matchTimeout = 3 * time.Second

// An expression is a matcher's regular expression, written for .NET's ECMAScript mode.
type expression struct {
	groups int // the whole match included
	// find returns the text of each group, or nil if line does not match.
	find func(line string) ([]string, error)
	// requiredLiterals is a prefilter: a matching line contains one literal of each entry.
	requiredLiterals []literals
}

type literals [][]byte

// compileExpression prefers Go's engine, which takes linear time. It lacks
// lookaround and backreferences, numbers named groups differently, and reads
// "[^]" as the start of a longer class.
func compileExpression(source string) (*expression, error) {
	re, err := regexp.Compile(source)
	if err != nil || cmp.Or(re.SubexpNames()...) != "" || strings.Contains(source, "[^]") {
		return compileBacktracking(source)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	requiredLiterals := findRequiredLiterals(tree)
	slices.SortStableFunc(requiredLiterals, func(a, b literals) int { return b.getMinLength() - a.getMinLength() })
	find := func(line string) ([]string, error) { return re.FindStringSubmatch(line), nil }
	return &expression{groups: re.NumSubexp() + 1, find: find, requiredLiterals: requiredLiterals}, nil
}

// compileBacktracking uses regexp2's RE2 mode, which is closest to .NET's ECMAScript mode: .NET's syntax and
// group numbering, with ASCII character classes. regexp2's own ECMAScript mode follows JavaScript instead.
func compileBacktracking(source string) (*expression, error) {
	re, err := regexp2.Compile(strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[^]", `[\s\S]`).Replace(source), regexp2.RE2)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = matchTimeout
	find := func(line string) ([]string, error) {
		match, err := re.FindStringMatch(line)
		if err != nil {
			return nil, errors.New("matching one line took more than " + matchTimeout.String())
		}
		if match == nil {
			return nil, nil
		}
		var groups []string
		for _, group := range match.Groups() {
			groups = append(groups, group.String())
		}
		return groups, nil
	}
	return &expression{groups: len(re.GetGroupNumbers()), find: find}, nil
}

func (e *expression) mayMatch(line []byte) bool {
	for _, choices := range e.requiredLiterals {
		if !slices.ContainsFunc(choices, func(literal []byte) bool { return bytes.Contains(line, literal) }) {
			return false
		}
	}
	return true
}

// findRequiredLiterals returns sets of literals such that any match of re contains one literal of each set.
func findRequiredLiterals(re *syntax.Regexp) []literals {
	var requiredLiterals []literals
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			requiredLiterals = []literals{{[]byte(string(re.Rune))}}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, sub := range re.Sub {
			requiredLiterals = append(requiredLiterals, findRequiredLiterals(sub)...)
		}
	case syntax.OpAlternate:
		var choices literals
		for _, sub := range re.Sub {
			branch := findRequiredLiterals(sub)
			if len(branch) == 0 {
				return nil
			}
			choices = append(choices, slices.MaxFunc(branch, func(a, b literals) int { return a.getMinLength() - b.getMinLength() })...)
		}
		requiredLiterals = []literals{choices}
	}
	return requiredLiterals
}

// getMinLength returns the length of the shortest literal, as an estimate of the set's selectivity.
func (l literals) getMinLength() int {
	return len(slices.MinFunc(l, func(a, b []byte) int { return len(a) - len(b) }))
}
