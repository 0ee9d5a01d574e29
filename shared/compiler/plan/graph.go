// Package plan turns locked workflows into plans, and answers what a job's
// expressions see.
//
// [Run] is the stage. It builds a [Graph] in which no job has finished, so every value
// from `needs` is unknown, and a job that cannot be planned without one is deferred.
// [Load] rebuilds the graph from a stream. A graph is immutable once built: [Node.Bind]
// and [Node.ExpandDeferred] return new nodes, and package jobstate holds the state of a
// run. Everything here is a pure function of the stream and the configuration.
package plan

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/githubcontext"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Graph holds the jobs of a stream. It is safe for concurrent use.
type Graph struct {
	Workflows []*WorkflowInstance
	Locks     map[stream.Digest]*stream.Lock

	hasExecutables bool
}

// An WorkflowInstance is one use of a workflow file: a top-level workflow, or one row of a call.
type WorkflowInstance struct {
	TopLevel *stream.Workflow
	Event    *stream.Event
	Facts    *stream.Facts
	Workflow *workflow.Workflow
	File     diag.File
	Nodes    []*Node // in topological order

	// These are nil in a top-level workflow.
	Lock   *stream.Lock
	Caller *Node
	Call   *stream.Caller

	graph     *Graph
	budget    *expr.Budget // shared with the workflows that it calls
	isPreview bool         // created by [Node.Preview], and not part of the graph
	prefix    string       // of the names of its nodes
	byID      map[string]*Node
	topInputs stream.Pairs
	github    func() *expr.Object
	vars      *expr.Object

	// These are computed on first use.
	inputs        func() (*expr.Object, error)
	staticInputs  func() *expr.Object    // as far as the workflow files fix them; nil if they fix none
	taintedInputs func() map[string]bool // the lower-case names of those that come from job outputs
}

// A Node is one job of an [WorkflowInstance].
type Node struct {
	Job        *stream.Job // nil if the stream no longer has the job
	Definition *workflow.Job
	Workflow   *WorkflowInstance

	// At most one of these is set. None is if the job's plans were filtered out of the stream.
	Plans    []*stream.Plan
	Deferred *stream.Deferred
	Calls    []*WorkflowInstance

	needs        []*Node
	needOutcomes []Outcome // one for each of needs

	// These are computed on first use.
	upstream         memo.Value[UpstreamStatus]
	events           memo.Value[[]string]
	analysis         memo.Value[*grantAnalysis]
	hasLiteralMatrix memo.Value[bool]
}

func newNode(definition *workflow.Job, in *WorkflowInstance) *Node {
	return &Node{Definition: definition, Workflow: in}
}

func (n *Node) getUpstream() UpstreamStatus { return n.upstream.Do(n.SummarizeUpstream) }

func (n *Node) getAnalysis() *grantAnalysis { return n.analysis.Do(n.buildAnalysis) }

// copyState gives a new node the records and the need outcomes of source.
func (n *Node) copyState(source *Node) {
	n.Job, n.Plans, n.Deferred = source.Job, source.Plans, source.Deferred
	n.needOutcomes = slices.Clone(source.needOutcomes)
}

// WithoutPlans returns a copy of n that has no plans or calls and is not deferred.
func (n *Node) WithoutPlans() *Node {
	clone := newNode(n.Definition, n.Workflow)
	clone.Job, clone.needs, clone.needOutcomes = n.Job, n.needs, n.needOutcomes
	return clone
}

// NewPlaceholderPlan returns a plan to report a result against, for a job that has no plan of its own.
func (n *Node) NewPlaceholderPlan() *stream.Plan {
	return &stream.Plan{JobRef: n.Ref(), Name: n.FormatDisplayName(), Row: stream.Row{Total: 1}}
}

// resetCaches must be called on each new instance, and on each copy of one.
func (in *WorkflowInstance) resetCaches() *WorkflowInstance {
	in.inputs = sync.OnceValues(in.evaluateInputs)
	in.staticInputs = sync.OnceValue(in.evaluateStaticInputs)
	in.taintedInputs = sync.OnceValue(in.findTaintedInputs)
	return in
}

// cloneWithCaller returns a copy of in that has no nodes.
func (in *WorkflowInstance) cloneWithCaller(caller *Node) *WorkflowInstance {
	clone := *in
	clone.Caller, clone.Nodes, clone.byID = caller, nil, nil
	return clone.resetCaches()
}

// Rebuild returns a deep copy of a top-level workflow in which each job has
// the records, calls and need outcomes of resolve(job).
func (in *WorkflowInstance) Rebuild(resolve func(*Node) *Node) *WorkflowInstance {
	return in.rebuildWithCaller(nil, resolve)
}

