package pipeline

import (
	"cmp"
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// An AbortedJob is the outcome of a deferred job that got no plans.
type AbortedJob struct {
	Result *stream.Result `json:"result"`
	// AfterFailure means that a needed job had failed, so retrying that job could change Result.
	AfterFailure bool `json:"after_failure,omitzero"`
}

// StageResults has an entry for each deferred job that a stage has processed. The entry is nil if the job got plans.
type StageResults map[stream.JobRef]*AbortedJob

// A builder accumulates the steps of one workflow.
type builder struct {
	*Workflow
	stages *stageIndex
	gates  []*gate
	err    error
}

// A scope is what the enclosing workflows add to each job.
type scope struct {
	dependencies []Dependency
	groups       []string
}

// BuildSteps returns the steps of the top-level workflow root, up to the jobs that are still deferred.
func BuildSteps(root *plan.WorkflowInstance, stageResults StageResults) *Workflow {
	b := &builder{
		Workflow: &Workflow{
			Name: root.TopLevel.Name(), Title: cmp.Or(root.Workflow.Name, root.TopLevel.Path),
			Event: root.Event.Name, IsSecondRun: root.TopLevel.IsSecondRun,
		},
		stages: newStageIndex(root, stageResults),
	}
	b.addInstance(root, scope{})
	if b.err != nil {
		return NewRefusedWorkflow(b.Name, b.err.Error())
	}
	b.assignMemberLimits()
	b.markEagerSteps()
	b.markUpstreamFailures()
	return b.Workflow
}

func (b *builder) markUpstreamFailures() {
	allowsFailure := map[string]bool{}
	for _, step := range b.Steps {
		step.AllowsUpstreamFailure = slices.ContainsFunc(step.DependsOn, func(d Dependency) bool { return d.AllowFailure || allowsFailure[d.Step] })
		allowsFailure[step.Key] = step.AllowsUpstreamFailure
	}
}

func (b *builder) addInstance(instance *plan.WorkflowInstance, outer scope) {
	var gates []*gate
	// The gates of a call that follows a deferred job are left to the stage, because their names may be unknown.
	if b.stages.uploadedBy[instance.Caller] == nil {
		configs, err := instance.EvaluateConcurrency()
		b.err = cmp.Or(b.err, err)
		for index, config := range configs {
			g := &gate{instance: instance, index: index, config: config}
			b.openGate(g, outer)
			gates = append(gates, g)
			outer = scope{append(slices.Clip(outer.dependencies), Dependency{Step: g.opener.Key}), g.opener.EnclosingGroups}
		}
	}
	firstIndex := len(b.Steps)
	for _, node := range instance.Nodes {
		b.addNode(node, outer)
	}
	for _, g := range slices.Backward(gates) {
		b.closeGate(g, b.Steps[firstIndex:])
	}
}

func (b *builder) addNode(node *plan.Node, outer scope) {
	if aborted := b.stages.results[node.Ref()]; aborted != nil {
		b.addAbortedStep(node, aborted)
		return
	}
	if b.stages.plannedBy[node] != nil {
		b.addToStageStep(node, outer)
	}
	b.addPlanSteps(node, outer)

	var previousRows [][]Dependency
	for _, call := range node.Calls {
		firstIndex := len(b.Steps)
		b.addInstance(call, scope{slices.Concat(outer.dependencies, limitParallelism(previousRows, call.Call.Row)), outer.groups})
		previousRows = append(previousRows, dependOnJobs(b.Steps[firstIndex:]))
	}
	b.addOutputsStep(node)
}

// limitParallelism enforces max-parallel with dependencies: row waits for the row that is MaxParallel before it.
func limitParallelism(previousRows [][]Dependency, row stream.Row) []Dependency {
	if row.MaxParallel == 0 || len(previousRows) < row.MaxParallel {
		return nil
	}
	return previousRows[len(previousRows)-row.MaxParallel]
}

func dependOnJobs(steps []*Step) (dependencies []Dependency) {
	for _, step := range steps {
		if step.Kind == JobStep {
			dependencies = append(dependencies, Dependency{step.Key, true})
		}
	}
	return dependencies
}

func (b *builder) addPlanSteps(node *plan.Node, outer scope) {
	isLeftToStage := b.stages.uploadedBy[node] != nil
	var needs []Dependency
	if len(FilterRunnablePlans(node)) > 0 && !isLeftToStage { // collecting for every job in a skipped chain is quadratic
		needs = collectDependencies(node)
	}
	var previousRows [][]Dependency
	for _, p := range node.Plans {
		step := &Step{Kind: JobStep, Key: FormatPlanKey(p), Label: p.Name, Node: node, Plan: p, EnclosingGroups: outer.groups}
		switch {
		case p.Skip:
			step.Kind = SkippedStep
			step.Message = "Its condition is false, or its matrix has no rows"
		case p.Runner.Skipped != "":
			step.Kind = SkippedStep
			step.Message = "Not run: the configuration skips " + p.Runner.Skipped
		case isLeftToStage:
			continue
		case p.Concurrency != nil || len(outer.groups) > 0: // a step has only one group, so max-parallel cannot use another
			step.DependsOn = mergeDependencies(needs, outer.dependencies, limitParallelism(previousRows, p.Row))
			previousRows = append(previousRows, []Dependency{{step.Key, true}})
			if p.Concurrency != nil {
				step.Limit = 1
				b.joinGroup(step, node.Workflow, p.Concurrency, outer, formatRowKey(p, "-cancel"))
			}
		default:
			step.DependsOn = mergeDependencies(needs, outer.dependencies)
			if p.Row.MaxParallel > 0 && p.Row.MaxParallel < p.Row.Total {
				step.Limit = p.Row.MaxParallel
				step.IsEager = true
			}
		}
		b.addApprovalStep(step)
		b.Steps = append(b.Steps, step)
	}
}

// addAbortedStep shows a deferred job that got no plans. If a failure caused it to be skipped, the step
// depends on the failed job, so that retrying that job cannot make the build pass without the deferred one.
func (b *builder) addAbortedStep(node *plan.Node, aborted *AbortedJob) {
	step := &Step{
		Kind: AbortedStep, Key: FormatNodeKey(node), Label: aborted.Result.Name,
		Node: node, Plan: node.NewPlaceholderPlan(), Message: "Its condition is false",
	}
	switch {
	case aborted.Result.FailsRun():
	case aborted.AfterFailure:
		for _, dependency := range collectDependencies(node) {
			step.DependsOn = append(step.DependsOn, Dependency{Step: dependency.Step})
		}
	default:
		step.Kind = SkippedStep
	}
	b.Steps = append(b.Steps, step)
}
