package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// ListEnvironmentNames returns the environments that the jobs of a locked repository can declare.
func ListEnvironmentNames(s *stream.Stream, event *stream.Event, facts *stream.Facts) (names []string) {
	g, c := newGraph(s), &ceiling{remainingJobs: MaxJobs}
	for _, w := range s.ListRunnableWorkflows() {
		if w.Root != event.Root || w.Locks == nil {
			continue
		}
		for _, n := range g.addWorkflow(w, s.FindEvent(w), facts, w.Inputs).Nodes {
			n.buildJobRecord()
			if n.Definition.Environment != nil || n.Definition.Call != nil {
				c.remainingJobs = MaxJobs
				c.addJob(n)
			}
		}
	}
	for _, e := range c.Environments {
		names = append(names, e.Name)
	}
	return names
}

// evaluateEnvironmentName returns the name of the environment of row, which must not depend on job outputs.
func (n *Node) evaluateEnvironmentName(row *stream.Row) (string, error) {
	if n.Definition.Environment == nil {
		return "", nil
	}
	if name := n.Definition.Environment.Name; n.dependsOnOutputs(name) {
		return "", diag.New(codes.DynamicEnvironment, name.Pos, "another job's output would choose this environment").
			WithHelp("write one job for each environment, and choose among them with `if`")
	}
	scope, err := n.NewScope(row)
	if err != nil {
		return "", err
	}
	return n.Definition.Environment.AsEnvironment(scope)
}

// dependsOnOutputs reports whether field can depend on `needs`, directly or through the job's matrix or
// inputs.
func (n *Node) dependsOnOutputs(field *workflow.Template) (depends bool) {
	scope := newUnknownScope()
	scope.OnRead = func(context string, key expr.Value) {
		switch context {
		case "needs":
			depends = true
		case "matrix":
			depends = depends || n.matrixDependsOnOutputs()
		case "strategy":
			depends = depends || n.dependsOnOutputs(n.Definition.Strategy)
		case "inputs":
			tainted := n.Workflow.taintedInputs()
			names, isFinite := expr.ListTruthyValues(key)
			depends = depends || !isFinite && len(tainted) > 0 ||
				slices.ContainsFunc(names, func(name expr.Value) bool { return tainted[strings.ToLower(expr.ToString(name))] })
		}
	}
	for t := range field.Expressions() {
		_, _ = t.Eval(scope) // only for the calls to OnRead
	}
	return depends
}

func (n *Node) matrixDependsOnOutputs() bool {
	return n.dependsOnOutputs(n.Definition.Strategy.SelectField("matrix"))
}

// findTaintedInputs returns the lower-case names of the inputs that the caller sets from job outputs.
func (in *WorkflowInstance) findTaintedInputs() map[string]bool {
	if in.Caller == nil {
		return nil
	}
	isTainted := map[string]bool{}
	for _, input := range in.getCallTrigger().Inputs {
		isTainted[strings.ToLower(input.Name)] = in.Caller.dependsOnOutputs(input.Default)
	}
	for _, binding := range in.Caller.Definition.Call.With {
		isTainted[strings.ToLower(binding.Name)] = in.Caller.dependsOnOutputs(binding.Value)
	}
	maps.DeleteFunc(isTainted, func(_ string, tainted bool) bool { return !tainted })
	return isTainted
}

// hasPendingNeeds reports whether an unfinished job can affect whether n runs.
func (n *Node) hasPendingNeeds() bool {
	return n.getUpstream().pending || n.Workflow.Caller != nil && n.Workflow.Caller.hasPendingNeeds()
}

// WithEnvironment returns scope with the variables of e overriding those of the repository. e may be nil.
func (in *WorkflowInstance) WithEnvironment(scope *expr.Scope, e *stream.Environment) *expr.Scope {
	if e == nil || len(e.Variables) == 0 {
		return scope
	}
	vars := in.vars.Clone()
	for _, name := range slices.Sorted(maps.Keys(e.Variables)) {
		vars.SetString(name, e.Variables[name])
	}
	extended := *scope
	extended.Context = func(name string) expr.Value {
		if name == "vars" {
			return vars
		}
		return scope.Context(name)
	}
	return &extended
}
