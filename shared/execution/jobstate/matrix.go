package jobstate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// A MatrixFilter maps a matrix key to its accepted values. A dot in a key indexes a mapping.
// A row matches if it has an accepted value for each key that any row of its job defines.
type MatrixFilter map[string][]string

// getCell returns the value of key in row as text.
func getCell(row stream.Row, key string) (text string, ok bool) {
	value := row.Matrix.ToObject().Get(strings.Split(key, ".")...)
	return expr.ToString(value), value != nil
}

// filterRows returns the rows of one job that match.
func (f MatrixFilter) filterRows(rows []stream.Row) []stream.Row {
	matching := slices.Clone(rows)
	for key, accepted := range f {
		isDefined := slices.ContainsFunc(rows, func(row stream.Row) bool {
			_, ok := getCell(row, key)
			return ok
		})
		matching = slices.DeleteFunc(matching, func(row stream.Row) bool {
			text, ok := getCell(row, key)
			return isDefined && (!ok || !slices.Contains(accepted, text))
		})
	}
	return matching
}

// SelectPlans returns the plans of n that run.
func (s *Selection) SelectPlans(n *plan.Node) []*stream.Plan {
	isSelected := s.buildRowPredicate(n)
	return slices.DeleteFunc(slices.Clone(n.Plans), func(p *stream.Plan) bool { return !isSelected(p.Row) })
}

// SelectCalls returns the calls of n that run.
func (s *Selection) SelectCalls(n *plan.Node) []*plan.WorkflowInstance {
	isSelected := s.buildRowPredicate(n)
	return slices.DeleteFunc(slices.Clone(n.Calls), func(called *plan.WorkflowInstance) bool { return !isSelected(called.Call.Row) })
}

// buildRowPredicate keeps every row of a needed job that has no matching row. Without
// rows it would count as skipped, and so would the dependents that the filter selects.
func (s *Selection) buildRowPredicate(n *plan.Node) func(stream.Row) bool {
	keepAll := func(stream.Row) bool { return true }
	if len(s.filter.Matrix) == 0 || !s.isRequested(n) {
		return keepAll
	}
	matching := s.filter.Matrix.filterRows(n.ListRows())
	if len(matching) == 0 && s.hasSelectedDependent(n) {
		return keepAll
	}
	return func(row stream.Row) bool {
		return slices.ContainsFunc(matching, func(match stream.Row) bool { return match.Index == row.Index })
	}
}

// hasSelectedDependent reports whether a job with rows to run needs n, or needs a call that leads to n.
func (s *Selection) hasSelectedDependent(n *plan.Node) bool {
	for ; n != nil; n = n.Workflow.Caller {
		required := map[string]bool{}
		for _, job := range slices.Backward(n.Workflow.Nodes) { // dependents first
			if job.Definition == n.Definition {
				break
			}
			hasRows := job.Deferred != nil || len(s.filter.Matrix.filterRows(job.ListRows())) > 0
			if s.ShouldRun(job) && (hasRows || required[job.Definition.ID]) {
				for _, need := range job.Needs() {
					required[need.Definition.ID] = true
				}
			}
		}
		if required[n.Definition.ID] {
			return true
		}
	}
	return false
}

// CheckMatrix returns a [FilterError] if a value of the matrix filter has matched no row.
// [Select] assumes that a deferred job matches, so call this once state has the expansions.
func (s *Selection) CheckMatrix(state *State) error { return s.checkMatrix(state.Walk) }

func (s *Selection) checkMatrix(walk func(*plan.WorkflowInstance, func(*plan.Node))) error {
	if len(s.filter.Matrix) == 0 {
		return nil
	}
	var rows []stream.Row
	hasDeferred := false
	for _, workflow := range s.Workflows {
		walk(workflow, func(n *plan.Node) {
			if s.isRequested(n) {
				hasDeferred = hasDeferred || n.Deferred != nil
				rows = append(rows, s.filter.Matrix.filterRows(n.ListRows())...)
			}
		})
	}
	var unmatched []string
	for _, key := range slices.Sorted(maps.Keys(s.filter.Matrix)) {
		for _, value := range s.filter.Matrix[key] {
			if !slices.ContainsFunc(rows, func(row stream.Row) bool {
				text, ok := getCell(row, key)
				return ok && text == value
			}) {
				unmatched = append(unmatched, key+"="+value)
			}
		}
	}
	if len(unmatched) == 0 || hasDeferred {
		return nil
	}
	return &FilterError{fmt.Errorf("no row of a selected job matches %s", strings.Join(unmatched, ", "))}
}
