package broker

import (
	"context"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

const maxRowIndex = 9999

// A workflowSummary holds the parts of a workflow that affect tokens.
type workflowSummary struct {
	permissions *workflow.Permissions
	jobs        map[string]jobSummary
}

type jobSummary struct {
	permissions    *workflow.Permissions
	calledWorkflow *workflow.Uses
}

func summarizeWorkflow(definition *workflow.Workflow) *workflowSummary {
	summary := &workflowSummary{definition.Permissions, map[string]jobSummary{}}
	for _, job := range definition.Jobs {
		entry := jobSummary{permissions: job.Permissions}
		if job.Call != nil {
			entry.calledWorkflow = &job.Call.Uses
		}
		summary.jobs[job.ID] = entry
	}
	return summary
}

// getNodePattern matches the node of a plan: the calls that lead to a job, each with an optional row index, and the job.
var getNodePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([A-Za-z_][\w-]*(\[\d{1,4}\])?/){0,50}[A-Za-z_][\w-]*$`)
})

// verifyStepKey checks that request describes the step with stepKey, and returns the path of its workflow.
// A step key can end in a hash, so it is computed from request instead of being parsed.
func verifyStepKey(stepKey string, request permissions.Request) (workflowPath string, err error) {
	if name := request.Workflow; strings.ContainsAny(name, `/\`) || path.Ext(name) != ".yml" && path.Ext(name) != ".yaml" {
		return "", newDeniedError(reasonRequest, "%q is not the name of a workflow file", name)
	}
	if !getNodePattern().MatchString(request.Job) || request.Row < 0 || request.Row > maxRowIndex {
		return "", newDeniedError(reasonRequest, "job %q, row %d, is not the name of a plan", request.Job, request.Row)
	}
	workflowPath = ".github/workflows/" + request.Workflow
	for _, row := range []stream.Row{{}, {Index: request.Row, Total: request.Row + 2}} { // without a matrix, and with one
		for _, name := range []string{workflowPath, workflowPath + stream.SecondRunSuffix} {
			if stepKey == pipeline.FormatPlanKey(&stream.Plan{Workflow: name, Node: request.Job, Row: row}) {
				return workflowPath, nil
			}
		}
	}
	return "", newDeniedError(reasonStep, "the step's key is %q, which is not that of job %s in %s", stepKey, request.Job, workflowPath)
}

// readRoute returns the `permissions` at rev of each workflow and job in the call chain of request.Job.
func (b *Broker) readRoute(ctx context.Context, job *caller, rev revision, request permissions.Request) (route permissions.Route, err error) {
	workflowPath, err := verifyStepKey(job.claims.StepKey, request)
	if err != nil {
		return nil, err
	}
	segments := strings.Split(request.Job, "/")
	for index, segment := range segments {
		summary, err := b.github.getWorkflowSummary(ctx, rev, workflowPath)
		if err != nil {
			return nil, err
		}
		jobID, _, _ := strings.Cut(segment, "[")
		entry, exists := summary.jobs[jobID]
		if isLast := index == len(segments)-1; !exists || isLast != (entry.calledWorkflow == nil) {
			return nil, newDeniedError(reasonWorkflow, "%s at the build's commit %.12s has no job %s", request.Workflow, rev.commit, request.Job)
		}
		route = append(route, permissions.Level{Workflow: summary.permissions, Job: entry.permissions})
		switch {
		case entry.calledWorkflow == nil || !job.pipeline.JobPermissions:
			return route, nil
		case entry.calledWorkflow.Repository != "":
			// rev does not pin a remote workflow, so the requested scopes replace its own. The callers still cap them.
			return append(route, permissions.Level{Job: &workflow.Permissions{Scopes: request.Permissions}}), nil
		}
		workflowPath = entry.calledWorkflow.Path
	}
	return route, nil
}
