package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

func buildVarsContext(facts *stream.Facts) *expr.Object {
	vars := expr.NewObject()
	for _, name := range slices.Sorted(maps.Keys(facts.Variables)) {
		vars.SetString(name, facts.Variables[name])
	}
	return vars
}

// GetGitHubContext returns the part of the github context that is the same in every job.
func (in *WorkflowInstance) GetGitHubContext() *expr.Object { return in.github() }

// GetTopLevelInputs returns the inputs that the event gave the top-level workflow.
func (in *WorkflowInstance) GetTopLevelInputs() stream.Pairs {
	if in.Caller != nil {
		return in.Caller.Workflow.GetTopLevelInputs()
	}
	return in.topInputs
}

// NewScope returns the github, vars and inputs contexts.
func (in *WorkflowInstance) NewScope() (*expr.Scope, error) {
	inputs, err := in.inputs()
	return &expr.Scope{Budget: in.budget, Context: func(name string) expr.Value { return in.lookupContext(name, inputs) }}, err
}

func (in *WorkflowInstance) lookupContext(name string, inputs *expr.Object) expr.Value {
	switch {
	case name == "inputs":
		return inputs
	case in.Event.Origin == stream.OriginAny:
	case name == "github":
		return in.github()
	case name == "vars":
		return in.vars
	}
	return expr.Anything
}

func (in *WorkflowInstance) evaluateInputs() (*expr.Object, error) {
	if in.Caller == nil {
		return in.topInputs.ToObject(), nil
	}
	scope, err := in.Caller.NewScope(&in.Call.Row)
	if err != nil {
		return nil, err
	}
	return in.evaluateCallInputs(scope)
}

// NewScope returns the contexts that exist before a job starts, for one row or,
// if row is nil, for the job as a whole. Any other context is unknown.
func (n *Node) NewScope(row *stream.Row) (*expr.Scope, error) {
	inputs, err := n.Workflow.inputs()
	needs := sync.OnceValue(func() *expr.Object { return buildOutcomeContext(n.needs, n.needOutcomes) })
	return n.addEventValues(n.newRowScope(row, func(name string) expr.Value {
		if name == "needs" {
			return needs()
		}
		return n.Workflow.lookupContext(name, inputs)
	})), err
}

// newStaticScope returns a scope with only literal matrix values and literal `with` inputs. Grants are
// computed in it, so event payloads, `vars` and job outputs cannot change them.
func (n *Node) newStaticScope(row *stream.Row) *expr.Scope {
	inputs := n.Workflow.staticInputs()
	if row != nil && !n.HasLiteralMatrix() {
		row = nil
	}
	scope := n.newRowScope(row, func(name string) expr.Value {
		if name == "inputs" && inputs != nil {
			return inputs
		}
		return expr.Anything
	})
	if lookupStatic := scope.Context; row != nil && row.Total > 0 {
		scope.Context = func(name string) expr.Value {
			if name != "strategy" {
				return lookupStatic(name)
			}
			// A literal matrix determines only the index and the total.
			return expr.NewObject().Set("job-index", expr.Number(row.Index)).Set("job-total", expr.Number(row.Total)).
				Set("fail-fast", expr.Anything).Set("max-parallel", expr.Anything)
		}
	}
	scope.Call = func(string, []expr.Value) (expr.Value, error) { return expr.Anything, nil }
	return scope
}

func (in *WorkflowInstance) evaluateStaticInputs() *expr.Object {
	if in.Caller == nil {
		return nil
	}
	inputs, _ := in.evaluateCallInputs(in.Caller.newStaticScope(&in.Call.Row)) // Scope reports the error
	return inputs
}

// HasLiteralMatrix reports whether the workflow files alone fix the job's rows.
func (n *Node) HasLiteralMatrix() bool { return n.hasLiteralMatrix.Do(n.checkLiteralMatrix) }

func (n *Node) checkLiteralMatrix() bool {
	_, err := n.Definition.Strategy.SelectField("matrix").Resolve(n.newStaticScope(nil))
	return err == nil
}

func (n *Node) newRowScope(row *stream.Row, lookupOther func(name string) expr.Value) *expr.Scope {
	if row == nil || row.Total == 0 { // the zero row represents any row
		return &expr.Scope{Budget: n.Workflow.budget, Context: lookupOther}
	}
	var matrix expr.Value
	if len(row.Matrix) > 0 {
		matrix = row.Matrix.ToObject()
	}
	return &expr.Scope{Budget: n.Workflow.budget, Context: func(name string) expr.Value {
		switch name {
		case "matrix":
			return matrix
		case "strategy":
			return expr.NewObject().
				Set("fail-fast", expr.Bool(row.FailFast)).
				Set("job-index", expr.Number(row.Index)).
				Set("job-total", expr.Number(row.Total)).
				Set("max-parallel", expr.Number(cmp.Or(row.MaxParallel, row.Total)))
		}
		return lookupOther(name)
	}}
}

// evaluateCallInputs gives each declared input the caller's value, its default or the zero value of its
// type.
func (in *WorkflowInstance) evaluateCallInputs(caller *expr.Scope) (*expr.Object, error) {
	arguments := map[*workflow.Input]*workflow.Template{}
	declared := in.getCallTrigger().Inputs
	for _, b := range in.Caller.Definition.Call.With {
		arguments[workflow.FindInput(declared, b.Name)] = b.Value
	}
	inputs := expr.NewObject()
	for _, input := range declared {
		value, from := arguments[input], in.Caller.Workflow
		if value == nil {
			value, from = input.Default, in
		}
		v, err := value.Eval(caller)
		if err == nil {
			v, err = convertInput(input, value, v)
		}
		if err != nil && in.isPreview && in.taintedInputs()[strings.ToLower(input.Name)] {
			v, err = expr.Anything, nil // a ceiling must not depend on which needs have finished
		}
		if err != nil {
			return nil, from.File.WrapError(err)
		}
		inputs.Set(input.Name, v)
	}
	return inputs, nil
}

// getCallTrigger returns the workflow's `on.workflow_call`, or an empty trigger.
func (in *WorkflowInstance) getCallTrigger() *workflow.Trigger {
	return cmp.Or(in.Workflow.FindTrigger("workflow_call"), &workflow.Trigger{})
}

func convertInput(input *workflow.Input, from *workflow.Template, v expr.Value) (expr.Value, error) {
	if !expr.IsKnown(v) {
		return v, nil
	}
	_, isBool := v.(expr.Bool)
	_, isNumber := v.(expr.Number)
	empty := v == nil || v == expr.String("")
	switch input.Type {
	case "boolean":
		if isBool || empty {
			return expr.Bool(expr.IsTruthy(v)), nil
		}
	case "number":
		if isNumber || empty {
			return expr.Number(expr.ToNumber(v)), nil
		}
	default:
		if expr.IsScalar(v) {
			return expr.String(expr.ToString(v)), nil
		}
	}
	return nil, diag.New(codes.WrongType, from.Pos, "input %q is %s, expected a %s", input.Name, expr.DescribeKind(v), input.Type).
		WithHelp("fromJSON() reads a boolean or a number from a string; toJSON() turns anything into a string")
}
