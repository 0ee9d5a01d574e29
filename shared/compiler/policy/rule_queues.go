package policy

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// queueRule enforces policy.allowed-queues, and warns of labels that map to no queue.
var queueRule = rule.Rule[*checker]{
	Codes:     []diag.Code{codes.AllowedQueues, codes.UnmappedRunner},
	CheckPlan: (*checker).checkRunnerQueue,
}

// getHostedLabelPattern returns the pattern of GitHub's labels that Buildkite maps to a hosted queue without configuration.
var getHostedLabelPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(ubuntu|macos)-(latest|[\d.]+)$`)
})

func (c *checker) checkRunnerQueue(n *plan.Node, p *stream.Plan) {
	labels := p.Runner.Names()
	if c.Profile == config.Local || p.Runner.Skipped != "" || len(labels) == 0 {
		return
	}
	if placement, isMapped := c.Runners.FindPlacement(p.WorkflowPath(), p.Job, labels); isMapped {
		if d := CheckQueue(c.Policy, n, placement.Queue); d != nil {
			c.report(n.Workflow.File, d)
		}
		return
	}
	if c.Profile != config.SelfHosted && len(labels) == 1 && getHostedLabelPattern().MatchString(labels[0]) {
		return
	}
	c.warn(n.Workflow.File, diag.New(codes.UnmappedRunner, n.Definition.RunsOn.Pos, "the configuration has no queue for %s", strings.Join(labels, ", ")).
		WithHelp("unless Buildkite resolves it, give it a queue, or skip it, under [[runners]]"))
}

// CheckQueue returns a diagnostic for n if policy.allowed-queues does not list queue, or nil.
func CheckQueue(p config.Policy, n *plan.Node, queue string) *diag.Diagnostic {
	if p.AllowedQueues.Allows(queue) {
		return nil
	}
	d := diag.New(codes.AllowedQueues, cmp.Or(n.Definition.RunsOn, &workflow.Template{Pos: n.Definition.Pos}).Pos, "policy.allowed-queues does not list the queue %q", queue)
	n.Workflow.File.Locate(d)
	return d
}
