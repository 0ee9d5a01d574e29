package plan

import (
	"slices"
	"sync"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// WithRunID returns a copy, with the given github.run_id, of a top-level workflow that was planned with
// [stream.PlaceholderRunID]. A stream is deterministic and can be run many times, so only
// its executor can identify a run. Call it after the audit and before any job starts.
//
// Matrix values and concurrency groups are evaluated again. The stream's records do not change.
func (in *WorkflowInstance) WithRunID(runID string) *WorkflowInstance {
	clone := in.Rebuild(func(n *Node) *Node { return n })
	clone.replaceGitHubContext(sync.OnceValue(func() *expr.Object { return in.github().Clone().SetString("run_id", runID) }))
	return clone
}

// replaceGitHubContext modifies an instance that has not been used yet.
func (in *WorkflowInstance) replaceGitHubContext(github func() *expr.Object) {
	in.github = github
	for _, n := range in.Nodes {
		rows := n.reevaluateRows()
		n.Plans = slices.Clone(n.Plans)
		for i, p := range n.Plans {
			n.Plans[i] = n.reevaluatePlan(p, rows)
		}
		for _, callee := range n.Calls {
			if index := callee.Call.Row.Index; index < len(rows) {
				callee.Call = new(*callee.Call)
				callee.Call.Row.Matrix = rows[index].Matrix
			}
			callee.replaceGitHubContext(github)
		}
	}
}

// reevaluateRows returns the job's rows, or nil if the planned rows remain valid.
func (n *Node) reevaluateRows() []namedRow {
	planned := n.ListRows()
	if len(planned) == 0 || !mayReadRunID(n.Definition.Strategy) {
		return nil
	}
	scope, err := n.NewScope(nil)
	if err != nil {
		return nil
	}
	rows, err := expandRows(n.Definition.Strategy, scope)
	if err != nil || len(rows) != planned[0].Total {
		return nil
	}
	return rows
}

func (n *Node) reevaluatePlan(planned *stream.Plan, rows []namedRow) *stream.Plan {
	if planned.Skip || rows == nil && !mayReadRunID(n.Definition.Concurrency) {
		return planned
	}
	p := new(*planned)
	if p.Row.Index < len(rows) {
		p.Row.Matrix = rows[p.Row.Index].Matrix
	}
	if scope, err := n.NewScope(&p.Row); err == nil {
		if concurrency, err := n.Definition.Concurrency.AsConcurrency(scope); err == nil {
			p.Concurrency = concurrency
		}
	}
	return p
}

func mayReadRunID(field *workflow.Template) bool {
	for t := range field.Expressions() {
		if t.Text.Mentions("github", "inputs") {
			return true
		}
	}
	return false
}
