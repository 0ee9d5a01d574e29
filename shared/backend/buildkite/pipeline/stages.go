package pipeline

import (
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
)

// A stage plans deferred jobs, and uploads them and their dependents. Only one step can
// upload a job, so deferred jobs with a common dependent share a stage. Stages form a union-find set.
type stage struct {
	mergedInto    *stage
	deferredNodes []*plan.Node
	// runsAfterFailure means that some job that the stage uploads can run after a failure.
	runsAfterFailure bool
	step             *Step
}

func (s *stage) findRoot() *stage {
	for s != nil && s.mergedInto != nil {
		s = s.mergedInto
	}
	return s
}

// mergeStages returns the union of a and b, either of which may be nil.
func mergeStages(a, b *stage) *stage {
	a, b = a.findRoot(), b.findRoot()
	if a == nil {
		return b
	}
	if b != nil && b != a {
		b.mergedInto = a
		a.deferredNodes = append(a.deferredNodes, b.deferredNodes...)
		a.runsAfterFailure = a.runsAfterFailure || b.runsAfterFailure
	}
	return a
}

// A stageIndex assigns jobs to the stages that have not run yet.
type stageIndex struct {
	results    StageResults
	plannedBy  map[*plan.Node]*stage // deferred jobs whose needs are all planned
	uploadedBy map[*plan.Node]*stage // jobs that transitively need a deferred job
	// uploadDepth counts the stages, finished or not, that precede a job's steps. The importer uploads depth 0.
	uploadDepth map[*plan.Node]int
}

func newStageIndex(root *plan.WorkflowInstance, results StageResults) *stageIndex {
	index := &stageIndex{results, map[*plan.Node]*stage{}, map[*plan.Node]*stage{}, map[*plan.Node]int{}}
	index.addInstance(root, nil)
	return index
}

func (x *stageIndex) addInstance(instance *plan.WorkflowInstance, callerStage *stage) {
	for _, node := range instance.Nodes {
		uploader := callerStage
		depth := x.uploadDepth[instance.Caller]
		for _, need := range node.Needs() {
			uploader = x.mergeStagesOf(need, uploader)
			need.Walk(func(inner *plan.Node) { depth = max(depth, x.uploadDepth[inner]) })
		}
		if _, wasDeferred := x.results[node.Ref()]; wasDeferred || node.Deferred != nil {
			depth++
		}
		x.uploadDepth[node] = depth
		switch {
		case uploader != nil:
			x.uploadedBy[node] = uploader
			root := uploader.findRoot()
			root.runsAfterFailure = root.runsAfterFailure || node.RunsAfterFailure()
		case node.Deferred != nil:
			x.plannedBy[node] = &stage{deferredNodes: []*plan.Node{node}}
		}
		for _, call := range node.Calls {
			x.addInstance(call, uploader)
		}
		if HasOutputsStep(node) { // that step is a common dependent of all the called jobs
			x.mergeStagesOf(node, nil)
		}
	}
}

// mergeStagesOf merges the stages of node, and of the jobs that it calls, with merged, which may be nil.
func (x *stageIndex) mergeStagesOf(node *plan.Node, merged *stage) *stage {
	node.Walk(func(inner *plan.Node) {
		merged = mergeStages(mergeStages(merged, x.uploadedBy[inner]), x.plannedBy[inner])
	})
	return merged
}

// spansUploads reports whether a stage uploads some jobs of instance after its first steps.
func (x *stageIndex) spansUploads(instance *plan.WorkflowInstance) (spans bool) {
	instance.Walk(func(node *plan.Node) { spans = spans || x.uploadDepth[node] > x.uploadDepth[instance.Caller] })
	return spans
}

// findStageSteps returns the steps that will upload more jobs of instance.
func (x *stageIndex) findStageSteps(instance *plan.WorkflowInstance) (steps []*Step) {
	instance.Walk(func(node *plan.Node) {
		if planner := x.plannedBy[node].findRoot(); planner != nil && !slices.Contains(steps, planner.step) {
			steps = append(steps, planner.step)
		}
	})
	return steps
}

// addToStageStep adds a deferred job to the step of its stage, and appends that step after the stage's last job.
func (b *builder) addToStageStep(node *plan.Node, outer scope) {
	planner := b.stages.plannedBy[node].findRoot()
	if planner.step == nil {
		planner.step = &Step{
			Kind: StageStep, Key: formatKey(b.Name, node.Name(), "-plan"), Label: "Plan " + node.Deferred.Name, EnclosingGroups: outer.groups,
		}
	}
	step := planner.step
	step.DeferredNodes = append(step.DeferredNodes, node)
	step.EnclosingGroups = slices.DeleteFunc(slices.Clone(step.EnclosingGroups), func(group string) bool { return !slices.Contains(outer.groups, group) })
	if len(step.DeferredNodes) < len(planner.deferredNodes) {
		return
	}
	allowsFailure := planner.runsAfterFailure || len(step.DeferredNodes) > 1
	var dependencies []Dependency
	for _, deferred := range step.DeferredNodes {
		for _, dependency := range collectDependencies(deferred) {
			dependencies = append(dependencies, Dependency{dependency.Step, dependency.AllowFailure || allowsFailure})
		}
	}
	step.DependsOn = mergeDependencies(dependencies)
	b.Steps = append(b.Steps, step)
}
