package joblog

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/ansi"
)

// A problem is the fields that a matcher's patterns have captured.
type problem [fieldCount]string

// matching is the state of the job's matchers for one stream.
type matching struct {
	matchers []*matcher
	states   []*matcherState
	plain    []byte // scratch for a line without its colours
}

// A matcherState is the state of one matcher across consecutive lines.
type matcherState struct {
	*matcher
	// partial[i] holds the captures if patterns 0 to i matched the latest lines.
	partial []*problem
	// A first pattern often matches nearly every line, so it is applied to previous only if the next line might
	// match the second pattern.
	previous          []byte
	isPreviousPending bool
}

// emitMatchedLines emits complete masked lines, as annotations where a matcher matches. Matching after masking
// prevents a group from capturing part of a secret.
func (w *writer) emitMatchedLines(p []byte) {
	log := w.step.log
	if len(log.matchers) == 0 {
		w.emitOutput(p)
		return
	}
	w.matching.syncMatchers(log.matchers)
	emitted, offset := 0, 0
	for line := range bytes.Lines(p) {
		if a, ok := w.matchLine(line[:len(line)-1]); ok {
			w.emitOutput(p[emitted:offset])
			w.step.addAnnotation(a)
			emitted = offset + len(line)
		}
		offset += len(line)
	}
	w.emitOutput(p[emitted:])
}

func (w *writer) matchLine(line []byte) (Annotation, bool) {
	m := &w.matching
	if bytes.IndexByte(line, ansi.Escape) >= 0 {
		m.plain = ansi.AppendSanitized(m.plain[:0], line, false)
		line = m.plain
	}
	for _, r := range m.states {
		found, err := r.matchNextLine(line)
		if err != nil {
			w.step.reportMessage(Warning, fmt.Sprintf("problem matcher '%s' is removed: %v", r.Owner, err))
			w.step.log.removeMatchers(r.matcher)
			m.syncMatchers(w.step.log.matchers)
		}
		if found == nil {
			continue
		}
		m.reset(r)
		if a, ok := w.step.log.buildAnnotation(found, r.matcher); ok {
			a.Source = string(line)
			return a, true
		}
	}
	return Annotation{}, false
}

// syncMatchers updates m to the job's current matchers, keeping the state of those that remain.
func (m *matching) syncMatchers(matchers []*matcher) {
	if slices.Equal(m.matchers, matchers) {
		return
	}
	states := make([]*matcherState, len(matchers))
	for i, current := range matchers {
		if old := slices.Index(m.matchers, current); old >= 0 {
			states[i] = m.states[old]
		} else {
			states[i] = &matcherState{matcher: current, partial: make([]*problem, len(current.Patterns)-1)}
		}
	}
	m.matchers, m.states = matchers, states
}

func (m *matching) reset(except *matcherState) {
	for _, r := range m.states {
		if r != except {
			r.reset()
		}
	}
}

func (r *matcherState) reset() {
	clear(r.partial)
	r.isPreviousPending = false
}

// matchNextLine consumes a line and returns the problem that it completes, if any.
func (r *matcherState) matchNextLine(line []byte) (found *problem, err error) {
	first, last := r.Patterns[0], len(r.Patterns)-1
	if last == 0 {
		return first.extendMatch(&problem{}, line)
	}
	if r.isPreviousPending && r.Patterns[1].expr.mayMatch(line) {
		if r.partial[0], err = first.extendMatch(&problem{}, r.previous); err != nil {
			return nil, err
		}
	}
	before := r.partial[last-1]
	if found, err = r.Patterns[last].extendMatch(before, line); found != nil || err != nil {
		r.reset()
		if r.Patterns[last].Loop {
			r.partial[last-1] = before
		}
		return found, err
	}
	for i := last - 1; i > 0; i-- {
		if r.partial[i], err = r.Patterns[i].extendMatch(r.partial[i-1], line); err != nil {
			return nil, err
		}
	}
	r.partial[0], r.previous, r.isPreviousPending = nil, append(r.previous[:0], line...), true
	return nil, nil
}

// extendMatch returns before with the captures from line added, or nil if there is no match.
func (p *pattern) extendMatch(before *problem, line []byte) (*problem, error) {
	if before == nil || !p.expr.mayMatch(line) {
		return nil, nil
	}
	groups, err := p.expr.find(string(line))
	if groups == nil {
		return nil, err
	}
	after := *before
	for f, group := range p.groups {
		after[f] = groups[group]
	}
	return &after, nil
}

// buildAnnotation follows ConvertToIssue in OutputManager.cs of actions/runner.
func (l *Log) buildAnnotation(p *problem, m *matcher) (Annotation, bool) {
	level, ok := parseLevel(cmp.Or(p[severityField], m.Severity))
	if !ok || strings.TrimSpace(p[messageField]) == "" {
		return Annotation{}, false
	}
	return Annotation{
		Level:   level,
		Message: p[messageField],
		Code:    strings.TrimSpace(p[codeField]),
		File:    l.resolveWorkspaceFile(p[fileField], cmp.Or(p[fromPathField], m.FromPath)),
		Line:    parsePosition(p[lineField]),
		Column:  parsePosition(p[columnField]),
	}, true
}

// resolveWorkspaceFile returns file relative to the workspace, or "" unless it exists there.
func (l *Log) resolveWorkspaceFile(file, fromPath string) string {
	if fromPath != "" && !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(fromPath), file)
	}
	file = l.resolveHostPath(file)
	if rel, isInside := l.relativizePath(file); isInside {
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			return rel
		}
	}
	return ""
}
