// Package runner runs the steps of one plan, with the behaviour of GitHub's runner.
//
// Start at [Runner.Run]. setup.go builds a job, job.go runs its pre, main and post
// phases, and step.go runs one step; each kind of step has its own file.
//
// There are two seams, and nothing here knows which implementation it has. An
// [executor.Executor] is where processes run. [Dependencies] are where credentials,
// approvals and storage come from. The scheduler decides whether and when a job runs.
package runner

import (
	"context"
	"time"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/checkout"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options are the settings and tools of a [Runner].
type Options struct {
	Config  *config.Config
	Policy  config.Policy
	Sources *source.Store
	NodeJS  executor.NodeFinder

	// Environ is gha's own environment, of which steps inherit an allow-list.
	Environ []string
	// Tools are located before any step runs, so that no job can replace them.
	Tools checkout.Tools
	// FindTool, if non-nil, locates gha-container and gha-shim.
	FindTool func(name string) (string, error)
	// GitHelper is the Git credential helper for checkouts that have no token.
	GitHelper []string
	// WorkingTree returns the local directory of a repository root, or "" if there is none.
	WorkingTree func(root string) string
	// Snapshots has, by root, the content of those directories that jobs check out.
	Snapshots map[string]*snapshot.Snapshot
	Mirror    string
	Offline   bool

	Debug bool
	Keep  bool // do not remove each job's directory
	// OnFailure, if non-nil, is called with the name and command of a failed step before the job continues.
	OnFailure func(stepName string, command process.Command)
}

// A Runner runs jobs. It is safe for concurrent use.
type Runner struct {
	deps        Dependencies
	options     Options
	newExecutor func(context.Context, executor.Spec, *executor.ContainerSet, *joblog.Step) (executor.Executor, error)
}

// New returns a runner.
func New(deps Dependencies, options Options) *Runner {
	return &Runner{deps: deps, options: options, newExecutor: executor.New}
}

// A Task is one plan to run.
type Task struct {
	Node *plan.Node // the results of its `needs` are recorded
	Plan *stream.Plan
	Log  joblog.Sink
	// Kill, when cancelled, terminates the job's processes, and no further step starts.
	Kill context.Context
	// OnCheckpoint, if non-nil, is called after the main phase of each of the job's steps.
	OnCheckpoint func(Checkpoint)
}

// Run runs task. Cancelling ctx cancels the job as on GitHub: steps whose `if` is still
// true keep running. If the cause is a *[stream.JobError], it gives the result's reason.
func (r *Runner) Run(ctx context.Context, task Task) *stream.Result {
	startTime := time.Now()
	task.Plan = policy.RestrictPlan(r.options.Policy, task.Node.Workflow.Event, task.Plan)
	result := stream.NewResult(task.Plan, stream.Success, stream.ReasonCompleted, "")
	masker := &mask.Masker{}

	jobOutcome := r.runJob(ctx, task, masker, result)
	if jobOutcome.status != stream.Success {
		result.Result = jobOutcome.status
		result.Reason = jobOutcome.reason
		result.Message = masker.MaskOutput(jobOutcome.message)
		result.Step = masker.MaskOutput(jobOutcome.stepName)
		result.ExitCode = jobOutcome.exitCode
	}
	if jobOutcome.allowsContinueOnError() || jobOutcome.reason == stream.ReasonTimeout {
		result.Tolerated = evaluateJobContinueOnError(task)
	}
	for i, step := range result.Steps {
		// Masked again for secrets that later steps registered, and before a truncation could split one.
		result.Steps[i].Name = truncateStepName(masker.MaskOutput(step.Name))
	}
	result.Started = startTime.UTC()
	result.DurationMS = time.Since(startTime).Milliseconds()
	return result
}

// runJob sets up, runs and cleans up a job. It stores what the job produced in result.
func (r *Runner) runJob(ctx context.Context, task Task, masker *mask.Masker, result *stream.Result) outcome {
	setup := newJobSetup(r, task, masker)
	var j *job
	jobOutcome := runInternalStep(setup.log, "Set up job", func(log *joblog.Step) (err error) {
		j, err = setup.createJob(ctx, log)
		return task.Node.Workflow.File.WrapError(err)
	})
	if j != nil {
		jobOutcome = j.runPhases(result)
	}
	if err := setup.cleanups.runAll(); err != nil {
		jobOutcome = jobOutcome.merge(runInternalStep(setup.log, "Complete job", func(*joblog.Step) error {
			return stream.NewFailure(stream.ReasonOutage, "%w", err)
		}))
	}
	result.Artifacts = setup.artifacts
	if r.options.Keep {
		result.Workspace = setup.dirs.Workspace
	}
	return jobOutcome
}

// evaluateJobContinueOnError returns the job's `continue-on-error`, or false if it cannot be evaluated.
func evaluateJobContinueOnError(task Task) bool {
	scope, err := newPlanScope(task)
	if err != nil {
		return false
	}
	isTrue, _ := task.Node.Definition.ContinueOnError.AsBool(scope)
	return isTrue
}
