package workflow

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// A stepList gathers the steps of one job or composite action.
type stepList struct {
	*parser
	rule  *rule
	steps []*Step
	named map[string]*Step // by lower-case id

	generated map[string]bool // in lower case
	idCounts  map[string]int  // IDs generated so far, by lower-case base
}

func (p *parser) decodeSteps(t *Template, r *rule) []*Step {
	l := stepList{parser: p, rule: r, named: map[string]*Step{}, generated: map[string]bool{}, idCounts: map[string]int{}}
	for _, item := range t.Items {
		if group, ok := item.findEntry("parallel"); ok {
			l.addParallel(item, group.Value)
		} else if item != nil {
			l.addStep(item)
		}
	}
	return l.steps
}

func (l *stepList) addStep(t *Template) *Step {
	step := &Step{Pos: t.Pos}
	if e := l.ends[t]; !e.isAlias {
		step.End = e.end
	}
	l.decodeMapping(step, t, l.rule)
	if all := t.findValue("wait-all"); all != nil {
		step.WaitAll = true
		if all.Bool != nil && !*all.Bool {
			l.errorf(codes.InvalidValue, all.Pos, "wait-all cannot be false").setHelp("give it no value, or remove the step")
		}
	}
	for i := range step.Wait {
		l.resolveTarget(&step.Wait[i])
	}
	if step.Cancel != nil {
		l.resolveTarget(step.Cancel)
	}
	if id, ok := t.findValue("id").asLiteral(); ok {
		l.checkID(id)
		if first := l.named[strings.ToLower(id.Text)]; first != nil {
			l.errorf(codes.DuplicateID, id.Pos, "the step on line %d already has the id %.60q", first.Pos.Line, first.ID).
				addRelated(first.Pos, "the first step with this id")
		}
		l.named[strings.ToLower(id.Text)] = step
	} else {
		step.ID = l.generateID(step.getIDBase())
	}
	_, hasRun := t.findEntry("run")
	_, hasUses := t.findEntry("uses")
	if hasRun || hasUses {
		l.steps = append(l.steps, step)
	} else {
		l.appendControlStep(step)
	}
	return step
}

// appendControlStep appends a wait or cancel step, which runs whatever the job's status is. One with no target is dropped.
func (l *stepList) appendControlStep(step *Step) {
	if len(step.Wait) == 0 && !step.WaitAll && step.Cancel == nil {
		return
	}
	always, _ := l.parseTextCached("${{ always() }}")
	step.If = &Template{Pos: step.Pos, Text: always}
	l.steps = append(l.steps, step)
}

// addParallel lowers a block to what GitHub defines it as: background steps and a wait.
func (l *stepList) addParallel(block, group *Template) {
	if group == nil {
		return
	}
	wait := &Step{Pos: block.Pos}
	for _, item := range group.Items {
		if item == nil {
			continue
		}
		for name := range item.literalEntries() {
			switch name.Text {
			case "background", "wait", "wait-all", "cancel", "parallel":
				l.errorf(codes.ConflictingKey, name.Pos, "a step in a parallel block cannot have %q", name.Text)
			}
		}
		step := l.addStep(item)
		step.Background = true
		wait.Wait = append(wait.Wait, String{step.Pos, step.ID})
	}
	wait.ID = l.generateID("parallel")
	l.appendControlStep(wait)
}

// resolveTarget checks the target of a wait or cancel step, and normalizes it to the letter case of that step's ID.
func (l *stepList) resolveTarget(target *String) {
	step := l.named[strings.ToLower(target.Text)]
	if step == nil {
		var ids []string
		for _, earlier := range l.steps {
			if earlier.Background && !strings.HasPrefix(earlier.ID, "__") {
				ids = append(ids, earlier.ID)
			}
		}
		l.errorf(codes.UnknownStep, target.Pos, "no earlier step has the id %.60q", target.Text).suggestClosest(target.Text, ids)
		return
	}
	target.Text = step.ID
	if !step.Background {
		l.warnf(codes.NotBackground, target.Pos, "%.60q is not a background step, so it has already finished", step.ID)
	}
}

// getIDBase returns the text from which GitHub generates the ID of a step that has none.
func (s *Step) getIDBase() string {
	switch {
	case s.Wait != nil:
		return "wait"
	case s.WaitAll:
		return "wait-all"
	case s.Cancel != nil:
		return "cancel"
	case s.Uses == nil:
		return "run"
	case s.Uses.Kind == UsesLocal:
		return "self"
	case s.Uses.Kind == UsesSelf:
		return "selfRepository"
	}
	return s.Uses.Repository + s.Uses.Image
}

// generateID follows the runner's IdBuilder. An explicit ID cannot start with __, so it cannot collide.
func (l *stepList) generateID(base string) string {
	base = "__" + strings.Map(func(c rune) rune {
		if c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-') {
			return c
		}
		return '_'
	}, base)
	base = base[:min(len(base), maxIDLength)]
	for lower := strings.ToLower(base); ; {
		id := base
		l.idCounts[lower]++
		if l.idCounts[lower] > 1 {
			suffix := "_" + strconv.Itoa(l.idCounts[lower])
			id = base[:min(len(base), maxIDLength-len(suffix))] + suffix
		}
		if key := strings.ToLower(id); !l.generated[key] {
			l.generated[key] = true
			return id
		}
	}
}
