package workflow

import (
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
)

// ErrNotKnown is returned for a field that depends on a value that is not known yet.
var ErrNotKnown = errors.New("the value is not known yet")

// Resolve is Eval for callers that need the whole value now.
func (t *Template) Resolve(scope *expr.Scope) (expr.Value, error) {
	v, err := t.Eval(scope)
	if err == nil && !expr.IsKnown(v) {
		return nil, ErrNotKnown
	}
	return v, err
}

func (t *Template) newTypeError(actual expr.Value, expected string) error {
	d := diag.New(codes.WrongType, t.Pos, "the value is %s, expected %s", expr.DescribeKind(actual), expected)
	if _, ok := actual.(expr.String); ok {
		d.Help = "outputs, variables and env values are strings: fromJSON() converts them"
	} else if expected == "a string" {
		d.Help = "toJSON() or join() turns it into a string"
	}
	return d
}

// getFieldOrSelf returns the template that errors about field should point at.
func (t *Template) getFieldOrSelf(field string) *Template {
	if inner := t.Field(field); inner != nil {
		return inner
	}
	return t
}

func (t *Template) asString(v expr.Value) (string, error) {
	if !expr.IsScalar(v) {
		return "", t.newTypeError(v, "a string")
	}
	return expr.ToString(v), nil
}

// asBool reads null as the default, as it does an absent key.
func (t *Template) asBool(v expr.Value, defaultValue bool) (bool, error) {
	b, ok := v.(expr.Bool)
	if v == nil || v == expr.String("") {
		return defaultValue, nil
	} else if !ok {
		return false, t.newTypeError(v, "a boolean")
	}
	return bool(b), nil
}

func (t *Template) asNumber(v expr.Value) (float64, error) {
	n, ok := v.(expr.Number)
	if !ok && v != nil && v != expr.String("") {
		return 0, t.newTypeError(v, "a number")
	}
	return float64(n), nil
}

// asMapping reads null as an empty mapping. If keys are given, it allows no others.
func (t *Template) asMapping(v expr.Value, keys ...string) (*expr.Object, error) {
	object, ok := v.(*expr.Object)
	if !ok && v != nil && v != expr.String("") {
		return nil, t.newTypeError(v, "a mapping")
	}
	for key := range object.All() {
		if keys != nil && !slices.Contains(keys, key) {
			return nil, diag.New(codes.UnknownKey, t.Pos, "unknown key %q", key).Suggest(key, keys)
		}
	}
	return object, nil
}

// asStrings reads one string, or a sequence of them.
func (t *Template) asStrings(v expr.Value) ([]string, error) {
	items := []expr.Value{v}
	if list, ok := v.(*expr.Array); ok {
		items = list.Items
	} else if v == nil {
		return nil, nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		var err error
		if texts[i], err = t.asString(item); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func (t *Template) asPairs(v expr.Value) ([]envvar.Var, error) {
	object, err := t.asMapping(v)
	pairs := make([]envvar.Var, 0, object.Len())
	for name, member := range object.All() {
		if !expr.IsScalar(member) {
			return nil, t.getFieldOrSelf(name).newTypeError(member, "a string")
		}
		pairs = append(pairs, envvar.Var{Name: name, Value: expr.ToString(member)})
	}
	return pairs, err
}

// resolveAs resolves t and converts the value.
func resolveAs[T any](t *Template, scope *expr.Scope, convert func(expr.Value) (T, error)) (T, error) {
	v, err := t.Resolve(scope)
	if err != nil {
		var zero T
		return zero, err
	}
	return convert(v)
}

// AsString evaluates a string field.
func (t *Template) AsString(scope *expr.Scope) (string, error) {
	return resolveAs(t, scope, t.asString)
}

// AsStrings evaluates a sequence of strings.
func (t *Template) AsStrings(scope *expr.Scope) ([]string, error) {
	return resolveAs(t, scope, t.asStrings)
}

// AsBool evaluates a boolean field. An absent one is false.
func (t *Template) AsBool(scope *expr.Scope) (bool, error) {
	return resolveAs(t, scope, func(v expr.Value) (bool, error) { return t.asBool(v, false) })
}

// AsNumber evaluates a numeric field. An absent one is 0.
func (t *Template) AsNumber(scope *expr.Scope) (float64, error) {
	return resolveAs(t, scope, t.asNumber)
}

// AsPairs evaluates a mapping of strings, such as `env` or `with`.
func (t *Template) AsPairs(scope *expr.Scope) ([]envvar.Var, error) {
	return resolveAs(t, scope, t.asPairs)
}

// ChecksStatus reports whether a condition calls a status function.
func (t *Template) ChecksStatus() bool {
	return t != nil && t.Text != nil && t.Text.Calls("success", "failure", "cancelled", "always")
}

// EvalCondition evaluates t as an `if`: unless it calls a status function itself,
// it is `success() && (t)`. The result may be unknown; see [expr.MayBe].
func (t *Template) EvalCondition(scope *expr.Scope) (expr.Value, error) {
	if t.ChecksStatus() {
		return t.Eval(scope)
	}
	success, err := scope.Call("success", nil)
	if err != nil || t == nil || !expr.MayBe(success, true) {
		return success, err
	}
	v, err := t.Eval(scope)
	if err == nil && expr.MayBe(v, true) && !expr.IsKnown(success) {
		return expr.EitherBool, nil
	}
	return v, err
}
