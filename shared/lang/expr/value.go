// Package expr is GitHub's expression language.
//
// [Parse] reads one expression and [ParseText] a string with expressions in
// it. Check validates the names that either uses, Eval returns its [Value] in
// a [Scope], and [Walk] visits its syntax tree.
//
// There is one evaluator. A context that is not known yet is an [Unknown],
// which flows through operators like any other value. So the same walk decides
// what can be decided at plan time, finishes at run time, and, through
// [Scope.OnRead], tells which secrets an expression can reach. Values are
// data: no result is ever parsed as an expression.
package expr

import (
	"iter"
	"maps"
	"slices"
)

// A Value is nil (null), [Bool], [Number], [String], *[Array], *[Object] or
// *[Unknown]. A [Lazy] exists only inside an object.
type Value interface{ isValue() }

// The scalar values.
type (
	Bool   bool
	Number float64
	String string
)

// An Array is a list of values. Arrays and objects are equal only to themselves.
type Array struct {
	Items []Value
	// filtered marks the result of `*`, whose index applies to each item.
	filtered bool
}

// An Object maps names to values in the order they were set. Names ignore
// case. A nil *Object reads as empty.
type Object struct {
	entries []Entry
	index   map[string]int // built once a linear search would be slow
	exact   bool
}

// An Entry is one member of an [Object].
type Entry struct {
	Key   string
	Value Value
}

// Lazy is a member of an [Object] that is computed when it is read.
type Lazy func() Value

func (Bool) isValue()     {}
func (Number) isValue()   {}
func (String) isValue()   {}
func (*Array) isValue()   {}
func (*Object) isValue()  {}
func (*Unknown) isValue() {}
func (Lazy) isValue()     {}

// NewObject returns an empty object.
func NewObject() *Object { return &Object{} }

// NewExactObject returns an empty object whose names keep their case, as the
// env context's do outside Windows.
func NewExactObject() *Object { return &Object{exact: true} }

const indexThreshold = 48

// Set adds or replaces a member and returns o.
func (o *Object) Set(key string, v Value) *Object {
	if i := o.findIndex(key); i >= 0 {
		o.entries[i].Value = v
		return o
	}
	if o.entries == nil {
		o.entries = make([]Entry, 0, 4) // most objects are that small
	}
	o.entries = append(o.entries, Entry{key, v})
	if len(o.entries) > indexThreshold {
		if o.index == nil {
			o.index = make(map[string]int)
		}
		for i := len(o.index); i < len(o.entries); i++ {
			o.index[o.normalizeKey(o.entries[i].Key)] = i
		}
	}
	return o
}

// SetString adds or replaces a string member and returns o.
func (o *Object) SetString(key, text string) *Object { return o.Set(key, String(text)) }

// Lookup returns a member, and whether it exists.
func (o *Object) Lookup(key string) (Value, bool) {
	i := o.findIndex(key)
	if i < 0 {
		return nil, false
	}
	return resolveLazy(o.entries[i].Value), true
}

// Get returns the member at a path of names, or null.
func (o *Object) Get(path ...string) Value {
	var v Value = o
	for _, key := range path {
		parent, _ := v.(*Object)
		v, _ = parent.Lookup(key)
	}
	return v
}

// Len returns the number of members.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.entries)
}

// All yields the members in order.
func (o *Object) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := range o.Len() {
			if !yield(o.entries[i].Key, resolveLazy(o.entries[i].Value)) {
				return
			}
		}
	}
}

// Keys returns the members' names in order.
func (o *Object) Keys() []string {
	keys := make([]string, o.Len())
	for i := range keys {
		keys[i] = o.entries[i].Key
	}
	return keys
}

// Clone returns a shallow copy.
func (o *Object) Clone() *Object {
	if o == nil {
		return NewObject()
	}
	return &Object{entries: slices.Clone(o.entries), index: maps.Clone(o.index), exact: o.exact}
}

func (o *Object) findIndex(key string) int {
	switch {
	case o == nil:
		return -1
	case o.index != nil:
		if i, ok := o.index[o.normalizeKey(key)]; ok {
			return i
		}
		return -1
	}
	for i := range o.entries {
		if name := o.entries[i].Key; len(name) == len(key) && (name == key || !o.exact && compareFolded(name, key) == 0) {
			return i
		}
	}
	return -1
}

func (o *Object) normalizeKey(key string) string {
	if o.exact {
		return key
	}
	return foldCase(key)
}

func resolveLazy(v Value) Value {
	if lazy, ok := v.(Lazy); ok {
		return lazy()
	}
	return v
}

// DescribeKind names the type of v for a message.
func DescribeKind(v Value) string {
	switch v.(type) {
	case nil:
		return "null"
	case Bool:
		return "a boolean"
	case Number:
		return "a number"
	case String:
		return "a string"
	case *Array:
		return "a sequence"
	case *Object:
		return "a mapping"
	}
	return "a value that is not known yet"
}

// IsScalar reports whether v is null, a boolean, a number or a string.
func IsScalar(v Value) bool {
	switch v.(type) {
	case nil, Bool, Number, String:
		return true
	}
	return false
}
