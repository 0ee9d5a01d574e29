package workflow

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
)

// A rule is the schema of a value. The tables in syntax.go, events.go and action.go
// consist of rules, and drive both validation and decoding.
type rule struct {
	scalars  scalars
	nonEmpty bool             // of a string
	values   []string         // if set, the only strings
	items    *rule            // if set, it may be a sequence of these
	schemas  []*mappingSchema // if set, it may be a mapping of one of these schemas

	// allowedNames allows expressions, here and in everything beneath that has none of its own.
	allowedNames      *expr.AllowedNames
	condition         bool // a string is an expression even without ${{ }}
	forbidsDelimiters bool // a condition that must be written without ${{ }}
	// allowUnknown marks a value in which GitHub ignores unknown keys and strings.
	allowUnknown bool
	recordsEnd   bool                     // the model has an End field
	check        func(*parser, *Template) // reports errors that the fields above cannot express
}

type scalars uint8

const (
	nullScalar scalars = 1 << iota
	boolScalar
	numberScalar
	stringScalar
)

// A mappingSchema is one of the shapes that a mapping may have.
type mappingSchema struct {
	description    string // for messages, such as "a run step"
	keys           []key  // the first key identifies the schema among those of one rule
	additionalKeys *rule  // if set, any other key may have such a value
	ignoreCase     bool
}

// A key is one row of a mappingSchema.
type key struct {
	name string
	rule *rule
	// field returns a pointer to the field of model that stores the value. If it is nil, the value is only checked.
	field    func(model any) any
	required bool
}

func newOptionalKey(name string, r *rule) key { return key{name: name, rule: r} }
func newRequiredKey(name string, r *rule) key { return key{name: name, rule: r, required: true} }

// storeIn binds k to the field of a model of type M that field points to.
func (k key) storeIn[M any](field func(*M) any) key {
	k.field = func(model any) any { return field(model.(*M)) }
	return k
}

var (
	nullRule           = &rule{scalars: nullScalar}
	booleanRule        = &rule{scalars: boolScalar}
	numberRule         = &rule{scalars: numberScalar}
	stringRule         = &rule{scalars: stringScalar}
	nonEmptyStringRule = &rule{scalars: stringScalar, nonEmpty: true}
	// scalarRule keeps its type, whereas stringRule turns any scalar into text.
	scalarRule    = &rule{scalars: boolScalar | numberScalar | stringScalar}
	conditionRule = &rule{scalars: stringScalar, condition: true}
)

// newAnyRule returns a rule that accepts every value.
func newAnyRule() *rule {
	r := &rule{scalars: nullScalar | boolScalar | numberScalar | stringScalar}
	r.items, r.schemas = r, []*mappingSchema{{additionalKeys: r}}
	return r
}

func newEnumRule(values string) *rule {
	return &rule{scalars: stringScalar, values: strings.Fields(values)}
}
func newListRule(item *rule) *rule { return &rule{items: item} }
func newMapRule(value *rule) *rule { return &rule{schemas: []*mappingSchema{{additionalKeys: value}}} }

// newOneOrMoreRule accepts one item, or a sequence of items.
func newOneOrMoreRule(item *rule) *rule {
	return item.cloneWith(func(r *rule) { r.items = item })
}

func newMappingRule(noun string, keys ...key) *rule {
	return &rule{schemas: []*mappingSchema{{description: noun, keys: keys}}}
}

// cloneWith returns a copy of r, modified by change.
func (r *rule) cloneWith(change func(*rule)) *rule {
	copied := *r
	change(&copied)
	return &copied
}

// withAlternative returns a rule that accepts what r or other accepts.
func (r *rule) withAlternative(other *rule) *rule {
	return r.cloneWith(func(r *rule) {
		r.scalars |= other.scalars
		r.schemas = slices.Concat(r.schemas, other.schemas)
		r.allowUnknown = r.allowUnknown || other.allowUnknown
	})
}

// withAdditionalKeys lets a mapping have keys besides those listed.
func (r *rule) withAdditionalKeys(value *rule) *rule {
	r.schemas[0].additionalKeys = value
	return r
}

func (r *rule) withNames(v *expr.AllowedNames) *rule {
	return r.cloneWith(func(r *rule) { r.allowedNames = v })
}
func (r *rule) withUnknownAllowed() *rule {
	return r.cloneWith(func(r *rule) { r.allowUnknown = true })
}

func (r *rule) withEnd() *rule { return r.cloneWith(func(r *rule) { r.recordsEnd = true }) }

func (r *rule) withCheck(check func(*parser, *Template)) *rule {
	return r.cloneWith(func(r *rule) { r.check = check })
}

// allowNames returns the contexts, separated by spaces, and the functions that a field may use.
func allowNames(contexts string, functions ...expr.Signature) *expr.AllowedNames {
	return &expr.AllowedNames{Contexts: strings.Fields(contexts), Functions: functions}
}

var hashFiles = expr.Signature{Name: "hashFiles", Min: 1, Max: 255}

// listStatusFunctions returns the status functions, followed by more. In a job's condition,
// success() and failure() accept up to maxJobs job IDs.
func listStatusFunctions(maxJobs int, more ...expr.Signature) []expr.Signature {
	return append([]expr.Signature{
		{Name: "always"}, {Name: "cancelled"}, {Name: "success", Max: maxJobs}, {Name: "failure", Max: maxJobs},
	}, more...)
}

func (f *mappingSchema) findKey(name string) *key {
	for i := range f.keys {
		if k := &f.keys[i]; k.name == name || f.ignoreCase && strings.EqualFold(k.name, name) {
			return k
		}
	}
	return nil
}

// findKey searches each schema of r.
func (r *rule) findKey(name string) *key {
	for _, f := range r.schemas {
		if k := f.findKey(name); k != nil {
			return k
		}
	}
	return nil
}

func listKeyNames(forms ...*mappingSchema) (names []string) {
	for _, f := range forms {
		for _, k := range f.keys {
			names = append(names, k.name)
		}
	}
	return names
}

// describeExpected describes r for a message.
func (r *rule) describeExpected() string {
	kinds := slices.Clone(r.values)
	add := func(when bool, kind string) {
		if when {
			kinds = append(kinds, kind)
		}
	}
	add(r.scalars&stringScalar != 0 && r.values == nil, "a string")
	add(r.scalars&boolScalar != 0, "a boolean")
	add(r.scalars&numberScalar != 0, "a number")
	add(r.items != nil, "a sequence")
	add(r.schemas != nil, "a mapping")
	add(len(kinds) == 0, "an expression")
	return diag.JoinAlternatives(kinds)
}
