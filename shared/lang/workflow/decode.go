package workflow

import (
	"fmt"
)

// decodeMapping stores each entry of the mapping t in the field of model that its key is bound to.
func (p *parser) decodeMapping(model any, t *Template, r *rule) {
	for name, value := range t.literalEntries() {
		if k := r.findKey(name.Text); k != nil && k.field != nil && value != nil {
			p.decodeField(k.field(model), value, k.rule)
		}
	}
	if a, ok := model.(*Action); ok {
		p.finishAction(a)
	}
}

func (j *Job) getOrCreateCall() *Call {
	if j.Call == nil {
		j.Call = &Call{}
	}
	return j.Call
}

// decodeField converts t to the type of a field.
func (p *parser) decodeField(field any, t *Template, r *rule) {
	word, _ := t.asLiteral()
	switch field := field.(type) {
	case **Template:
		*field = t
	case *string:
		*field = word.Text
	case *bool:
		*field = t.isTrue() || word.Text == "true"
	case *String:
		*field = word
	case **String:
		*field = new(word)
	case *[]String:
		*field = t.asLiterals()
	case *[]string:
		for _, w := range t.asLiterals() {
			*field = append(*field, w.Text)
		}
	case *[]Binding:
		*field = decodeBindings(t)
	case *[]*Input:
		for name, value := range t.literalEntries() {
			*field = append(*field, &Input{Pos: name.Pos, Name: name.Text})
			p.decodeMapping((*field)[len(*field)-1], value, r.schemas[0].additionalKeys)
		}
	case *[]Schedule:
		for _, item := range t.Items {
			*field = append(*field, Schedule{})
			p.decodeMapping(&(*field)[len(*field)-1], item, r.items)
		}
	case *[]*Trigger:
		*field = p.decodeTriggers(t, r)
	case *[]*Job:
		*field = p.decodeJobs(t, r.schemas[0].additionalKeys)
	case *[]*Step:
		*field = p.decodeSteps(t, r.items)
	case **Permissions:
		*field = decodePermissions(t)
	case **Environment:
		*field = p.decodeEnvironment(t, r)
	case **Uses:
		*field = new(p.decodeActionUses(word))
	case *Uses:
		*field = p.decodeWorkflowUses(word)
	case *Workflow, *Job, *Action:
		p.decodeMapping(field, t, r)
	default:
		panic(fmt.Sprintf("workflow: the table names a field of type %T", field))
	}
}

// decodeBindings reads `name: value`, or `name: {value: value}` as outputs are declared.
func decodeBindings(t *Template) (list []Binding) {
	for name, value := range t.literalEntries() {
		if value != nil && value.Entries != nil {
			value = value.findValue("value")
		}
		list = append(list, Binding{name.Pos, name.Text, value})
	}
	return list
}

func (p *parser) decodeEnvironment(t *Template, r *rule) *Environment {
	e := &Environment{Name: t}
	p.decodeMapping(e, t, r)
	if name, ok := e.Name.asLiteral(); ok && name.Text == "" {
		return nil
	}
	return e
}
