package pipeline

import (
	"slices"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// FilterRunnablePlans returns the plans of node that run on an agent, and therefore publish a result.
func FilterRunnablePlans(node *plan.Node) []*stream.Plan {
	return slices.DeleteFunc(slices.Clone(node.Plans), func(p *stream.Plan) bool { return p.Skip || p.Runner.Skipped != "" })
}

// FindResultProducers returns the plans whose results determine the outcomes of nodes. A skipped job
// publishes no result, and a call's outputs can read its inputs, so for those it includes their needs.
func FindResultProducers(nodes []*plan.Node) (plans []*stream.Plan) {
	visited := map[*plan.Node]bool{}
	var visit func([]*plan.Node)
	visit = func(nodes []*plan.Node) {
		for _, node := range nodes {
			if visited[node] {
				continue
			}
			visited[node] = true
			runnable := FilterRunnablePlans(node)
			plans = append(plans, runnable...)
			if len(runnable) == 0 {
				visit(node.Needs())
			}
			for _, call := range node.Calls {
				visit(call.Nodes)
			}
		}
	}
	visit(nodes)
	return plans
}

// CollectNeeds returns the needs of node and of the calls that lead to it, innermost first.
func CollectNeeds(node *plan.Node) (needs []*plan.Node) {
	for ; node != nil; node = node.Workflow.Caller {
		needs = append(needs, node.Needs()...)
	}
	return needs
}

// collectDependencies returns the steps that node waits for. Unless its condition can be true after a
// failure, Buildkite blocks it: it then uses no agent, and runs if the failed step is retried and passes.
func collectDependencies(node *plan.Node) []Dependency {
	var dependencies []Dependency
	for ; node != nil; node = node.Workflow.Caller {
		for _, producer := range FindResultProducers(node.Needs()) {
			dependencies = append(dependencies, Dependency{FormatPlanKey(producer), node.RunsAfterFailure()})
		}
	}
	return mergeDependencies(dependencies)
}

// mergeDependencies concatenates lists without duplicates. A step may fail only if all its entries allow that.
func mergeDependencies(lists ...[]Dependency) (merged []Dependency) {
	indexes := map[string]int{}
	for _, list := range lists {
		for _, dependency := range list {
			if index, ok := indexes[dependency.Step]; ok {
				merged[index].AllowFailure = merged[index].AllowFailure && dependency.AllowFailure
				continue
			}
			indexes[dependency.Step] = len(merged)
			merged = append(merged, dependency)
		}
	}
	return merged
}
