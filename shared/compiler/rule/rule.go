// Package rule defines the shape of a static check on workflows.
//
// A [Rule] has one optional function for each kind of subject, and a [Set] applies its rules to one
// subject at a time. The type parameter is the state that a set's rules share, such as options and
// a [Reporter]. The caller selects the subjects: the policy visits the jobs that will run, while an
// analysis can visit every job that any event could run.
package rule

import (
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Rule is one check, or a family of checks that share their logic. Any function can be nil.
type Rule[State any] struct {
	// Codes are the diagnostic codes that the rule can report.
	Codes []diag.Code

	// CheckWorkflow checks a top-level workflow.
	CheckWorkflow func(State, *stream.Workflow)
	// CheckJob checks the parts of a job that all rows of its matrix share.
	CheckJob func(State, *plan.Node)
	// CheckAction checks a step that uses an action, in a job or in one of its composite actions.
	CheckAction func(State, plan.ActionUse)
	// CheckPlan checks one row of a job, with its runner and its grants.
	CheckPlan func(State, *plan.Node, *stream.Plan)
}

// A Set is a list of rules, which it applies in order.
type Set[State any] []Rule[State]

// CheckWorkflow applies the workflow checks to w.
func (s Set[State]) CheckWorkflow(state State, w *stream.Workflow) {
	for _, r := range s {
		if r.CheckWorkflow != nil {
			r.CheckWorkflow(state, w)
		}
	}
}

// CheckJob applies the job checks to n, and the action checks to each action that n uses.
func (s Set[State]) CheckJob(state State, n *plan.Node) {
	for _, r := range s {
		if r.CheckJob != nil {
			r.CheckJob(state, n)
		}
	}
	s.CheckActions(state, n)
}

// CheckActions applies only the action checks to each action that n uses.
func (s Set[State]) CheckActions(state State, n *plan.Node) {
	for _, use := range n.ListActionUses() {
		for _, r := range s {
			if r.CheckAction != nil {
				r.CheckAction(state, use)
			}
		}
	}
}

// CheckPlan applies the plan checks to p, which is a row of n.
func (s Set[State]) CheckPlan(state State, n *plan.Node, p *stream.Plan) {
	for _, r := range s {
		if r.CheckPlan != nil {
			r.CheckPlan(state, n, p)
		}
	}
}

// ListCodes returns the diagnostic codes of all rules, in order.
func (s Set[State]) ListCodes() (codes []diag.Code) {
	for _, r := range s {
		codes = append(codes, r.Codes...)
	}
	return codes
}

// A Reporter collects the diagnostics of rules. The zero value is ready to use.
type Reporter struct {
	Diagnostics diag.List
}

// Report adds d, whose position is in file.
func (r *Reporter) Report(file diag.File, d *diag.Diagnostic) {
	file.Locate(d)
	r.Diagnostics = append(r.Diagnostics, d)
}
