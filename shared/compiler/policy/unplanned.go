package policy

import (
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// CheckUnplannedWorkflow applies the rules about triggers to a workflow that has no plans.
func CheckUnplannedWorkflow(opts Options, w *stream.Workflow) diag.List {
	return checkWorkflow(opts, w, nil)
}

// CheckUnplannedJob applies the plan rules to a potential plan from [plan.WalkPotentialJobs], assuming that it runs on runsOn.
// It is for a job that has no plan: its workflow has an error, or only the event can select its runner.
func CheckUnplannedJob(opts Options, n *plan.Node, potential stream.Plan, runsOn workflow.RunsOn) diag.List {
	potential.Runner = plan.ResolveRunner(runsOn, opts.Runners)
	potential.Deployment = opts.Environments.FindOrDefault(potential.Environment)
	c := newChecker(opts)
	rules.CheckPlan(c, n, &potential)
	return c.reporter.Diagnostics
}

// CheckUnplannedActions applies the action rules to a job that has no plan.
func CheckUnplannedActions(opts Options, n *plan.Node) diag.List {
	c := newChecker(opts)
	rules.CheckActions(c, n)
	return c.reporter.Diagnostics
}
