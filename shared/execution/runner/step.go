package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A phase is one of the three times at which an action can run. Its value is [stream.StepResult.Phase].
type phase string

const (
	prePhase  phase = "pre"
	mainPhase phase = ""
	postPhase phase = "post"
)

// getNamePrefix returns what precedes the step's name in the log.
func (p phase) getNamePrefix() string {
	switch p {
	case prePhase:
		return "Pre "
	case postPhase:
		return "Post "
	}
	return ""
}

// A step is one phase of one step of a frame, while it runs.
type step struct {
	job        *job
	frame      *frame
	definition *workflow.Step
	phase      phase

	github  *expr.Object // the step's own copy
	env     *expr.Object // the `env` context; copy-on-write
	stepEnv []envvar.Var // the part of env that the step and its enclosing steps set

	// These are set by evaluateCondition.
	name          string
	log           *joblog.Step
	startTime     time.Time
	setResult     func(stream.StepResult) // nil inside a composite action
	ignoresCancel bool                    // the step's `if` is true even if the job is cancelled

	// These are set while the step runs.
	debugCommand    *process.Command // the last command, if a debug shell may reuse it
	outputs         []envvar.Var
	savedState      []envvar.Var
	isTokenWithheld bool // an expression read github.token and got ""
}

func newStep(j *job, f *frame, definition *workflow.Step, phase phase) *step {
	s := &step{job: j, frame: f, definition: definition, phase: phase, env: f.state.env, stepEnv: f.enclosingEnv}
	if f.isComposite() {
		s.github = f.github.Clone().SetString("action_status", string(f.outcome.status))
	} else {
		s.github = j.contexts.github.Clone().SetString("action", definition.ID).SetString("action_repository", "").SetString("action_ref", "")
	}
	return s
}

// getKey identifies the step in its job. All phases of a step have the same key.
func (s *step) getKey() string { return s.frame.keyPrefix + s.definition.ID }

// newScope returns the scope of the step's own fields.
func (s *step) newScope() *expr.Scope { return s.job.contexts.newScope(s.getScopeParams()) }

// newMetadataScope returns the scope of expressions in the metadata of the action that the step uses.
func (s *step) newMetadataScope() *expr.Scope {
	params := s.getScopeParams()
	params.isActionMetadata = true
	return s.job.contexts.newScope(params)
}

func (s *step) getScopeParams() scopeParams {
	return scopeParams{
		frame: s.frame, phase: s.phase, github: s.github, env: s.env,
		isJobCancelled: s.job.lifetime.isCancelled(), isActionMetadata: s.frame.isComposite(), isTokenWithheld: &s.isTokenWithheld,
	}
}

// runIfTrue runs the step if condition is true.
func (s *step) runIfTrue(ctx context.Context, condition *workflow.Template) stepResult {
	if result, shouldRun := s.evaluateCondition(condition); !shouldRun {
		return result
	}
	return s.runWithTimeout(ctx)
}

// evaluateCondition evaluates the step's `env`, which condition can read, then its name and
// condition. Unless shouldRun is true, the step has been skipped or has failed with result.
func (s *step) evaluateCondition(condition *workflow.Template) (result stepResult, shouldRun bool) {
	s.refreshToken()
	envErr := s.evaluateEnv()
	s.startLog()

	params := s.getScopeParams()
	params.isActionMetadata = params.isActionMetadata || s.phase != mainPhase // pre-if and post-if
	value, err := condition.EvalCondition(s.job.contexts.newScope(params))
	if err := cmp.Or(envErr, err); err != nil {
		return s.finishWithError(err), false
	}
	if !expr.IsTruthy(value) {
		result = stepResult{status: stream.Skipped, conclusion: skippedOutcome}
		s.reportResult(result, joblog.Skipped, 0)
		return result, false
	}
	// GitHub evaluates the condition again on cancellation. None of its other inputs can have changed by then.
	s.ignoresCancel = params.isJobCancelled || s.frame.ignoresCancel
	if !s.ignoresCancel && condition != nil {
		params.isJobCancelled = true
		value, _ = condition.EvalCondition(s.job.contexts.newScope(params))
		s.ignoresCancel = expr.IsTruthy(value)
	}
	return stepResult{}, true
}

// refreshToken renews GITHUB_TOKEN if it expires soon, and replaces the earlier tokens in the step's contexts.
func (s *step) refreshToken() {
	lease := s.job.credentials.lease
	lease.renewIfExpiring(s.job.executor.Properties().Checkout.Temp)
	if !lease.hasRenewed() {
		return
	}
	s.github.SetString("token", lease.replaceInText(expr.ToString(s.github.Get("token"))))
	s.env = lease.replaceInObject(s.env)
	s.stepEnv = slices.Clone(s.stepEnv)
	for i := range s.stepEnv {
		s.stepEnv[i].Value = lease.replaceInText(s.stepEnv[i].Value)
	}
}

// evaluateEnv adds the enclosing steps' `env` and the step's own to s.env.
func (s *step) evaluateEnv() error {
	if len(s.stepEnv) > 0 {
		s.env = setVars(s.env.Clone(), s.stepEnv)
	}
	vars, err := s.definition.Env.AsPairs(s.newScope())
	if len(vars) > 0 {
		s.stepEnv = slices.Concat(s.stepEnv, vars)
		s.env = setVars(s.env.Clone(), vars)
	}
	return err
}

