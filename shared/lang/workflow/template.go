package workflow

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

// A Template is a YAML value that may have expressions anywhere in it. At most
// one of its value fields is set; with none it is null, as is a nil *Template.
// A condition is always a Text with `${{ }}`, however it was written.
type Template struct {
	Pos     diag.Pos    `json:"at"`
	Text    *expr.Text  `json:"text,omitempty"`
	Bool    *bool       `json:"bool,omitempty"`
	Number  string      `json:"number,omitempty"` // in decimal, or NaN, Infinity or -Infinity
	Items   []*Template `json:"items,omitzero"`
	Entries []Entry     `json:"entries,omitzero"`
}

// An Entry is one member of a mapping.
type Entry struct {
	// Key is a Text. It is nil for `${{ insert }}`, which merges a mapping into this one.
	Key   *Template `json:"key,omitempty"`
	Value *Template `json:"value"`
}

// Field returns the value of a literal key of a mapping, or nil.
func (t *Template) Field(name string) *Template {
	if t == nil {
		return nil
	}
	for _, e := range t.Entries {
		if e.Key != nil && strings.EqualFold(e.Key.Text.String(), name) {
			return e.Value
		}
	}
	return nil
}

// SelectField returns a mapping with just the one key, if t has it as a literal key, and otherwise t.
func (t *Template) SelectField(name string) *Template {
	if value := t.Field(name); value != nil {
		i := slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Value == value })
		return &Template{Pos: t.Pos, Entries: t.Entries[i : i+1]}
	}
	return t
}

// Expressions yields each part of t, keys included, whose Text is not a literal.
func (t *Template) Expressions() iter.Seq[*Template] {
	return func(yield func(*Template) bool) { t.yieldExpressions(yield) }
}

func (t *Template) yieldExpressions(yield func(*Template) bool) bool {
	if t == nil {
		return true
	}
	if t.Text != nil {
		_, literal := t.Text.Literal()
		return literal || yield(t)
	}
	for _, item := range t.Items {
		if !item.yieldExpressions(yield) {
			return false
		}
	}
	for _, e := range t.Entries {
		if !e.Key.yieldExpressions(yield) || !e.Value.yieldExpressions(yield) {
			return false
		}
	}
	return true
}

// IsLiteral reports whether t has the same value in every scope.
func (t *Template) IsLiteral() bool {
	return t.yieldExpressions(func(*Template) bool { return false })
}

// Eval returns the value of t. Its error is a *[diag.Diagnostic] that has a
// position but no file yet, as are those of the other methods that evaluate.
func (t *Template) Eval(scope *expr.Scope) (expr.Value, error) {
	switch {
	case t == nil:
		return nil, nil
	case t.Text != nil:
		v, err := t.Text.Eval(scope)
		if err != nil {
			return nil, t.WrapEvalError(err)
		}
		return v, nil
	case t.Bool != nil:
		return expr.Bool(*t.Bool), nil
	case t.Number != "":
		return expr.Number(expr.ToNumber(expr.String(t.Number))), nil
	case t.Items != nil:
		return t.evalSequence(scope)
	case t.Entries != nil:
		return t.evalMapping(scope, expr.NewObject())
	}
	return nil, nil
}

// WrapEvalError returns the diagnostic for an error in evaluating t.
func (t *Template) WrapEvalError(err error) *diag.Diagnostic {
	if errors.Is(err, expr.ErrOverBudget) {
		return diag.New(codes.TooComplex, t.Pos, "%v", err)
	}
	return diag.New(codes.ExpressionFailed, t.Pos, "%v", err)
}

// evalSequence splices in an item whose expression gives a sequence, as GitHub does.
func (t *Template) evalSequence(scope *expr.Scope) (expr.Value, error) {
	list := &expr.Array{Items: make([]expr.Value, 0, len(t.Items))}
	for _, item := range t.Items {
		v, err := item.Eval(scope)
		if err != nil {
			return nil, err
		}
		if inner, ok := v.(*expr.Array); ok && item.Text != nil {
			list.Items = append(list.Items, inner.Items...)
		} else {
			list.Items = append(list.Items, v)
		}
	}
	return list, nil
}

func (t *Template) evalMapping(scope *expr.Scope, object *expr.Object) (expr.Value, error) {
	known := true
	for _, e := range t.Entries {
		members, err := e.evalMembers(scope)
		if err != nil {
			return nil, err
		}
		known = known && members != nil
		for _, m := range members {
			if _, isDuplicate := object.Lookup(m.Key); isDuplicate {
				return nil, diag.New(codes.DuplicateKey, e.Value.Pos, "%q is already defined", m.Key)
			}
			object.Set(m.Key, m.Value)
		}
	}
	if !known {
		return expr.Anything, nil
	}
	return object, nil
}

// evalMembers returns the members that e adds, or nil if their names are not known yet.
func (e Entry) evalMembers(scope *expr.Scope) ([]expr.Entry, error) {
	key, err := e.Key.Eval(scope)
	if err != nil {
		return nil, err
	}
	v, err := e.Value.Eval(scope)
	switch {
	case err != nil || !expr.IsKnown(key):
		return nil, err
	case !expr.IsScalar(key):
		return nil, e.Key.newTypeError(key, "a string")
	case e.Key != nil:
		return []expr.Entry{{Key: expr.ToString(key), Value: v}}, nil
	}
	switch v := v.(type) {
	case *expr.Unknown:
		return nil, nil
	case *expr.Object:
		members := make([]expr.Entry, 0, v.Len())
		for key, member := range v.All() {
			members = append(members, expr.Entry{Key: key, Value: member})
		}
		return members, nil
	}
	return nil, e.Value.newTypeError(v, "a mapping")
}
