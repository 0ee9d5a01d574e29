package lock

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A graphChecker traverses the graph of one top-level workflow depth first. It visits each node once.
type graphChecker struct {
	diagnostics     diag.List
	reachedNodes    []*node
	states          map[*node]*visitState
	stack           []*node
	calledWorkflows map[string]bool
}

type visitState struct {
	isComplete bool
	// height counts the levels of workflows under a workflow, or of actions under an action, including the node.
	height int
	// missingWarnings are about unlocked actions that no step inside the node can have created.
	missingWarnings diag.List
}

// checkGraph returns the diagnostics of rootNode and its descendants, and those descendants, children first.
func checkGraph(rootNode *node) (diag.List, []*node) {
	c := graphChecker{states: map[*node]*visitState{}, calledWorkflows: map[string]bool{}}
	c.visitNode(rootNode)
	return c.diagnostics, c.reachedNodes[:len(c.reachedNodes)-1]
}

// addDiagnostics records diagnostics whose positions are in the file of n.
func (c *graphChecker) addDiagnostics(n *node, diagnostics ...*diag.Diagnostic) {
	n.file.Locate(diagnostics...)
	c.diagnostics = append(c.diagnostics, diagnostics...)
}

// reportAtEdge records and returns a copy of template at the position of e, which is an edge of parent.
func (c *graphChecker) reportAtEdge(parent *node, e edge, template *diag.Diagnostic) *diag.Diagnostic {
	diagnostic := *template
	diagnostic.Line, diagnostic.Column = e.uses.Pos.Line, e.uses.Pos.Column
	c.addDiagnostics(parent, &diagnostic)
	return &diagnostic
}

func (c *graphChecker) visitNode(n *node) *visitState {
	state := &visitState{height: 1}
	c.states[n] = state
	c.stack = append(c.stack, n)
	c.diagnostics = append(c.diagnostics, n.diagnostics...)
	for _, edges := range n.edgeLists {
		for _, e := range edges {
			c.visitEdge(n, e)
		}
	}
	state.isComplete = true
	c.stack = c.stack[:len(c.stack)-1]
	c.reachedNodes = append(c.reachedNodes, n)
	return state
}

func (c *graphChecker) visitEdge(parent *node, e edge) {
	if e.target.loadError != nil {
		c.reportAtEdge(parent, e, e.target.loadError)
		return
	}
	if e.target.unpinnedWarning != nil {
		c.reportAtEdge(parent, e, e.target.unpinnedWarning)
	}
	targetState := c.states[e.target]
	if targetState == nil {
		c.countCalledWorkflow(parent, e)
		targetState = c.visitNode(e.target)
	}
	if !targetState.isComplete {
		c.reportCycle(parent, e)
		return
	}
	if parentState := c.states[parent]; parent.isWorkflow == e.target.isWorkflow {
		parentState.height = max(parentState.height, targetState.height+1)
	}
	switch {
	case e.call == nil && parent.isWorkflow && targetState.height > MaxActionDepth:
		c.reportAtEdge(parent, e, newDiagnostic(codes.ActionDepth, "actions nest more than %d deep from here", MaxActionDepth))
	case e.call != nil && len(c.stack) == 1 && targetState.height >= MaxCallDepth:
		c.reportAtEdge(parent, e, newDiagnostic(codes.CallDepth, "workflows nest more than %d deep from here, counting this one", MaxCallDepth))
	}
	if e.call == nil {
		c.checkActionExists(parent, e, targetState.missingWarnings)
	} else if callee := e.target.lock.Workflow; callee != nil {
		c.addDiagnostics(parent, workflow.CheckCall(e.call, callee)...)
	}
}

func (c *graphChecker) countCalledWorkflow(parent *node, e edge) {
	if e.call == nil || c.calledWorkflows[e.target.getCanonicalName()] {
		return
	}
	c.calledWorkflows[e.target.getCanonicalName()] = true
	if len(c.calledWorkflows) == MaxCalledWorkflows+1 {
		c.reportAtEdge(parent, e, newDiagnostic(codes.TooManyWorkflows,
			"one workflow can call at most %d distinct workflows, nested ones included", MaxCalledWorkflows))
	}
}

func (c *graphChecker) reportCycle(parent *node, e edge) {
	var names []string
	for _, n := range c.stack[slices.Index(c.stack, e.target):] {
		names = append(names, n.lock.Uses)
	}
	c.reportAtEdge(parent, e, newDiagnostic(codes.UsesCycle, "`uses` forms a cycle: %s -> %s", strings.Join(names, " -> "), e.uses.Text))
}

// checkActionExists warns about a local action that does not exist yet. If no earlier step of the
// job can create it, the warning becomes an error. warnings are those from inside e.target.
func (c *graphChecker) checkActionExists(parent *node, e edge, warnings diag.List) {
	if e.target.lock.Type == stream.LockUnlocked {
		warnings = diag.List{c.reportAtEdge(parent, e, e.target.missingWarning)}
	}
	if e.followsFileChange {
		return
	}
	parentState := c.states[parent]
	for _, warning := range warnings {
		switch {
		case parent.isWorkflow && warning.Severity != diag.Error:
			warning.WithCode(codes.ActionNotFound).WithSeverity(diag.Error)
			warning.Message = strings.TrimSuffix(warning.Message, unlockedSuffix) + ", and no earlier step could create one"
		case !parent.isWorkflow && !slices.Contains(parentState.missingWarnings, warning):
			parentState.missingWarnings = append(parentState.missingWarnings, warning)
		}
	}
}
