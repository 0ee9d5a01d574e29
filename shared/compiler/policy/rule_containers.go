package policy

import (
	"cmp"
	"errors"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/config"
)

// containerRule validates a job's containers, and rejects what an isolated job cannot have.
var containerRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.ContainerOptions, codes.IsolateWholeJob, codes.AllowedImages},
	CheckJob: (*checker).checkContainers,
}

func (c *checker) checkContainers(n *plan.Node) {
	isIsolated := RequiresIsolation(c.Policy, n.Workflow.Event)
	for _, container := range ListContainers(n, n.Plans...) {
		if fieldErr, ok := errors.AsType[*containerspec.FieldError](container.Err); ok {
			c.report(n.Workflow.File, diag.New(codes.ContainerOptions, cmp.Or(container.Definition.Field(fieldErr.Field), container.Definition).Pos, "%v", fieldErr))
			continue
		}
		if err := container.Spec.CheckIsolated(); err != nil && isIsolated {
			c.report(n.Workflow.File, diag.New(codes.IsolateWholeJob, container.Definition.Pos, "%v", err))
		}
		if container.Spec.Image != "" {
			c.checkImage(n.Workflow.File, container.Definition.Pos, container.Spec.Image)
		}
	}
	for _, p := range n.Plans {
		if os := p.Runner.OS; isIsolated && os != "" && os != "linux" && p.Runner.Skipped == "" && c.Profile != config.Local {
			c.report(n.Workflow.File, diag.New(codes.IsolateWholeJob, n.Definition.RunsOn.Pos, "policy.isolate covers this job, and a %s job cannot be isolated", os).
				WithHelp("keep the job from such events with `if`, or have the operator skip its label"))
		}
	}
}