func (s *step) startLog() {
	isEnabled := func(name string) bool { return strings.EqualFold(expr.ToString(s.env.Get(name)), "true") }
	// Masked before it is cut, because the first line may contain only part of a secret.
	name, _, _ := strings.Cut(strings.TrimSpace(s.job.masker.MaskString(evaluateStepName(s.definition, s.newScope()))), "\n")
	s.name = s.phase.getNamePrefix() + name
	s.startTime = time.Now()
	s.log = s.job.log.StartStep(joblog.StepOptions{Name: s.name, Depth: s.frame.depth,
		Commands:   isEnabled("ACTIONS_ALLOW_UNSECURE_COMMANDS"),
		StopTokens: isEnabled("ACTIONS_ALLOW_UNSECURE_STOPCOMMAND_TOKENS")})
	if s.frame.depth == 0 {
		s.setResult = s.job.history.reserveEntry()
	}
}

// evaluateStepName returns the step's `name`. As on GitHub, a name that is empty or fails to evaluate is replaced by the default.
func evaluateStepName(definition *workflow.Step, scope *expr.Scope) string {
	name, _ := definition.Name.AsString(scope)
	switch {
	case name != "":
		return name
	case definition.Uses != nil:
		return "Run " + definition.Uses.Text
	case definition.Run != nil:
		return "Run " + strings.TrimSpace(evaluateScriptTitle(definition.Run, scope))
	case definition.Cancel != nil:
		return "Cancel " + definition.Cancel.Text
	}
	return "Wait for background steps"
}

// evaluateScriptTitle interpolates script as GitHub does, unless that could reveal a value that is not yet masked.
func evaluateScriptTitle(script *workflow.Template, scope *expr.Scope) string {
	source := strings.TrimSpace(script.Text.String())
	firstLine, _, _ := strings.Cut(source, "\n")
	if !strings.Contains(firstLine, "${{") || script.Text.Mentions("secrets") || strings.Contains(source, "add-mask") {
		return source
	}
	interpolated, _ := script.AsString(scope) // the step reports the error if it runs
	return cmp.Or(interpolated, source)
}

// runWithTimeout runs a `run` or `uses` step whose condition is true.
func (s *step) runWithTimeout(ctx context.Context) stepResult {
	timeout, err := evaluateTimeout(s.definition.TimeoutMinutes, s.newScope())
	if err != nil { // as on GitHub (StepsRunner.cs), this does not fail the step
		s.log.Error("the step runs without its timeout-minutes: " + s.frame.file.WrapError(err).Error())
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, stream.NewFailure(stream.ReasonTimeout, "the step exceeded its timeout of %v", timeout))
		defer cancel()
	}
	if s.definition.Uses != nil {
		return s.finishWithError(runAction(ctx, s))
	}
	return s.finishWithError(runScript(ctx, s))
}

// withJobCancellation returns a context that is also cancelled with the job, unless s.ignoresCancel is set.
func (s *step) withJobCancellation(ctx context.Context) (_ context.Context, release func()) {
	if s.ignoresCancel {
		return ctx, func() {}
	}
	jobCtx := s.job.lifetime.jobCtx
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(jobCtx, func() { cancel(context.Cause(jobCtx)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// finishWithError ends the step with err, which is nil on success, and applies `continue-on-error`.
func (s *step) finishWithError(err error) stepResult {
	if s.isTokenWithheld {
		s.log.Print(tokenWithheldMessage)
	}
	stepOutcome := successOutcome
	if nested, ok := errors.AsType[nestedStepError](err); ok {
		stepOutcome = nested.outcome
		stepOutcome.stepName = cmp.Or(stepOutcome.stepName, s.name)
	} else if err != nil {
		stepOutcome = newErrorOutcome(s.name, s.frame.file.WrapError(err))
		if !errors.Is(err, errCancelledByStep) {
			s.log.Error(stepOutcome.message)
		}
	}

	result := stepResult{status: stepOutcome.status, conclusion: stepOutcome, outputs: s.outputs}
	logOutcome := joblog.Outcome(stepOutcome.status)
	if stepOutcome.allowsContinueOnError() {
		continuesOnError, err := s.definition.ContinueOnError.AsBool(s.newScope())
		if err != nil {
			s.log.Error("continue-on-error: " + err.Error())
		} else if continuesOnError {
			result.conclusion = successOutcome
			logOutcome = joblog.Tolerated
		}
	}
	s.reportResult(result, logOutcome, stepOutcome.exitCode)

	onFailure := s.job.options.OnFailure
	if result.conclusion.status == stream.Failure && s.debugCommand != nil && onFailure != nil && !s.job.lifetime.isCancelled() {
		onFailure(s.job.masker.MaskOutput(s.name), *s.debugCommand)
	}
	return result
}

// reportResult ends the step in the log and in the job's history.
func (s *step) reportResult(result stepResult, logOutcome joblog.Outcome, exitCode int) {
	s.log.ReportOutcome(logOutcome)
	if s.setResult != nil {
		s.setResult(stream.StepResult{
			ID: s.getKey(), Phase: string(s.phase), Name: s.name, Outcome: result.status, Conclusion: result.conclusion.status,
			ExitCode: exitCode, DurationMS: time.Since(s.startTime).Milliseconds(),
		})
	}
}
