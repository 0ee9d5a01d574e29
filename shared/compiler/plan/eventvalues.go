package plan

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// maxEventValueBytes keeps long text, such as a pull request's body, out of
// job records. Jobs read it from the payload, which is stored once.
const maxEventValueBytes = 4096

// resolveEventValues returns the scalars that the job's expressions read from github.event
// through literal keys, sorted by path (rule event-artifact). They are data beside the
// expressions and are never spliced into them, and the scope that computes grants omits them.
func (n *Node) resolveEventValues() (values stream.Pairs) {
	if n.Workflow.Event.Origin == stream.OriginAny {
		return nil
	}
	references := n.findEventReferences()
	for _, path := range slices.Sorted(maps.Keys(references)) {
		value := evalReference(references[path], n.Workflow.GetGitHubContext())
		if expr.IsScalar(value) && len(expr.ToString(value)) <= maxEventValueBytes {
			values = append(values, stream.Pair{Key: path, Value: stream.JSONValue{Value: value}})
		}
	}
	return values
}

// findEventReferences returns, by path, the references in the job's fields and in the workflow's own.
func (n *Node) findEventReferences() map[string]*expr.Node {
	references := map[string]*expr.Node{}
	addReference := func(node *expr.Node) bool {
		path, isReference := node.ReferencePath()
		if isReference && strings.HasPrefix(path, "github.event.") {
			references[path] = node
		}
		return !isReference
	}
	singleJob := *n.Workflow.Workflow
	singleJob.Jobs = []*workflow.Job{n.Definition}
	workflow.Walk(&singleJob, workflow.Visitor{Template: func(field workflow.Field) {
		for t := range field.Value.Expressions() {
			if !t.Text.Mentions("github") {
				continue
			}
			for _, e := range t.Text.Exprs() {
				expr.Walk(e.Root(), addReference)
			}
		}
	}})
	return references
}

func evalReference(node *expr.Node, github *expr.Object) expr.Value {
	if node.Op == expr.OpContext {
		return github
	}
	value, _ := expr.LookupMember(evalReference(node.Args[0], github), node.Args[1].Value)
	return value
}

// addEventValues makes scope read the job record's values in place of the payload.
func (n *Node) addEventValues(scope *expr.Scope) *expr.Scope {
	if n.Job == nil || len(n.Job.EventValues) == 0 {
		return scope
	}
	values := n.Job.EventValues
	scope.Resolved = func(path string) (expr.Value, bool) {
		index, found := slices.BinarySearchFunc(values, path, func(p stream.Pair, path string) int { return strings.Compare(p.Key, path) })
		if !found {
			return nil, false
		}
		return values[index].Value.Value, true
	}
	return scope
}

// auditEventValues fails if the job record's values are not those of the event that it is bound to.
func (n *Node) auditEventValues() error {
	if n.Job != nil && len(n.Job.EventValues) > 0 && stream.ComputeDigest(n.Job.EventValues) != stream.ComputeDigest(n.resolveEventValues()) {
		return errors.New("event_values differ from the event's payload")
	}
	return nil
}
