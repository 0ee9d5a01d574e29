// Package matrix expands a job's matrix into its combinations.
//
// [Expand] applies exclude before include and keeps source order, as GitHub
// does. It evaluates no expressions: callers pass values.
package matrix

import (
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/lang/expr"
)

// MaxRows is GitHub's limit on one matrix.
const MaxRows = 256

// maxWork bounds combinations times exclude rules, since exclude can bring a
// product of any size under MaxRows.
const maxWork = 2_000_000

// A Row is one combination.
type Row struct {
	Values *expr.Object
	// Label holds the values that GitHub shows in the job's name. What include
	// adds to an existing combination is not among them.
	Label []string
}

// An Error describes an invalid matrix.
type Error struct {
	Key      string // the invalid key, or "" for the whole matrix
	TooLarge bool
	Message  string
}

func (e *Error) Error() string { return e.Message }

func newTooLargeError() error {
	return &Error{TooLarge: true, Message: fmt.Sprintf("the matrix has more than the limit of %d rows", MaxRows)}
}

type axis struct {
	name   string
	values []expr.Value
}

type definition struct {
	axes             []axis
	include, exclude []*expr.Object
	budget           *expr.Budget
}

// Expand returns the rows of a known matrix. Its error is an *[Error], or [expr.ErrOverBudget].
func Expand(matrix *expr.Object, budget *expr.Budget) ([]Row, error) {
	if err := budget.Spend(expr.EstimateSize(matrix)); err != nil {
		return nil, err
	}
	def, err := parseDefinition(matrix)
	if err != nil {
		return nil, err
	}
	def.budget = budget
	rows, err := def.expandProduct()
	if err != nil {
		return nil, err
	}
	return def.applyIncludes(rows)
}

func parseDefinition(matrix *expr.Object) (*definition, error) {
	def := &definition{}
	for key, v := range matrix.All() {
		list, ok := v.(*expr.Array)
		var err error
		switch {
		case !ok:
			err = &Error{Key: key, Message: fmt.Sprintf("matrix key %q is %s, expected a sequence", key, expr.DescribeKind(v))}
		case key == "include":
			def.include, err = parseRules(key, list)
		case key == "exclude":
			def.exclude, err = parseRules(key, list)
		case len(list.Items) == 0:
			err = &Error{Key: key, Message: fmt.Sprintf("matrix key %q has no values", key)}
		default:
			def.axes = append(def.axes, axis{key, list.Items})
		}
		if err != nil {
			return nil, err
		}
	}
	if len(def.axes)+len(def.include) == 0 {
		return nil, &Error{Message: "the matrix has no values"}
	}
	for _, rule := range def.exclude {
		for key := range rule.All() {
			if _, ok := matrix.Lookup(key); !ok {
				return nil, &Error{Key: "exclude", Message: fmt.Sprintf("exclude names %q, which is not a key of the matrix", key)}
			}
		}
	}
	return def, nil
}

func parseRules(key string, list *expr.Array) ([]*expr.Object, error) {
	objects := make([]*expr.Object, len(list.Items))
	for i, item := range list.Items {
		if objects[i], _ = item.(*expr.Object); objects[i].Len() == 0 {
			return nil, &Error{Key: key, Message: fmt.Sprintf("entry %d of %s must be a mapping with at least one key", i+1, key)}
		}
	}
	return objects, nil
}

// expandProduct returns the combinations that no exclude rule matches, the last axis changing fastest.
func (def *definition) expandProduct() ([]Row, error) {
	size := min(len(def.axes), 1)
	for _, a := range def.axes {
		size *= len(a.values)
		if size*(len(def.axes)+len(def.exclude)) > maxWork {
			return nil, newTooLargeError()
		}
	}
	work := len(def.axes) * expr.StepCost
	for _, rule := range def.exclude {
		work += estimateComparisonCost(rule)
	}
	if err := def.budget.Spend(size * work); err != nil {
		return nil, err
	}
	var rows []Row
	values := expr.NewObject()
	for index := range size {
		stride := size
		for _, a := range def.axes {
			stride /= len(a.values)
			values.Set(a.name, a.values[index/stride%len(a.values)])
		}
		if slices.ContainsFunc(def.exclude, func(rule *expr.Object) bool { return matchesRule(rule, values) }) {
			continue
		}
		if err := def.budget.Spend(expr.EstimateSize(values)); err != nil {
			return nil, err
		}
		rows = append(rows, Row{values.Clone(), appendLabelParts(nil, values)})
		if len(rows) > MaxRows {
			return nil, newTooLargeError()
		}
	}
	return rows, nil
}

// applyIncludes extends each original row that an include rule matches. A rule that
// matches none becomes a new row, which later rules do not extend.
func (def *definition) applyIncludes(rows []Row) ([]Row, error) {
	originals, isAxis := len(rows), expr.NewObject()
	for _, a := range def.axes {
		isAxis.Set(a.name, expr.Bool(true))
	}
	for _, rule := range def.include {
		filter, extra := expr.NewObject(), expr.NewObject()
		for key, v := range rule.All() {
			if isAxis.Get(key) != nil {
				filter.Set(key, v)
			} else {
				extra.Set(key, v)
			}
		}
		matched := 0
		for _, row := range rows[:originals] {
			if matchesRule(filter, row.Values) {
				matched++
				setMembers(row.Values, extra)
			}
		}
		// Each row holds a key in a list that grows, and again in its index.
		if err := def.budget.Spend(originals*estimateComparisonCost(filter) + matched*3*expr.EstimateSize(extra)); err != nil {
			return nil, err
		}
		if matched > 0 {
			continue
		}
		setMembers(filter, extra)
		rows = append(rows, Row{filter, appendLabelParts(nil, filter)})
		if len(rows) > MaxRows {
			return nil, newTooLargeError()
		}
	}
	return rows, nil
}

// estimateComparisonCost is less than a rule's size, since comparing keeps nothing.
func estimateComparisonCost(rule *expr.Object) int { return expr.EstimateSize(rule) / 4 }

func setMembers(values, extra *expr.Object) {
	for key, v := range extra.All() {
		values.Set(key, v)
	}
}

// matchesRule reports whether each scalar in rule equals the scalar at the same path in v.
func matchesRule(rule, v expr.Value) bool {
	getMember := func(key expr.Value) expr.Value {
		member, _ := expr.LookupMember(v, key)
		return member
	}
	switch rule := rule.(type) {
	case *expr.Object:
		for key, expected := range rule.All() {
			if !matchesRule(expected, getMember(expr.String(key))) {
				return false
			}
		}
	case *expr.Array:
		for i, expected := range rule.Items {
			if !matchesRule(expected, getMember(expr.Number(i))) {
				return false
			}
		}
	default:
		return expr.Equal(rule, v)
	}
	return true
}

// appendLabelParts appends the scalars in v that are not empty.
func appendLabelParts(parts []string, v expr.Value) []string {
	switch v := v.(type) {
	case *expr.Object:
		for _, member := range v.All() {
			parts = appendLabelParts(parts, member)
		}
	case *expr.Array:
		for _, item := range v.Items {
			parts = appendLabelParts(parts, item)
		}
	default:
		if text := expr.ToString(v); text != "" {
			parts = append(parts, text)
		}
	}
	return parts
}
