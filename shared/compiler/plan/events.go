package plan

import (
	"slices"

	"github.com/gha-project/gha/shared/lang/expr"
)

// ListEvents returns the events of the top-level workflow under which n can run, according to its own condition
// and those of its needs and callers.
func (n *Node) ListEvents() []string { return n.events.Do(n.computeEvents) }

func (n *Node) computeEvents() (events []string) {
	if n.Workflow.Caller != nil {
		events = slices.Clone(n.Workflow.Caller.ListEvents())
	} else {
		for _, trigger := range n.Workflow.Workflow.On {
			events = append(events, trigger.Event)
		}
	}
	if !n.Definition.If.ChecksStatus() {
		for _, need := range n.Needs() {
			events = slices.DeleteFunc(events, func(event string) bool { return !slices.Contains(need.ListEvents(), event) })
		}
	}
	return slices.DeleteFunc(events, n.excludesEvent)
}

// excludesEvent reports whether the job's own condition is false for every event with the given name.
func (n *Node) excludesEvent(event string) bool {
	condition := n.Definition.If
	if condition == nil || condition.Text == nil || event == "workflow_call" || !condition.Text.Mentions("github") {
		return false
	}
	github := expr.NewObject()
	for _, name := range condition.Text.ListProperties("github") {
		github.Set(name, expr.Anything)
	}
	github.SetString("event_name", event)
	switch event { // one sample ref represents all the refs of such an event
	case "pull_request":
		github.SetString("ref", "refs/pull/1/merge").SetString("ref_type", "branch")
	case "merge_group":
		github.SetString("ref", "refs/heads/gh-readonly-queue/main/pr-1").SetString("ref_type", "branch")
	}
	scope := newUnknownScope()
	scope.Context = func(name string) expr.Value {
		if name == "github" {
			return github
		}
		return expr.Anything
	}
	value, err := condition.EvalCondition(scope)
	return err == nil && !expr.MayBe(value, true)
}
