package workflow

import "iter"

// asLiteral returns t if it is a literal string.
func (t *Template) asLiteral() (String, bool) {
	if t == nil || t.Text == nil {
		return String{}, false
	}
	if text, ok := t.Text.Literal(); ok {
		return String{t.Pos, text}, true
	}
	return String{}, false
}

// asLiterals returns the literal strings of a sequence, or t alone if it is one.
func (t *Template) asLiterals() []String {
	if w, ok := t.asLiteral(); ok {
		return []String{w}
	}
	if t == nil || t.Items == nil {
		return nil
	}
	words := make([]String, 0, len(t.Items))
	for _, item := range t.Items {
		if w, ok := item.asLiteral(); ok {
			words = append(words, w)
		}
	}
	return words
}

func (t *Template) isTrue() bool { return t != nil && t.Bool != nil && *t.Bool }

// literalEntries yields the entries of a mapping whose keys are not expressions.
func (t *Template) literalEntries() iter.Seq2[String, *Template] {
	return func(yield func(String, *Template) bool) {
		if t == nil {
			return
		}
		for _, e := range t.Entries {
			if name, ok := e.Key.asLiteral(); ok && !yield(name, e.Value) {
				return
			}
		}
	}
}

// findEntry matches name case-sensitively, as GitHub matches the keys of the workflow syntax.
func (t *Template) findEntry(name string) (Entry, bool) {
	if t != nil {
		for _, e := range t.Entries {
			if key, ok := e.Key.asLiteral(); ok && key.Text == name {
				return e, true
			}
		}
	}
	return Entry{}, false
}

func (t *Template) findValue(name string) *Template {
	e, _ := t.findEntry(name)
	return e.Value
}
