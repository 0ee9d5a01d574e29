package plan

import (
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// EvaluateConcurrency returns the groups that the whole workflow must enter: that of the calling job, then its own.
func (in *WorkflowInstance) EvaluateConcurrency() (groups []*workflow.Concurrency, err error) {
	addGroup := func(owner *WorkflowInstance, field *workflow.Template, scope *expr.Scope) error {
		concurrency, err := field.AsConcurrency(scope)
		if concurrency != nil {
			groups = append(groups, concurrency)
		}
		return owner.File.WrapError(err)
	}
	if caller := in.Caller; caller != nil {
		scope, err := caller.NewScope(&in.Call.Row)
		if err != nil {
			return nil, err
		}
		if err := addGroup(caller.Workflow, caller.Definition.Concurrency, scope); err != nil {
			return nil, err
		}
	}
	scope, err := in.NewScope()
	if err == nil {
		err = addGroup(in, in.Workflow.Concurrency, scope)
	}
	return groups, err
}
