package buildkite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/model/stream"
)

// checkSomeJobRuns fails if the build would pass without running a job although GitHub would run one.
func (r *run) checkSomeJobRuns() error {
	if len(r.stream.FindFailedWorkflows()) > 0 { // a refusal step fails the build
		return nil
	}
	simulation := skipSimulation{state: jobstate.New(r.stream, r.record.Runners, r.policy)}
	isLoaded := map[*stream.Workflow]bool{}
	for _, root := range r.workflows {
		if simulation.hasRunningJob(root) {
			return nil
		}
		isLoaded[root.TopLevel] = true
	}
	for _, workflow := range r.stream.ListRunnableWorkflows() {
		if !isLoaded[workflow] {
			simulation.recordOmission("the stream has no plan for " + workflow.Name())
		}
	}
	if simulation.firstOmission == "" {
		return nil
	}
	return fmt.Errorf("no job would run: %s", simulation.firstOmission)
}

// A skipSimulation evaluates jobs' conditions in dependency order until one would run.
// Every earlier job is skipped, so each condition has the value that it will have in the build.
type skipSimulation struct {
	state *jobstate.State
	// firstOmission explains the first job that is skipped although its condition is true.
	firstOmission string
}

func (s *skipSimulation) recordOmission(reason string) {
	s.firstOmission = cmp.Or(s.firstOmission, reason)
}

// hasRunningJob reports whether a job of instance runs or fails.
func (s *skipSimulation) hasRunningJob(instance *plan.WorkflowInstance) bool {
	for _, node := range instance.Nodes {
		if len(node.Calls) > 0 {
			if slices.ContainsFunc(node.Calls, s.hasRunningJob) || s.state.RecordCallResult(node) != nil {
				return true
			}
			continue
		}
		jobErr, _ := errors.AsType[*stream.JobError](s.state.EvaluateCallChain(node))
		switch {
		case jobErr != nil && jobErr.Status == stream.Skipped:
		case node.Deferred != nil || len(pipeline.FilterRunnablePlans(node)) > 0:
			return true
		case len(node.Plans) == 0:
			s.recordOmission("the stream has no plan for the job " + node.Name())
		case node.Plans[0].Runner.Skipped != "" && !node.Plans[0].Skip:
			s.recordOmission("the configuration skips " + node.Plans[0].Runner.Skipped)
		}
		s.state.RecordResult(node)
	}
	return false
}
