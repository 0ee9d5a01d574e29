package joblog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
)

const maxMatcherFileSize = 1 << 20

// A matcher is a problem matcher, as in IssueMatcher.cs of actions/runner.
type matcher struct {
	Owner    string     `json:"owner"`
	Severity string     `json:"severity"`
	FromPath string     `json:"fromPath"`
	Patterns []*pattern `json:"pattern"`
}

// A pattern matches one line, and maps its capture groups to fields.
type pattern struct {
	Regexp   string      `json:"regexp"`
	File     json.Number `json:"file"`
	Line     json.Number `json:"line"`
	Column   json.Number `json:"column"`
	Severity json.Number `json:"severity"`
	Code     json.Number `json:"code"`
	Message  json.Number `json:"message"`
	FromPath json.Number `json:"fromPath"`
	Loop     bool        `json:"loop"`

	expr   *expression
	groups map[field]int
}

type field int

const (
	fileField field = iota
	lineField
	columnField
	severityField
	codeField
	messageField
	fromPathField
	fieldCount
)

var fieldNames = [fieldCount]string{"file", "line", "column", "severity", "code", "message", "fromPath"}

func (s *Step) addMatcher(cmd command) error {
	if cmd.data == "" {
		s.reportMessage(Warning, "add-matcher command: the file is missing")
		return nil
	}
	added, err := s.log.readMatchers(s.log.resolveHostPath(cmd.data))
	if err != nil {
		return err
	}
	for i, m := range added {
		if slices.ContainsFunc(added[:i], m.hasSameOwner) {
			return fmt.Errorf("%s: owner '%s' appears twice", cmd.data, m.Owner)
		}
		if err := m.compile(); err != nil {
			return fmt.Errorf("%s: matcher '%s': %w", cmd.data, m.Owner, err)
		}
	}
	s.log.removeMatchers(added...)
	s.log.matchers = slices.Concat(added, s.log.matchers)
	return nil
}

func (s *Step) removeMatcher(cmd command) error {
	owner := cmd.properties["owner"]
	if (owner == "") == (cmd.data == "") {
		s.reportMessage(Warning, "remove-matcher command: give either an owner or a file")
		return nil
	}
	if owner != "" {
		s.log.removeMatchers(&matcher{Owner: owner})
		return nil
	}
	listed, err := s.log.readMatchers(s.log.resolveHostPath(cmd.data))
	s.log.removeMatchers(listed...)
	return err
}

// removeMatchers removes the matchers that have the same owners as targets.
func (l *Log) removeMatchers(targets ...*matcher) {
	l.matchers = slices.DeleteFunc(slices.Clone(l.matchers), func(m *matcher) bool {
		return slices.ContainsFunc(targets, m.hasSameOwner)
	})
}

func (m *matcher) hasSameOwner(other *matcher) bool { return strings.EqualFold(m.Owner, other.Owner) }

func (l *Log) readMatchers(path string) ([]*matcher, error) {
	opened, err := l.opts.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	text, err := textfile.ReadAllLossy(opened, maxMatcherFileSize)
	var file struct {
		Matchers []*matcher `json:"problemMatcher"`
	}
	if err := cmp.Or(err, json.Unmarshal([]byte(text), &file)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if slices.Contains(file.Matchers, nil) {
		return nil, fmt.Errorf("%s: a matcher is null", path)
	}
	return file.Matchers, nil
}

// compile checks the matcher and prepares its patterns.
func (m *matcher) compile() error {
	if m.Owner == "" {
		return errors.New("the owner is missing")
	}
	if _, ok := parseLevel(m.Severity); !ok {
		return fmt.Errorf("severity '%s' is not error, warning or notice", m.Severity)
	}
	var isFieldSet [fieldCount]bool
	for i, p := range m.Patterns {
		if p == nil {
			return fmt.Errorf("pattern %d is null", i+1)
		}
		if p.Loop && (i == 0 || i < len(m.Patterns)-1 || p.Message == "") {
			return fmt.Errorf("pattern %d: only the last of several patterns can loop, and it must set message", i+1)
		}
		if err := p.compile(&isFieldSet); err != nil {
			return fmt.Errorf("pattern %d: %w", i+1, err)
		}
	}
	if !isFieldSet[messageField] {
		return errors.New("no pattern sets message")
	}
	return nil
}

func (p *pattern) compile(isFieldSet *[fieldCount]bool) (err error) {
	if p.expr, err = compileExpression(p.Regexp); err != nil {
		return err
	}
	p.groups = map[field]int{}
	for f, number := range [fieldCount]json.Number{p.File, p.Line, p.Column, p.Severity, p.Code, p.Message, p.FromPath} {
		if number == "" {
			continue
		}
		group, err := number.Int64()
		if err != nil || group < 0 || group >= int64(p.expr.groups) {
			return fmt.Errorf("%s is group %s, which the regexp does not have", fieldNames[f], number)
		}
		if isFieldSet[f] {
			return fmt.Errorf("%s is set twice", fieldNames[f])
		}
		isFieldSet[f], p.groups[field(f)] = true, int(group)
	}
	return nil
}

func parseLevel(severity string) (Level, bool) {
	level := cmp.Or(Level(strings.ToLower(severity)), Error)
	return level, level == Error || level == Warning || level == Notice
}
