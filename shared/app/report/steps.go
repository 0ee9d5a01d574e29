package report

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A step is a step of a job, or of one of its local composite actions.
type step struct {
	*workflow.Step
	file diag.File
}

func listSteps(n *plan.Node) (steps []step) {
	for _, s := range n.Definition.Steps {
		steps = append(steps, step{s, n.Workflow.File})
	}
	for _, use := range n.ListActionUses() {
		// A remote action is left out, because it has conditional steps that this job may never run.
		if use.Lock.Action != nil && use.Lock.Repository == "" {
			for _, s := range use.Lock.Action.Steps {
				steps = append(steps, step{s, use.Lock.File()})
			}
		}
	}
	return steps
}

func (s step) getScript() string {
	if s.Run == nil || s.Run.Text == nil {
		return ""
	}
	return s.Run.Text.String()
}

// An operation is something that a step can do with a command or with an action.
type operation struct {
	keywords   []string // a script without any of them cannot match, which avoids running the pattern
	getPattern func() *regexp.Regexp
	actions    []knownAction
}

// newCommandPattern returns a lazily compiled pattern that matches command outside a comment, as its first group.
// A # starts a comment only at the start of a word.
func newCommandPattern(command string) func() *regexp.Regexp {
	const nonComment = `(?:[^#\n]|[^#\s]#+|"[^"\n]*"|'[^'\n]*')*`
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(?:` + nonComment + `[\s;&|(])?(` + command + `)\b`)
	})
}

// findOperation returns the command or the action with which s performs op.
func (s step) findOperation(op operation) (command string, pos diag.Pos, ok bool) {
	if s.Uses != nil {
		name := getActionName(s.Uses)
		return name, s.Uses.Pos, slices.ContainsFunc(op.actions, func(a knownAction) bool { return a.matchesUse(name, s.With) })
	}
	script := s.getScript()
	if slices.ContainsFunc(op.keywords, func(keyword string) bool { return strings.Contains(script, keyword) }) {
		if match := op.getPattern().FindStringSubmatch(script); match != nil {
			return strings.Join(strings.Fields(match[1]), " "), s.findTextPos(match[1]), true
		}
	}
	return "", diag.Pos{}, false
}

// findTextPos returns the position of a substring of the script, or else the position of the script.
func (s step) findTextPos(text string) diag.Pos {
	lineNumber, lastLine := 0, s.Run.Pos.Line+strings.Count(s.getScript(), "\n")+1
	for line := range strings.Lines(s.file.Text) {
		lineNumber++
		if lineNumber < s.Run.Pos.Line {
			continue
		}
		if lineNumber > lastLine {
			break
		}
		if before, _, ok := strings.Cut(line, text); ok && !strings.HasPrefix(strings.TrimSpace(before), "#") {
			return diag.Pos{Line: lineNumber, Column: 1}.After(before)
		}
	}
	return s.Run.Pos
}
