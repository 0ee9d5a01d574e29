package hashfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// pattern is one line of @actions/glob, as the segments of an absolute path.
type pattern struct {
	segments []segment
	negated  bool
	dirOnly  bool // it ended in a separator
}

// segment is a literal name or a glob, never both.
type segment struct{ literal, glob string }

func (s segment) isGlobstar() bool { return s.glob == "**" }

func (s segment) matches(name string) bool {
	if s.glob == "" {
		return foldCase(s.literal) == foldCase(name)
	}
	return doublestar.MatchUnvalidated(foldCase(s.glob), foldCase(name))
}

// splitPath returns the names in a path. An absolute one starts with its volume, which may be empty.
func splitPath(path string) (names []string) {
	if filepath.IsAbs(path) {
		volume := filepath.VolumeName(path)
		names, path = []string{filepath.FromSlash(volume)}, path[len(volume):]
	}
	return append(names, strings.FieldsFunc(filepath.ToSlash(path), func(r rune) bool { return r == '/' })...)
}

func parsePatterns(workspace, args []string) (patterns []pattern, err error) {
	for line := range strings.SplitSeq(strings.Join(args, "\n"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		p, err := parsePattern(workspace, line)
		if err != nil {
			return nil, fmt.Errorf("invalid pattern %q: %w", line, err)
		}
		if p.segments != nil {
			patterns = append(patterns, p)
		}
	}
	return patterns, nil
}

// parsePattern returns no segments for a pattern in the home directory, which is outside the workspace.
func parsePattern(workspace []string, line string) (p pattern, err error) {
	for strings.HasPrefix(line, "!") {
		p.negated, line = !p.negated, strings.TrimSpace(line[1:])
	}
	if line == "" {
		return p, errEmpty
	}
	p.dirOnly = os.IsPathSeparator(line[len(line)-1])
	if os.IsPathSeparator(line[0]) && !filepath.IsAbs(line) {
		line = workspace[0] + line // on Windows, the top of the workspace's drive
	}
	names := splitPath(line)
	if !filepath.IsAbs(line) {
		for _, name := range workspace {
			p.segments = append(p.segments, segment{literal: name})
		}
	}
	for i, name := range names {
		s := parseSegment(name)
		if s.literal == ".." || s.literal == "." && i > 0 {
			return p, errDotSegment
		}
		if s.literal != "." {
			p.segments = append(p.segments, s)
		}
	}
	if len(names) > 0 && names[0] == "~" {
		p.segments = nil
	}
	return p, nil
}

// parseSegment rewrites minimatch's syntax as doublestar's: braces and an
// unclosed bracket are ordinary characters, and [x] is a way to write x.
func parseSegment(text string) segment {
	var literal, glob strings.Builder
	isGlob := false
	for rest := text; rest != ""; rest = rest[1:] {
		c := rest[0]
		switch end := findClassEnd(rest); {
		case c == '\\' && len(rest) > 1:
			rest = rest[1:]
			c = rest[0]
		case end == 2:
			c, rest = rest[1], rest[end:]
		case end > 0 || c == '*' || c == '?':
			isGlob = true
			glob.WriteString(strings.Replace(rest[:end+1], "[]", `[\]`, 1))
			rest = rest[end:]
			continue
		}
		literal.WriteByte(c)
		if strings.IndexByte(`\*?[]{}`, c) >= 0 {
			glob.WriteByte('\\')
		}
		glob.WriteByte(c)
	}
	if isGlob {
		return segment{glob: glob.String()}
	}
	return segment{literal: literal.String()}
}

// findClassEnd returns the index of the bracket that closes the class at the start of text, or zero.
func findClassEnd(text string) int {
	if text[0] != '[' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if text[i] == ']' && i > 1 {
			return i
		}
	}
	return 0
}

// getLiteralPrefix returns the names before the first glob.
func (p pattern) getLiteralPrefix() (names []string) {
	for _, s := range p.segments {
		if s.glob != "" {
			break
		}
		names = append(names, s.literal)
	}
	return names
}

// matchState is the state of matching a path against a pattern, one segment at a time.
type matchState struct {
	next          []int // the segments that could match the next name, ascending
	parentMatched bool  // a parent directory matched, so every path below it does
}

func (p pattern) isFullMatch(state matchState) bool {
	return slices.Contains(state.next, len(p.segments))
}

// advanceMatch returns the state for the child called name.
func (p pattern) advanceMatch(state matchState, name string) matchState {
	if state.parentMatched || p.isFullMatch(state) {
		return matchState{parentMatched: true}
	}
	var next []int
	for _, i := range state.next {
		if !p.segments[i].isGlobstar() {
			if !p.segments[i].matches(name) {
				continue
			}
			i++
		}
		// Each ** can also match zero segments.
		for ; !slices.Contains(next, i); i++ {
			next = append(next, i)
			if i == len(p.segments) || !p.segments[i].isGlobstar() {
				break
			}
		}
	}
	return matchState{next: next}
}
