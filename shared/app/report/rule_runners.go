package report

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// runnerRule records the runners that each row can get, applies the policy's plan rules for each of them,
// and reports the jobs that the configuration skips.
var runnerRule = rule.Rule[*checker]{
	Codes:         []diag.Code{codes.UnknownRunner, codes.SkippedRunner, codes.AllSkipped},
	CheckPlan:     (*checker).checkRunners,
	CheckWorkflow: (*checker).checkAllSkipped,
}

func (c *checker) checkRunners(n *plan.Node, p *stream.Plan) {
	if len(p.Runner.Names()) > 0 {
		c.checkRunner(n, p, p.Runner.RunsOn)
		return
	}
	job := c.job.summary
	labels, isComplete := listLabelChoices(n, &p.Row)
	if !isComplete && !c.unknownRunnerJobs[job] {
		c.unknownRunnerJobs[job] = true
		c.report(n.Workflow.File, "", diag.New(codes.UnknownRunner, n.Definition.RunsOn.Pos, "the labels of job %q are known only when it runs", job.Node))
		c.addDiagnostics(policy.CheckUnplannedJob(c.opts.Policy, n, *p, workflow.RunsOn{})...)
		labels = append(labels, findHostedLabels(n)...)
	}
	for _, label := range labels {
		c.checkRunner(n, p, workflow.RunsOn{Labels: []string{label}})
	}
}

func (c *checker) checkRunner(n *plan.Node, p *stream.Plan, runsOn workflow.RunsOn) {
	job, pos := c.job.summary, n.Definition.RunsOn.Pos
	if slices.ContainsFunc(job.Runners, func(r Runner) bool { return slices.Equal(r.Labels, runsOn.Names()) }) {
		return
	}
	runner, labels := plan.ResolveRunner(runsOn, c.opts.Config.Runners), strings.Join(runsOn.Names(), ", ")
	job.Runners = append(job.Runners, Runner{runsOn.Names(), runner.OS})
	c.subjects[location{n.Workflow.File.Path, pos}] = labels
	c.addDiagnostics(policy.CheckUnplannedJob(c.opts.Policy, n, *p, runsOn)...)
	if runner.Skipped == "" {
		c.hasRunnableRow = true
	} else {
		c.report(n.Workflow.File, labels, diag.New(codes.SkippedRunner, pos, "the configuration skips job %q on %s", job.Node, labels))
	}
}

// checkAllSkipped blocks a workflow whose jobs are all skipped, because nothing of it would run after a migration.
func (c *checker) checkAllSkipped(w *stream.Workflow) {
	if c.hasRunnableRow || slices.ContainsFunc(c.result.Jobs, func(j *Job) bool { return len(j.Runners) == 0 }) {
		return
	}
	for _, f := range c.listFindings() {
		if f.HasCode(codes.SkippedRunner) {
			c.report(w.File(), f.Subject, diag.New(codes.AllSkipped, w.Definition.Jobs[0].Pos, "the configuration skips every job"))
			return
		}
	}
}
