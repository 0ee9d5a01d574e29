package buildkite

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
)

// publishSteps uploads artifacts, and then the steps that selectSteps returns. If an earlier attempt
// has uploaded some steps, the remaining ones are built from that attempt's record: action
// revisions may have changed since, and all jobs of a build must use the same ones.
func (r *run) publishSteps(ctx context.Context, artifacts artifactBatch, selectSteps func(*run) []*pipeline.Workflow) error {
	workflows := selectSteps(r)
	if len(workflows) == 0 {
		return nil
	}
	earlier, err := r.loadEarlierAttempt(ctx, workflows)
	if err != nil {
		return err
	}
	if earlier != nil {
		return earlier.uploadSteps(ctx, selectSteps(earlier))
	}
	if err := r.job.uploadArtifacts(ctx, artifacts); err != nil {
		return err
	}
	return r.uploadSteps(ctx, workflows)
}

func (r *run) uploadSteps(ctx context.Context, workflows []*pipeline.Workflow) error {
	for _, upload := range r.record.RenderUploads(workflows, r.pin) {
		command, err := r.job.findUploadedCommand(ctx, upload.FirstKey)
		if err != nil {
			return err
		}
		if command != "" {
			r.job.Logf("an earlier attempt has uploaded %s and the steps with it", upload.FirstKey)
		} else if err := r.job.Agent.UploadPipeline(ctx, upload.JSON); err != nil {
			return classifyError(err)
		}
	}
	warnings := r.collectWarnings(workflows)
	for _, workflow := range workflows {
		r.job.Logf("%s: %d steps", workflow.Name, len(r.record.FilterUploadedSteps(workflow)))
		for _, step := range workflow.Steps {
			if step.RunsInUploader() && r.job.Canceller != nil {
				warnings = append(warnings, r.job.cancelOlderJobs(ctx, step.Group)...)
			}
		}
	}
	r.job.publishWarnings(ctx, warnings...)
	return nil
}

// loadEarlierAttempt returns the run from which an earlier attempt uploaded the first step of workflows, or nil.
func (r *run) loadEarlierAttempt(ctx context.Context, workflows []*pipeline.Workflow) (*run, error) {
	for _, workflow := range workflows {
		steps := r.record.FilterUploadedSteps(workflow)
		index := slices.IndexFunc(steps, (*pipeline.Step).StartsRuntime)
		if index < 0 {
			continue
		}
		command, err := r.job.findUploadedCommand(ctx, steps[index].Key)
		if err != nil || command == "" {
			return nil, err
		}
		pin, err := pipeline.FindPin(command)
		if err != nil {
			return nil, newRefusalErrorf("the build already has a step %s: %w", steps[index].Key, err)
		}
		earlier, err := r.job.loadRun(ctx, pin, "")
		if err != nil {
			return nil, err
		}
		return earlier, earlier.verifyStageInputs(ctx, steps[index])
	}
	return nil, nil
}

// findUploadedCommand returns the command of the step stepKey if an earlier attempt has uploaded it, or "".
func (j *Job) findUploadedCommand(ctx context.Context, stepKey string) (string, error) {
	if !j.Env.IsRetry {
		return "", nil
	}
	command, err := j.Agent.GetStepAttribute(ctx, stepKey, "command")
	if agent.GetStatusCode(err) == http.StatusNotFound {
		return "", nil
	}
	return command, classifyError(err)
}

// collectWarnings returns the distinct differences from GitHub's behaviour in workflows.
func (r *run) collectWarnings(workflows []*pipeline.Workflow) (warnings []string) {
	seen := map[string]bool{}
	for _, workflow := range workflows {
		for _, step := range workflow.Steps {
			if warning := r.formatWarning(workflow, step); warning != "" && !seen[warning] {
				seen[warning] = true
				warnings = append(warnings, warning)
			}
		}
	}
	return warnings
}

func (r *run) formatWarning(workflow *pipeline.Workflow, step *pipeline.Step) string {
	switch {
	case step.Kind == pipeline.SupersedeStep && !r.record.CanCancel && r.pin.StageID == "":
		return "cancel-in-progress needs a Buildkite API token in " + agent.APITokenVariable + ": without one, newer work waits for older"
	case step.Kind == pipeline.SkippedStep && step.Plan.Runner.Skipped != "":
		return fmt.Sprintf("%s / %s is not run: the configuration skips %s", workflow.Title, step.Label, step.Plan.Runner.Skipped)
	case step.Kind == pipeline.RefusalStep && step.Message != "":
		return fmt.Sprintf("%s cannot run: %s", workflow.Name, step.Message)
	case step.Kind == pipeline.JobStep:
		if message := r.record.ResolveTarget(step.Plan).ErrorMessage; message != "" {
			return fmt.Sprintf("%s / %s cannot run: %s", workflow.Title, step.Label, message)
		}
	}
	return ""
}

// cancelOlderJobs cancels the unfinished jobs of older builds in group.
// A failure is only a warning, because newer jobs then wait in the group.
func (j *Job) cancelOlderJobs(ctx context.Context, group string) (warnings []string) {
	cancelledCount, err := j.Canceller.CancelOlderJobs(ctx, pipeline.FormatGroupMarker(group))
	if cancelledCount > 0 {
		j.Logf("cancelled %d jobs of older builds in the concurrency group %s", cancelledCount, group)
	}
	if err != nil {
		return []string{fmt.Sprintf("cancel-in-progress failed, so newer work waits for older: %v", err)}
	}
	return nil
}
