package expr

import "slices"

// An Unknown is a value that is not known yet, with what is known about it:
// `x && 'a' || 'b'` is 'a' or 'b' whatever x turns out to be.
type Unknown struct {
	options             []Value
	anyTruthy, anyFalsy bool // it may also be any other value of that truth
}

// The values that a scope returns for data that only a later stage has.
var (
	Anything   Value = &Unknown{anyTruthy: true, anyFalsy: true}
	EitherBool Value = &Unknown{options: []Value{Bool(true), Bool(false)}}
)

// IsKnown reports whether v, and everything in it, is known.
func IsKnown(v Value) bool {
	switch v := v.(type) {
	case *Unknown:
		return false
	case *Array:
		return !slices.ContainsFunc(v.Items, func(item Value) bool { return !IsKnown(item) })
	case *Object:
		for _, member := range v.All() {
			if !IsKnown(member) {
				return false
			}
		}
	}
	return true
}

// ListTruthyValues returns the truthy values that v can turn out to be, and false if
// they cannot be listed.
func ListTruthyValues(v Value) ([]Value, bool) {
	u := toUnknown(v).filterByTruth(true)
	return u.options, !u.anyTruthy
}

// MayBe reports whether v can turn out to have the given truth.
func MayBe(v Value, truth bool) bool {
	u, ok := v.(*Unknown)
	if !ok {
		return IsTruthy(v) == truth
	}
	return truth && u.anyTruthy || !truth && u.anyFalsy ||
		slices.ContainsFunc(u.options, func(option Value) bool { return IsTruthy(option) == truth })
}

func isUnknown(v Value) bool {
	_, ok := v.(*Unknown)
	return ok
}

func toUnknown(v Value) *Unknown {
	if u, ok := v.(*Unknown); ok {
		return u
	}
	return &Unknown{options: []Value{v}}
}

// filterByTruth returns the possibilities of u that have the given truth.
func (u *Unknown) filterByTruth(truth bool) *Unknown {
	part := &Unknown{anyTruthy: u.anyTruthy && truth, anyFalsy: u.anyFalsy && !truth}
	for _, option := range u.options {
		if IsTruthy(option) == truth {
			part.options = append(part.options, option)
		}
	}
	return part
}

// addPossibilities adds the possibilities of v to u.
func (u *Unknown) addPossibilities(v Value) {
	other := toUnknown(v)
	u.anyTruthy = u.anyTruthy || other.anyTruthy
	u.anyFalsy = u.anyFalsy || other.anyFalsy
	for _, option := range other.options {
		if !slices.Contains(u.options, option) {
			u.options = append(u.options, option)
		}
	}
}

// simplify returns the only value that u can be, or else u.
func (u *Unknown) simplify() Value {
	if len(u.options) == 1 && !u.anyTruthy && !u.anyFalsy {
		return u.options[0]
	}
	return u
}
