package plan

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// records are the records that planning adds to a stream.
type records struct {
	Jobs     []*stream.Job
	Plans    []*stream.Plan
	Deferred []*stream.Deferred
}

// A planner plans one top-level workflow, or one deferred job.
type planner struct {
	records
	runners       config.Runners
	environments  stream.Environments
	remainingJobs int   // of MaxJobs; negative once a limit is exceeded
	expanding     *Node // the deferred job that is being planned, if any
	diagnostics   diag.List
	setDigest     func(stream.DigestedRecord)
}

// ExpandDeferred plans a deferred job as at most maxJobs jobs, and returns a new node with its
// Plans or Calls. n must be bound to the outcomes of its needs, and its condition must be true.
func (n *Node) ExpandDeferred(runners config.Runners, maxJobs int) (*Node, diag.List) {
	expanded := n.WithoutPlans()
	p := &planner{
		runners: runners, environments: n.Deferred.Environments, remainingJobs: maxJobs, expanding: expanded,
		setDigest: func(record stream.DigestedRecord) { stream.SetDigest(record) },
	}
	p.addError(n.Workflow, p.expandJob(expanded))
	p.checkBudget(expanded, 0)
	return expanded, p.diagnostics.Sorted()
}

func (p *planner) addError(in *WorkflowInstance, err error) {
	if err == nil {
		return
	}
	d, ok := errors.AsType[*diag.Diagnostic](in.File.WrapError(err))
	if !ok {
		d = diag.New(codes.PlanFailed, diag.Pos{}, "%v", err)
	}
	p.diagnostics = append(p.diagnostics, d)
}

func (p *planner) planWorkflow(in *WorkflowInstance) {
	_, err := in.EvaluateConcurrency()
	p.addError(in, ignoreUnknown(err))
	for _, n := range in.Nodes {
		if p.remainingJobs < 0 {
			return
		}
		p.setDigest(n.buildJobRecord())
		p.Jobs = append(p.Jobs, n.Job)
		firstDiagnostic := len(p.diagnostics)
		p.addError(in, p.planJob(n))
		p.checkBudget(n, firstDiagnostic)
	}
}

func (p *planner) planJob(n *Node) error {
	if err := n.Workflow.budget.Spend(4 * expr.StepCost * (len(n.Definition.Steps) + len(n.Definition.Needs))); err != nil {
		return err
	}
	n.inferNeedOutcomes()
	p.addError(n.Workflow, n.checkScheduling())
	condition, err := n.EvaluateCondition(expr.EitherBool)
	if err != nil {
		return err
	}
	if !expr.MayBe(condition, true) {
		return p.planSkippedJob(n)
	}
	if diagnostic := n.CheckExecutables(); diagnostic != nil {
		return diagnostic
	}
	// GitHub evaluates a job's fields only if it runs, so an error is not reported while the job may still be
	// skipped. Its ceiling still checks what the workflow files determine.
	err = p.expandJob(n)
	if errors.Is(err, workflow.ErrNotKnown) || err != nil && p.remainingJobs >= 0 && n.hasUnresolvedCondition() {
		return p.deferJob(n)
	}
	return err
}

func (p *planner) planSkippedJob(n *Node) error {
	n.Plans = []*stream.Plan{n.newPlan(stream.Row{Total: 1}, n.FormatDisplayName())}
	n.Plans[0].Skip = true
	p.setDigest(n.Plans[0])
	p.Plans = append(p.Plans, n.Plans[0])
	return p.reserveJobs(n, 1)
}

// hasUnresolvedCondition reports whether the condition of n, or of a call that leads to n, may be unknown
// at plan time.
func (n *Node) hasUnresolvedCondition() bool {
	for ; n != nil; n = n.Workflow.Caller {
		for t := range n.Definition.If.Expressions() {
			if t.Text.Mentions("needs", "inputs") || n.Workflow.Event.Origin == stream.OriginAny {
				return true
			}
		}
	}
	return false
}

// expandJob plans each row of n. It adds no plan if one of the rows cannot be planned.
func (p *planner) expandJob(n *Node) error {
	scope, err := n.NewScope(nil)
	if err != nil {
		return err
	}
	rows, err := expandRows(n.Definition.Strategy, scope)
	switch {
	case err != nil:
		return err
	case len(rows) == 0:
		return p.planSkippedJob(n)
	case n.Definition.Call != nil:
		return p.expandCall(n, rows)
	}
	plans := make([]*stream.Plan, len(rows))
	analysis := n.getAnalysis()
	for i, row := range rows {
		if plans[i], err = p.planRow(n, row, analysis); err != nil {
			return err
		}
	}
	n.Plans = plans
	p.Plans = append(p.Plans, plans...)
	return p.reserveJobs(n, len(plans))
}