func (in *WorkflowInstance) rebuildWithCaller(caller *Node, resolve func(*Node) *Node) *WorkflowInstance {
	clone := in.cloneWithCaller(caller).addNodes()
	for i, n := range clone.Nodes {
		source := resolve(in.Nodes[i])
		n.copyState(source)
		for _, called := range source.Calls {
			n.Calls = append(n.Calls, called.rebuildWithCaller(n, resolve))
		}
	}
	return clone
}

func newGraph(s *stream.Stream) *Graph {
	g := &Graph{Locks: make(map[stream.Digest]*stream.Lock, len(s.Locks))}
	for _, l := range s.Locks {
		g.Locks[l.Digest] = l
		g.hasExecutables = g.hasExecutables || len(l.Executables) > 0
	}
	return g
}

func (g *Graph) addWorkflow(w *stream.Workflow, e *stream.Event, facts *stream.Facts, inputs stream.Pairs) *WorkflowInstance {
	in := &WorkflowInstance{
		TopLevel: w, Event: e, Facts: facts, Workflow: w.Definition, File: w.File(),
		graph: g, budget: expr.NewBudget(MaxBudgetBytes), topInputs: inputs, vars: buildVarsContext(facts),
		github: sync.OnceValue(func() *expr.Object { return githubcontext.BuildContext(e, w, inputs) }),
	}
	g.Workflows = append(g.Workflows, in.resetCaches().addNodes())
	return in
}

// newCalledInstance returns the workflow that one row of n calls.
func (n *Node) newCalledInstance(lock *stream.Lock, call *stream.Caller) *WorkflowInstance {
	in := &WorkflowInstance{
		TopLevel: n.Workflow.TopLevel, Event: n.Workflow.Event, Facts: n.Workflow.Facts, Workflow: lock.Workflow, File: lock.File(),
		Lock: lock, Caller: n, Call: call,
		graph: n.Workflow.graph, budget: n.Workflow.budget, prefix: n.Name() + "/", github: n.Workflow.github, vars: n.Workflow.vars,
	}
	if len(call.Row.Matrix) > 0 {
		in.prefix = fmt.Sprintf("%s[%d]/", n.Name(), call.Row.Index)
	}
	return in.resetCaches().addNodes()
}

// addNodes creates the nodes in topological order, and otherwise in source order.
func (in *WorkflowInstance) addNodes() *WorkflowInstance {
	in.byID = make(map[string]*Node, len(in.Workflow.Jobs))
	for _, def := range in.Workflow.Jobs {
		in.byID[def.ID] = newNode(def, in)
	}
	var appendNode func(n *Node)
	appendNode = func(n *Node) {
		if n.needs != nil {
			return
		}
		n.needs = make([]*Node, 0, len(n.Definition.Needs))
		for _, id := range n.Definition.Needs {
			if need := in.byID[id.Text]; need != nil {
				n.needs = append(n.needs, need)
				appendNode(need)
			}
		}
		n.needOutcomes = make([]Outcome, len(n.needs))
		in.Nodes = append(in.Nodes, n)
	}
	for _, def := range in.Workflow.Jobs {
		appendNode(in.byID[def.ID])
	}
	return in
}

// Name is the node's name in records.
func (n *Node) Name() string { return n.Workflow.prefix + n.Definition.ID }

// Ref returns the reference that identifies n in a run.
func (n *Node) Ref() stream.JobRef {
	top := n
	for top.Workflow.Caller != nil {
		top = top.Workflow.Caller
	}
	return stream.JobRef{Workflow: n.Workflow.TopLevel.Name(), Job: top.Definition.ID, Node: n.Name()}
}

// Needs returns the jobs that n names in `needs`. Callers must not change the list.
func (n *Node) Needs() []*Node { return n.needs }

// ListRows returns the rows of the job's plans or calls.
func (n *Node) ListRows() (rows []stream.Row) {
	for _, p := range n.Plans {
		rows = append(rows, p.Row)
	}
	for _, in := range n.Calls {
		rows = append(rows, in.Call.Row)
	}
	return rows
}

// Walk visits n and then the jobs of the workflows that it calls.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, in := range n.Calls {
		in.Walk(visit)
	}
}

// Walk visits each job of the instance, those of called workflows included.
func (in *WorkflowInstance) Walk(visit func(*Node)) {
	for _, n := range in.Nodes {
		n.Walk(visit)
	}
}

// FindLock returns the lock that a digest names, or nil.
func (in *WorkflowInstance) FindLock(d stream.Digest) *stream.Lock { return in.graph.Locks[d] }

// FindCalledLock returns the lock of the workflow that n calls, or nil.
func (n *Node) FindCalledLock() *stream.Lock {
	if n.Definition.Call == nil {
		return nil
	}
	return n.Workflow.FindLock(n.Job.Locks[n.Definition.Call.Uses.Text])
}

// getSourceDigest returns the digest of the record that holds the workflow's text.
func (in *WorkflowInstance) getSourceDigest() stream.Digest {
	if in.Lock != nil {
		return in.Lock.Digest
	}
	return in.TopLevel.Digest
}
