package runner

import (
	"cmp"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A containerEvaluator evaluates a job's `container` and `services`. It applies the
// policy again, because values from outputs and secrets were unknown at plan time.
type containerEvaluator struct {
	node       *plan.Node
	policy     config.Policy
	isIsolated bool
	masker     *mask.Masker
}

func (e containerEvaluator) evaluateServices(scope *expr.Scope) ([]executor.ServiceSpec, error) {
	template := e.node.Definition.Services
	services, err := template.AsServices(scope)
	if err != nil {
		return nil, err
	}
	var specs []executor.ServiceSpec
	for _, service := range services {
		spec, err := e.parseContainer(cmp.Or(template.Field(service.Name), template).Pos, service, containerspec.Service)
		if err != nil {
			return nil, err
		}
		specs = append(specs, executor.ServiceSpec{Name: service.Name, Container: spec})
	}
	return specs, nil
}

// evaluateJobContainer returns nil if the job has no `container`.
func (e containerEvaluator) evaluateJobContainer(scope *expr.Scope) (*containerspec.Spec, error) {
	container, err := e.node.Definition.Container.AsContainer(scope)
	if container == nil {
		return nil, err
	}
	return e.parseContainer(e.node.Definition.Container.Pos, container, containerspec.Job)
}

func (e containerEvaluator) parseContainer(pos diag.Pos, container *workflow.Container, role containerspec.Role) (*containerspec.Spec, error) {
	e.masker.Add(container.Password)
	spec, err := containerspec.Parse(container, role)
	if err == nil && e.isIsolated {
		err = spec.CheckIsolated()
	}
	if err != nil {
		return nil, e.newRefusalError(diag.New(codes.ContainerOptions, pos, "%v", err).WithClass(diag.Refused))
	}
	if diagnostic := policy.CheckImage(e.policy, pos, spec.Image); diagnostic != nil {
		return nil, e.newRefusalError(diagnostic)
	}
	return spec, nil
}

func (e containerEvaluator) newRefusalError(diagnostic *diag.Diagnostic) error {
	return stream.AsJobError(e.node.Workflow.File.WrapError(diagnostic), stream.ReasonRefused)
}
