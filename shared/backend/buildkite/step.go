package buildkite

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/backend/buildkite/storage"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// A task is a plan whose needs are loaded.
type task struct {
	node    *plan.Node
	plan    *stream.Plan
	target  pipeline.Target
	storage *storage.Storage
}

// An executeFunc runs the workflow steps of a task whose conditions are true.
type executeFunc func(context.Context, task) *stream.Result

// A refusalError is an error that diagnostics explain.
type refusalError struct {
	diagnostics diag.List
	error
}

func (e *refusalError) Unwrap() error { return e.error }

// runPinnedStep runs the step that the pin identifies. A job's failure is in its result.
// An error means that the step has no result, could not publish it, or must be retried.
func (r *run) runPinnedStep(ctx context.Context, log *logSink, execute executeFunc) (*stream.Result, error) {
	for _, workflow := range r.buildSteps() {
		for _, step := range workflow.Steps {
			if step.SubjectDigest() != r.pin.Subject {
				continue
			}
			switch step.Kind {
			case pipeline.JobStep:
				return r.runJob(ctx, step, log, execute)
			case pipeline.StageStep:
				return nil, r.runStage(ctx, step)
			case pipeline.AbortedStep:
				return r.reportAbortedJob(ctx, step, log)
			case pipeline.OutputsStep:
				return r.evaluateCallOutputs(ctx, step, log)
			case pipeline.SupersedeStep:
				return nil, r.supersedeOlderJobs(ctx, step)
			case pipeline.RefusalStep:
				return nil, r.newRefusalError(workflow.Name, step.Message)
			}
		}
	}
	return nil, r.newNotAdmittedError()
}

// newNotAdmittedError reports a step that the run does not have, as when this agent's policy refuses its workflow.
func (r *run) newNotAdmittedError() error {
	return &refusalError{r.agentDiagnostics, newRefusalErrorf("the step's plan is not among those admitted here")}
}

func (r *run) newRefusalError(workflowName, message string) error {
	refusal := &refusalError{error: newRefusalErrorf("%s", strings.TrimSuffix(workflowName+" cannot run: "+message, ": "))}
	for _, diagnostic := range r.stream.Diagnostics.Sorted() {
		if diagnostic.Workflow == workflowName {
			refusal.diagnostics = append(refusal.diagnostics, diagnostic)
		}
	}
	return refusal
}

func (r *run) reportAbortedJob(ctx context.Context, step *pipeline.Step, log *logSink) (*stream.Result, error) {
	if err := r.verifyStageInputs(ctx, step); err != nil {
		return nil, err
	}
	aborted := r.stageResults[step.Node.Ref()]
	log.printResult(aborted.Result)
	if aborted.AfterFailure && !aborted.Result.FailsRun() {
		return aborted.Result, newRefusalErrorf("the job was skipped after an earlier job failed, and cannot be planned again: start a new build")
	}
	return aborted.Result, nil
}

// evaluateCallOutputs returns a result only if an output cannot be evaluated.
func (r *run) evaluateCallOutputs(ctx context.Context, step *pipeline.Step, log *logSink) (*stream.Result, error) {
	loader := r.newNeedsLoader(r.newManifestSource(step))
	if err := loader.loadNeeds(ctx, step.Node); err != nil {
		return nil, err
	}
	if err := loader.loadOutcomes(ctx, []*plan.Node{step.Node}); err != nil {
		return nil, err
	}
	if err := r.state.RecordCallResult(step.Node); err != nil {
		result := stream.AsJobError(err, stream.ReasonInvalid).ToResult(r.state.Bind(step.Node).NewPlaceholderPlan())
		log.printResult(result)
		return result, nil
	}
	return nil, nil
}

// supersedeOlderJobs applies cancel-in-progress if the condition of the step's job is true.
func (r *run) supersedeOlderJobs(ctx context.Context, step *pipeline.Step) error {
	if err := r.newNeedsLoader(r.newManifestSource(step)).loadNeeds(ctx, step.Node); err != nil {
		return err
	}
	switch {
	case r.state.EvaluateCallChain(step.Node) != nil:
		r.job.Logf("the newer job will not run, so it supersedes nothing")
	case r.job.Canceller == nil:
		r.job.publishWarnings(ctx, "this agent has no Buildkite API token, so newer work waits for older")
	default:
		r.job.publishWarnings(ctx, r.job.cancelOlderJobs(ctx, step.Group)...)
	}
	return nil
}

// runJob runs the plan of step, and publishes its manifest whatever the result.
func (r *run) runJob(ctx context.Context, step *pipeline.Step, log *logSink, execute executeFunc) (*stream.Result, error) {
	loader := r.newNeedsLoader(r.newManifestSource(step))
	err := loader.loadNeeds(ctx, step.Node)
	t := task{
		node: r.state.Bind(step.Node), plan: step.Plan, target: r.record.ResolveTarget(step.Plan),
		storage: &storage.Storage{
			Agent: r.job.Agent, JobID: r.job.Env.ID, Build: r.job.Env.Build, Config: r.job.Config.Storage,
			Event: step.Node.Workflow.Event, Needs: loader.listResults(), TempDir: filepath.Join(r.job.tempDir.Path, "transit"),
		},
	}
	var result *stream.Result
	if err == nil {
		result, err = r.runTask(ctx, t, execute)
	}
	if err != nil {
		result = stream.AsJobError(err, stream.ReasonInvalid).ToResult(step.Plan)
	}
	log.printResult(result)
	t.storage.AddInheritedArtifacts(result)
	ctx = context.WithoutCancel(ctx)
	m := &manifest{Result: *result, Upstream: t.node.SummarizeUpstream(), StepsToRetry: loader.listStepsToRetry()}
	m.RequiresRetry = len(m.StepsToRetry) > 0 && mayHaveSkippedWork(step.Node, result)
	if err := r.publishManifest(ctx, m); err != nil {
		return result, fmt.Errorf("publishing the result: %w", err)
	}
	if m.RequiresRetry {
		return result, newRetryRequiredError(m.StepsToRetry)
	}
	if triggersFailFast(result) {
		r.signalSiblings(ctx, t)
	}
	return result, nil
}

// runTask evaluates the conditions of the calls that lead to t, and its own, and executes it if all are true.
func (r *run) runTask(interruptCtx context.Context, t task, execute executeFunc) (*stream.Result, error) {
	ctx := interruptCtx
	for _, level := range listMatrixLevels(t.node, t.plan) {
		jobCtx, release, err := r.state.StartJob(ctx, interruptCtx, level.node)
		defer release()
		if err != nil {
			return nil, err
		}
		watchedCtx, stop := r.watchSiblings(jobCtx, level)
		defer stop()
		ctx = watchedCtx
	}
	agentOS := strings.Replace(runtime.GOOS, "darwin", "macos", 1)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case t.target.ErrorMessage != "":
		return nil, newRefusalErrorf("%s", t.target.ErrorMessage)
	case t.plan.Runner.OS != "" && t.plan.Runner.OS != agentOS:
		return nil, newRefusalErrorf("expected an agent with %s from the job's queue, got one with %s", t.plan.Runner.OS, agentOS)
	}
	return execute(ctx, t), nil
}