func (p *planner) planRow(n *Node, row namedRow, analysis *grantAnalysis) (*stream.Plan, error) {
	scope, err := n.NewScope(&row.Row)
	if err != nil {
		return nil, err
	}
	plan := n.newPlan(row.Row, n.formatRowName(scope, row))
	runsOn, err := n.Definition.RunsOn.AsRunsOn(scope)
	if err != nil {
		return nil, err
	}
	plan.Runner = ResolveRunner(runsOn, p.runners)
	if plan.Concurrency, err = n.Definition.Concurrency.AsConcurrency(scope); err != nil {
		return nil, err
	}
	if plan.Environment, err = n.evaluateEnvironmentName(&row.Row); err != nil {
		return nil, err
	}
	// Defer the job, so that approval is requested only once it is known to run.
	plan.Deployment = p.environments.FindOrDefault(plan.Environment)
	if plan.Deployment.NeedsApproval() && n != p.expanding && n.hasPendingNeeds() {
		return nil, workflow.ErrNotKnown
	}
	if err := n.checkRuntimeFields(scope); err != nil {
		return nil, err
	}
	var diagnostics diag.List
	plan.Grants, diagnostics = analysis.computeGrants(&row.Row, plan.Deployment)
	p.diagnostics = append(p.diagnostics, diagnostics...)
	plan.Unlocked = analysis.unlocked
	p.setDigest(plan)
	return plan, n.Workflow.budget.Spend(0)
}

// checkRuntimeFields reports the errors that are already certain in fields that the runner evaluates.
func (n *Node) checkRuntimeFields(scope *expr.Scope) error {
	// The policy evaluates these for each row, so they count against the budget. The runner reports their
	// errors.
	_, _ = n.Definition.Container.Eval(scope)
	_, _ = n.Definition.Services.Eval(scope)
	_, timeoutErr := n.Definition.TimeoutMinutes.AsNumber(scope)
	_, continueErr := n.Definition.ContinueOnError.AsBool(scope)
	return cmp.Or(ignoreUnknown(timeoutErr), ignoreUnknown(continueErr))
}

// ignoreUnknown returns err, or nil if err only reports a value that is not known yet.
func ignoreUnknown(err error) error {
	if errors.Is(err, workflow.ErrNotKnown) {
		return nil
	}
	return err
}

func (p *planner) expandCall(n *Node, rows []namedRow) error {
	lock := n.FindCalledLock()
	if lock == nil {
		return fmt.Errorf("%s: %w", n.Definition.Call.Uses.Text, ErrNotLocked)
	} else if lock.Workflow == nil {
		return workflow.ErrNotKnown
	}
	if jobs := len(rows) * len(lock.Workflow.Jobs); jobs > p.remainingJobs {
		return p.reserveJobs(n, jobs)
	}
	calls := make([]*WorkflowInstance, len(rows))
	for i, row := range rows {
		scope, err := n.NewScope(&row.Row)
		if err != nil {
			return err
		}
		calls[i] = n.newCalledInstance(lock, &stream.Caller{Job: n.Job.Digest, Name: n.formatRowName(scope, row), Row: row.Row})
		if _, err := calls[i].EvaluateConcurrency(); err != nil {
			return err
		}
	}
	n.Calls = calls
	for _, in := range calls {
		p.diagnostics = append(p.diagnostics, in.checkCall()...)
		p.planWorkflow(in)
		if p.remainingJobs < 0 {
			break
		}
	}
	return nil
}

// deferJob records a job that cannot be planned until its needs have finished.
func (p *planner) deferJob(n *Node) error {
	c := n.computeCeiling(p.environments)
	p.diagnostics = append(p.diagnostics, c.diagnostics...)
	n.Deferred = &stream.Deferred{
		JobRef: n.Job.JobRef, Name: n.FormatDisplayName(), Version: version.Get(), Definition: n.Job.Digest,
		Ceiling: c.Grants, Environments: c.Environments,
	}
	p.setDigest(n.Deferred)
	p.Deferred = append(p.Deferred, n.Deferred)
	return p.reserveJobs(n, 1)
}

// buildJobRecord sets and returns n.Job. The record has no digest yet.
func (n *Node) buildJobRecord() *stream.Job {
	in := n.Workflow
	n.Job = &stream.Job{
		JobRef: n.Ref(), ID: n.Definition.ID, Inputs: in.topInputs, Caller: in.Call,
		Top: in.TopLevel.Digest, Source: in.getSourceDigest(), Event: in.Event.Digest, Facts: in.Facts.Digest,
		EventValues: n.resolveEventValues(),
	}
	for _, need := range n.Needs() {
		n.Job.Needs = append(n.Job.Needs, need.Name())
	}
	available := in.TopLevel.Locks
	if in.Lock != nil {
		available = in.Lock.Locks
	}
	addLock := func(uses *workflow.Uses) {
		if n.Job.Locks == nil {
			n.Job.Locks = map[string]stream.Digest{}
		}
		n.Job.Locks[uses.Text] = available[uses.Text]
	}
	if n.Definition.Call != nil {
		addLock(&n.Definition.Call.Uses)
	}
	for _, step := range n.Definition.Steps {
		if step.Uses != nil {
			addLock(step.Uses)
		}
	}
	return n.Job
}

func (n *Node) newPlan(row stream.Row, name string) *stream.Plan {
	return &stream.Plan{
		JobRef: n.Job.JobRef, Name: name, Version: version.Get(), Definition: n.Job.Digest,
		Row: row, Grants: newEmptyGrants(),
	}
}
