package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/gha-project/gha/shared/execution/envfile"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A job is a task that has been set up. createJob assigns each field once, and
// each part that steps modify synchronizes itself, apart from top.
type job struct {
	task     Task
	options  *Options
	lifetime *jobLifetime
	dirs     executor.Dirs
	log      *joblog.Log
	masker   *mask.Masker
	cleanups *cleanupStack

	contexts    *exprContexts
	credentials *credentials
	actions     *actionResolver
	checkouts   *checkoutRunner
	endpoints   endpointList
	executor    executor.Executor
	containers  *executor.ContainerSet
	scripts     scriptSettings
	stepFiles   *envfile.Pool

	top     *frame // background steps work on forks of it
	history *stepHistory
}

// runPhases runs the pre, main and post phases, and stores the steps' results and the job's outputs in result.
func (j *job) runPhases(result *stream.Result) outcome {
	ctx, definition := j.lifetime.stepCtx, j.task.Node.Definition
	j.runPreSteps(ctx, j.top, definition.Steps)
	j.runMainSteps(ctx, j.top, definition.Steps)
	j.runPostSteps(ctx)
	result.Steps = j.history.results

	jobOutcome := j.top.outcome
	if j.lifetime.isCancelled() {
		// The cancellation's cause is the job's reason, even if a later step failed.
		cancelled := newErrorOutcome(jobOutcome.stepName, context.Cause(j.lifetime.jobCtx))
		cancelled.exitCode = jobOutcome.exitCode
		jobOutcome = cancelled
	}
	if len(definition.Outputs) == 0 && definition.Environment == nil {
		return jobOutcome
	}
	return jobOutcome.merge(runInternalStep(j.log, "Complete job", func(log *joblog.Step) error {
		scope := j.contexts.newJobScope(j.top, j.lifetime.isCancelled())
		return j.top.file.WrapError(evaluateJobOutputs(definition, scope, j.masker, log, result))
	}))
}

// alwaysCondition returns the condition of the phases and steps that have no `if`.
var alwaysCondition = sync.OnceValue(func() *workflow.Template {
	text, _ := expr.ParseText("${{ always() }}")
	return &workflow.Template{Text: text}
})

// runPreSteps runs the pre phase of every action in steps, at any depth, regardless of the step's `if`.
func (j *job) runPreSteps(ctx context.Context, f *frame, steps []*workflow.Step) {
	for _, definition := range steps {
		lock := j.actions.findLock(f.locks, definition)
		if ctx.Err() == nil && j.actions.hasPrePhase(lock) {
			condition := cmp.Or(lock.Action.PreIf, alwaysCondition())
			f.recordStep("", newStep(j, f, definition, prePhase).runIfTrue(ctx, condition))
		}
	}
}

// runMainSteps runs the main phase of each of steps, then waits for the remaining background steps.
func (j *job) runMainSteps(ctx context.Context, f *frame, steps []*workflow.Step) {
	for index, definition := range steps {
		if ctx.Err() != nil {
			f.outcome = f.outcome.merge(newErrorOutcome("", context.Cause(ctx)))
			break
		}
		switch {
		case definition.Run == nil && definition.Uses == nil:
			f.recordStep(definition.ID, runControlStep(newStep(j, f, definition, mainPhase)))
		case definition.Background:
			startBackgroundStep(ctx, f, newStep(j, f.fork(), definition, mainPhase))
		default:
			f.recordStep(definition.ID, newStep(j, f, definition, mainPhase).runIfTrue(ctx, definition.If))
		}
		if f == j.top && j.task.OnCheckpoint != nil {
			j.task.OnCheckpoint(newCheckpoint(index+1, f, j.actions))
		}
	}
	if len(f.backgroundSteps) > 0 {
		f.recordStep("", runControlStep(newStep(j, f, &workflow.Step{WaitAll: true}, mainPhase)))
	}
}

// runPostSteps runs the post phases in the reverse order of their registration.
func (j *job) runPostSteps(ctx context.Context) {
	for _, post := range slices.Backward(j.actions.postSteps) {
		if ctx.Err() != nil {
			return
		}
		f := j.top
		if post.frame.isComposite() {
			// The step keeps its composite action's contexts, but runs as a step of the job.
			f = post.frame
			f.state = j.top.state
			f.depth = 0
			f.ignoresCancel = false
		}
		j.top.recordStep("", newStep(j, f, post.definition, postPhase).runIfTrue(ctx, post.condition))
	}
}

// maxOutputBytes is GitHub's limit on the total size of a job's outputs.
const maxOutputBytes = 1 << 20

// evaluateJobOutputs sets result.Outputs and result.EnvironmentURL. As on GitHub, a value that contains a secret is dropped.
func evaluateJobOutputs(definition *workflow.Job, scope *expr.Scope, masker *mask.Masker, log *joblog.Step, result *stream.Result) (err error) {
	evaluateValue := func(description string, template *workflow.Template) (string, error) {
		value, err := template.AsString(scope)
		if masker.Contains(value) {
			log.Warning(description + " is dropped because it may contain a secret")
			return "", nil
		}
		return value, err
	}
	outputs := map[string]string{}
	totalBytes := 0
	for _, output := range definition.Outputs {
		value, err := evaluateValue(fmt.Sprintf("output %q", output.Name), output.Value)
		if err != nil {
			return err
		}
		totalBytes += len(value)
		if totalBytes > maxOutputBytes {
			return fmt.Errorf("with %q the job's outputs are over the limit of %d MiB", output.Name, maxOutputBytes>>20)
		}
		if value != "" {
			outputs[output.Name] = value
		}
	}
	result.Outputs = outputs
	if definition.Environment != nil {
		result.EnvironmentURL, err = evaluateValue("the environment's URL", definition.Environment.URL)
	}
	return err
}
