package plan

import (
	"maps"
	"slices"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// WalkPotentialJobs calls visit with the maximum grants of each job under any event, including skipped jobs and
// untriggered workflows. The plans are not records. A call whose workflow is not in s is visited itself,
// with only its row. The diagnostics mark the jobs whose rows cannot be listed.
func WalkPotentialJobs(s *stream.Stream, visit func(*Node, *stream.Plan)) (rowDiagnostics diag.List) {
	g, event := newGraph(s), &stream.Event{Origin: stream.OriginAny, Payload: "{}"}
	calls := &linker{g, s.Workflows, map[*stream.Workflow]bool{}}
	for _, w := range s.Workflows {
		facts := &stream.Facts{}
		if i := slices.IndexFunc(s.Facts, func(f *stream.Facts) bool { return f.Root == w.Root }); i >= 0 {
			facts.Token = s.Facts[i].Token
		}
		if w.Definition == nil {
			continue
		}
		linked := *w
		linked.Locks = calls.linkWorkflow(w).Locks
		in := g.addWorkflow(&linked, event, facts, nil)
		inputs := newUnknownInputs(in)
		in.inputs = func() (*expr.Object, error) { return inputs, nil }
		for _, n := range in.Nodes {
			n.buildJobRecord()
			c := &ceiling{remainingJobs: MaxJobs, visit: visit}
			c.addJob(n)
			rowDiagnostics = append(rowDiagnostics, c.rowDiagnostics...)
		}
	}
	return rowDiagnostics
}

// A linker resolves the local calls of unlocked workflows to the workflow records of the same stream.
type linker struct {
	graph     *Graph
	workflows []*stream.Workflow
	visited   map[*stream.Workflow]bool
}

// linkWorkflow returns a lock for w, as if it had been locked. It returns nil for a recursive call.
func (l *linker) linkWorkflow(w *stream.Workflow) *stream.Lock {
	if l.visited[w] {
		return l.graph.Locks[w.Digest]
	}
	l.visited[w] = true
	locks := map[string]stream.Digest{}
	maps.Copy(locks, w.Locks)
	for _, job := range w.Definition.Jobs {
		if job.Call == nil || job.Call.Uses.Kind == workflow.UsesRemote || locks[job.Call.Uses.Text] != "" {
			continue
		}
		for _, called := range l.workflows {
			if called.Root == w.Root && called.Path == job.Call.Uses.Path && called.Definition != nil && l.linkWorkflow(called) != nil {
				locks[job.Call.Uses.Text] = called.Digest
			}
		}
	}
	l.graph.Locks[w.Digest] = &stream.Lock{Type: stream.LockWorkflow, Root: w.Root, Source: w.Path, Text: w.Text, Workflow: w.Definition, Locks: locks}
	return l.graph.Locks[w.Digest]
}

func newUnknownInputs(in *WorkflowInstance) *expr.Object {
	inputs := expr.NewObject()
	for _, trigger := range in.Workflow.On {
		for _, input := range trigger.Inputs {
			inputs.Set(input.Name, expr.Anything)
		}
	}
	return inputs
}
