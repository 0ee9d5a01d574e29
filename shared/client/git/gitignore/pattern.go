// Package gitignore matches paths against .gitignore and .gitattributes files.
//
// It serves the two places where Git cannot run: a job's workspace, and a pack that is
// being exported. A rule matches one path, not its descendants: callers walk down
// from the root and stop at a directory that matches, as Git does.
package gitignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules are the patterns in effect in a directory, outermost first.
type Rules []rule

type rule struct {
	dir        string // of the rule's file: empty, or ending in a slash
	glob       string
	isAnchored bool
	isDirOnly  bool
	isSet      bool // false if negated or unset
}

// AppendIgnoreRules returns r followed by the rules of the .gitignore in dir.
func (r Rules) AppendIgnoreRules(dir, text string) Rules {
	r = slices.Clip(r)
	for _, line := range splitRuleLines(text) {
		trimmed := strings.TrimRight(line, " ")
		if strings.HasSuffix(trimmed, `\`) && trimmed != line {
			trimmed += " "
		}
		glob, negated := strings.CutPrefix(trimmed, "!")
		r = append(r, newRule(dir, glob, !negated))
	}
	return r
}

// AppendAttributeRules returns r followed by the rules of the .gitattributes in dir for the attribute name.
func (r Rules) AppendAttributeRules(dir, text, name string) Rules {
	r = slices.Clip(r)
	for _, line := range splitRuleLines(text) {
		fields := strings.Fields(line)
		for _, field := range fields[1:] {
			if strings.TrimLeft(field, "-!") == name {
				r = append(r, newRule(dir, fields[0], field == name))
			}
		}
	}
	return r
}

func splitRuleLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

func newRule(dir, glob string, isSet bool) rule {
	r := rule{isSet: isSet}
	if dir != "" && dir != "." {
		r.dir = dir + "/"
	}
	glob, r.isDirOnly = strings.CutSuffix(glob, "/")
	r.isAnchored = strings.Contains(glob, "/")
	// Git has no alternatives in braces, and its "a/**" does not match "a".
	r.glob = strings.ReplaceAll(strings.ReplaceAll(strings.TrimPrefix(glob, "/"), `\{`, "{"), "{", `\{`)
	if strings.Contains(r.glob, "[:") {
		r.glob = expandCharacterClasses(r.glob)
	}
	if strings.HasSuffix(r.glob, "/**") {
		r.glob += "/*"
	}
	return r
}

// expandCharacterClasses rewrites POSIX classes as ranges, which doublestar supports.
func expandCharacterClasses(glob string) string {
	return strings.NewReplacer("[:alnum:]", "0-9A-Za-z", "[:alpha:]", "A-Za-z", "[:blank:]", " \t", "[:cntrl:]", "\x01-\x1f\x7f",
		"[:digit:]", "0-9", "[:graph:]", `\!-~`, "[:lower:]", "a-z", "[:print:]", " -~", "[:punct:]", "\\!-/:-@\\[-`\\{-~",
		"[:space:]", " \t-\r", "[:upper:]", "A-Z", "[:xdigit:]", "0-9A-Fa-f").Replace(glob)
}

// Match reports whether the last rule that matches name sets it.
func (r Rules) Match(name string, isDir bool) bool {
	for _, rule := range slices.Backward(r) {
		subject, isInside := strings.CutPrefix(name, rule.dir)
		if !isInside || rule.isDirOnly && !isDir {
			continue
		}
		if !rule.isAnchored {
			subject = path.Base(subject)
		}
		if doublestar.MatchUnvalidated(rule.glob, subject) {
			return rule.isSet
		}
	}
	return false
}
