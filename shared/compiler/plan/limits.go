package plan

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

const (
	// MaxJobs limits the jobs of one repository's run. Each row of a matrix or of a call counts.
	MaxJobs = 4000
	// MaxBudgetBytes is the expression budget, in bytes, for planning one workflow. Aliases, matrices and calls
	// multiply each other, so their separate limits are not enough.
	MaxBudgetBytes = 48 << 20
	// runBudget is the budget of a loaded workflow, which is audited, scheduled and expanded.
	runBudget = 8 * MaxBudgetBytes
)

// reserveJobs subtracts jobCount from the remaining jobs, and fails if too few are left.
func (p *planner) reserveJobs(n *Node, jobCount int) error {
	p.remainingJobs -= jobCount
	if p.remainingJobs < 0 {
		return newJobLimitError(n)
	}
	return nil
}

func newJobLimitError(n *Node) *diag.Diagnostic {
	return diag.New(codes.TooManyJobs, n.Definition.Pos, "the run has more than the limit of %d jobs", MaxJobs).WithClass(diag.Unsupported)
}

// checkBudget stops planning if the expression budget is exhausted. Some evaluations ignore their errors,
// so the diagnostics of n, from index firstDiagnostic on, are unreliable and are dropped.
func (p *planner) checkBudget(n *Node, firstDiagnostic int) {
	if p.remainingJobs < 0 || n.Workflow.budget.Spend(0) == nil {
		return
	}
	p.remainingJobs = -1
	p.diagnostics = p.diagnostics[:firstDiagnostic]
	p.addError(n.Workflow, diag.New(codes.TooComplex, n.Definition.Pos,
		"by this job, the workflow's expressions and matrices pass the limit of %d MiB of values", MaxBudgetBytes>>20).
		WithHelp("build large values in a step, or split the workflow"))
}
