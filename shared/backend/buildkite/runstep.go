package buildkite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"time"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	// hostedToolCache is the tool cache of Buildkite's hosted images.
	hostedToolCache = "/opt/hostedtoolcache"
	// publishTimeReserve is the part of [JobEnv.CancelTimeout] that is reserved for publishing the result.
	publishTimeReserve = 3 * time.Second
)

// StepOptions configure [RunStep].
type StepOptions struct {
	Pin pipeline.Pin
	// BootstrapDir is the directory into which the step's command downloaded the inputs.
	BootstrapDir string
	// Build is the running job's build. It determines whether the fork rules apply.
	Build  *buildenv.Build
	Output io.Writer
	// KillCtx ends the job immediately, without its always() and post steps.
	KillCtx context.Context
	// NewRunnerOptions returns those options of the runner that do not depend on the back end.
	NewRunnerOptions func(config.Policy) runner.Options
}

// RunStep runs the step that opts.Pin identifies, and reports its errors in the log and in annotations.
// Cancelling ctx cancels the job. The result is nil if a step that is not a workflow job succeeds.
func RunStep(ctx context.Context, job *Job, opts StepOptions) *stream.Result {
	killCtx, release := limitCancellation(ctx, opts.KillCtx, job.Env.CancelTimeout-publishTimeReserve)
	defer release()
	opts.KillCtx = killCtx
	log := &logSink{output: opts.Output}
	var result *stream.Result
	r, err := job.loadRun(ctx, opts.Pin, opts.BootstrapDir)
	if err == nil {
		result, err = r.runPinnedStep(ctx, log, func(ctx context.Context, t task) *stream.Result { return r.executeTask(ctx, t, log, opts) })
	}
	if err != nil {
		var diagnostics diag.List
		if refusal, ok := errors.AsType[*refusalError](err); ok {
			diagnostics = refusal.diagnostics
		}
		log.printError(diagnostics, err)
		result = newStepFailure(err, result)
	}
	job.publishAnnotations(context.WithoutCancel(ctx), string(opts.Pin.Subject), log)
	return result
}

// newStepFailure returns the result of a step that ended with err. unpublished is the job's result, if it ran.
func newStepFailure(err error, unpublished *stream.Result) *stream.Result {
	failure := &stream.Result{Result: stream.Failure, Reason: stream.AsJobError(err, stream.ReasonRefused).Reason}
	if unpublished != nil {
		failure.Steps = unpublished.Steps
	}
	return failure
}

// ComputeExitStatus returns the exit status for a result of [RunStep].
func ComputeExitStatus(result *stream.Result) int {
	switch {
	case result == nil:
		return 0
	case result.Tolerated:
		return pipeline.ExitTolerated
	case isRetryable(result):
		return pipeline.ExitOutage
	case result.FailsRun():
		return 1
	}
	return 0
}

// isRetryable reports whether Buildkite may run a job again automatically: only after an
// outage, and only if none of its steps has started (rule no-rerun-after-effects).
func isRetryable(result *stream.Result) bool {
	return result.Reason == stream.ReasonOutage && !result.HasStartedSteps()
}

// limitCancellation derives a context from killCtx that is also cancelled timeout after interruptCtx.
// The agent's own kill would leave processes running and no result.
func limitCancellation(interruptCtx, killCtx context.Context, timeout time.Duration) (_ context.Context, release func()) {
	killCtx, cancel := context.WithCancelCause(killCtx)
	stop := context.AfterFunc(interruptCtx, func() {
		time.AfterFunc(timeout, func() { cancel(context.Cause(interruptCtx)) })
	})
	return killCtx, func() { stop(); cancel(nil) }
}

func (r *run) executeTask(ctx context.Context, t task, log *logSink, opts StepOptions) *stream.Result {
	job := r.job
	jobPolicy, err := restrictFork(job.Config, r.policy.Policy, t.node.Workflow.Event, opts.Build, job.Env.IsHosted)
	if err != nil {
		return stream.AsJobError(err, stream.ReasonRefused).ToResult(t.plan)
	}
	options := opts.NewRunnerOptions(jobPolicy)
	options.GitHelper = job.findGitHelper()
	options.WorkingTree = func(string) string { return "" }
	options.FindTool = func(name string) (string, error) { return r.fetchProgram(opts.KillCtx, name) }
	options.Debug = options.Debug || job.Env.IsDebug
	if t.target.HasToolCache {
		options.Config.Run.ToolCache = cmp.Or(options.Config.Run.ToolCache, hostedToolCache)
	}
	provider := &credentialProvider{agent: job.Agent, isHosted: job.Env.IsHosted, tokenCommand: job.Config.Token.Command}
	dependencies := runner.Dependencies{
		Secrets: provider, Tokens: provider, Approver: provider, OIDC: provider, Redactor: provider, Storage: t.storage,
	}
	return runner.New(dependencies, options).Run(ctx, runner.Task{Node: t.node, Plan: t.plan, Log: log, Kill: opts.KillCtx})
}

// findGitHelper returns the operator's credential helper, or else the agent's. It runs before any step can change PATH.
func (j *Job) findGitHelper() []string {
	command := j.Config.Token.GitHelper
	if len(command) == 0 {
		return j.Agent.FindGitHelper()
	}
	path, err := exec.LookPath(command[0])
	if err != nil {
		j.Logf("token.git-helper is not used: %v", err)
		return nil
	}
	return append([]string{path}, command[1:]...)
}
