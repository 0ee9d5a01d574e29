package runner

import (
	"cmp"
	"context"
	"os"

	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/envfile"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A jobSetup holds what exists before "Set up job" starts and after the cleanup, even if the set-up fails.
type jobSetup struct {
	runner   *Runner
	task     Task
	masker   secretMasker
	log      *joblog.Log
	cleanups *cleanupStack
	dirs     executor.Dirs
	dirsErr  error // reported in "Set up job", because the log needs dirs first

	executor  executor.Executor // nil until it has started; the log resolves paths through it
	artifacts []stream.Artifact // set when the results service closes
}

func newJobSetup(r *Runner, task Task, masker *mask.Masker) *jobSetup {
	s := &jobSetup{runner: r, task: task, masker: secretMasker{masker, r.deps.Redactor}, cleanups: &cleanupStack{}}
	s.dirs, s.dirsErr = createJobDirs(task, &r.options, s.cleanups)
	// The log calls these only for a process's output, so never before the executor has started.
	s.log = joblog.New(joblog.Options{
		Masker: masker, Sink: task.Log, Debug: r.options.Debug, Workspace: s.dirs.Workspace,
		HostPath: func(path string) string { return s.executor.HostPath(path) },
		Open:     func(path string) (*os.File, error) { return s.executor.OpenFile(path) },
	})
	s.cleanups.pushFunc(s.log.Close)
	return s
}

// createJob does the work of the "Set up job" step. It pushes the release of each resource onto s.cleanups.
func (s *jobSetup) createJob(ctx context.Context, log *joblog.Step) (*job, error) {
	task, deps, options := s.task, s.runner.deps, &s.runner.options
	if s.dirsErr != nil {
		return nil, stream.NewFailure(stream.ReasonOutage, "%w", s.dirsErr)
	}
	// The wait for approval does not count towards timeout-minutes.
	if err := waitForEnvironment(ctx, task, deps.Approver, log); err != nil {
		return nil, err
	}
	planScope, err := newPlanScope(task)
	if err != nil {
		return nil, err
	}
	lifetime, err := startTimeouts(ctx, task, planScope, s.cleanups)
	if err != nil {
		return nil, err
	}
	if err := writeEventFile(task.Node.Workflow, s.dirs); err != nil {
		return nil, stream.NewFailure(stream.ReasonOutage, "%w", err)
	}
	stepFiles := envfile.NewPool(s.dirs.Steps)
	s.cleanups.push(stepFiles.Close)

	actions, err := newActionResolver(lifetime.jobCtx, task, options, s.dirs)
	if err != nil {
		return nil, err
	}
	lease := newTokenLease(deps.Tokens, s.masker, s.log, lifetime)
	lease.refusesUnscoped = task.Node.Workflow.Event.RunsForkWorkflow() && !options.Policy.ForkCredentials
	s.cleanups.pushFunc(lease.revokeTokens)
	credentials, err := fetchCredentials(lifetime.jobCtx, task, options.Config, deps.Secrets, lease, log)
	if err != nil {
		return nil, err
	}
	checkouts := &checkoutRunner{event: task.Node.Workflow.Event, options: options, masker: s.masker.local}
	if err := checkouts.fetchRootRepository(lifetime.jobCtx, actions, s.dirs, credentials, log); err != nil {
		return nil, err
	}

	contexts := newExprContexts(task, planScope, s.dirs, credentials, options.Debug)
	top := newTopFrame(task.Node)
	newScope := func() *expr.Scope { return contexts.newJobScope(top, lifetime.isCancelled()) }
	for _, env := range []*workflow.Template{task.Node.Workflow.Workflow.Env, task.Node.Definition.Env} {
		vars, err := env.AsPairs(newScope())
		if err != nil {
			return nil, err
		}
		top.state.applyChanges(stateChanges{env: vars})
	}
	defaults, err := evaluateRunDefaults(task.Node, newScope())
	if err != nil {
		return nil, err
	}
	spec, err := s.createExecutorSpec(newScope(), actions)
	if err != nil {
		return nil, err
	}
	hasContainer := spec.Container != nil
	endpoints, err := s.startEndpoints(lifetime.jobCtx, hasContainer, log)
	if err != nil {
		return nil, err
	}
	spec.HostPorts = endpoints.listPorts(service.RunnerJavaScriptActions)
	containers, err := s.startExecutor(lifetime, spec, log)
	if err != nil {
		return nil, err
	}

	return &job{
		task: task, options: options, lifetime: lifetime, dirs: s.dirs,
		log: s.log, masker: s.masker.local, cleanups: s.cleanups,
		contexts: contexts.withExecutor(lifetime.killCtx, s.executor, containers), credentials: credentials,
		actions: actions, checkouts: checkouts, endpoints: endpoints,
		executor: s.executor, containers: containers,
		scripts:   scriptSettings{defaults: defaults, hasContainer: hasContainer},
		stepFiles: stepFiles, top: top, history: &stepHistory{},
	}, nil
}

// waitForEnvironment enforces the protection rules of the job's deployment environment, if it has one.
func waitForEnvironment(ctx context.Context, task Task, approver Approver, log *joblog.Step) error {
	environment, event := task.Plan.Deployment, task.Node.Workflow.Event
	if environment == nil {
		return nil
	}
	if err := policy.CheckRef(environment, event); err != nil {
		return stream.AsJobError(err, stream.ReasonRefused)
	}
	if err := approver.WaitForApproval(ctx, environment, event, log.Print); err != nil {
		return stream.AsJobError(err, stream.ReasonRefused)
	}
	return nil
}

func (s *jobSetup) createExecutorSpec(scope *expr.Scope, actions *actionResolver) (executor.Spec, error) {
	options := &s.runner.options
	isIsolated := policy.RequiresIsolation(options.Policy, s.task.Node.Workflow.Event)
	evaluator := containerEvaluator{node: s.task.Node, policy: options.Policy, isIsolated: isIsolated, masker: s.masker.local}
	services, err := evaluator.evaluateServices(scope)
	if err != nil {
		return executor.Spec{}, err
	}
	jobContainer, err := evaluator.evaluateJobContainer(scope)
	return executor.Spec{
		Dirs: s.dirs, Config: options.Config, Environ: options.Environ,
		Container: jobContainer, Services: services, Isolated: isIsolated, RunnerLabels: s.task.Plan.Runner.Labels,
		Node: options.NodeJS, NeedsNode: actions.mayRunJavaScript(), FindTool: options.FindTool,
		MaskSecret: s.masker.local.Add, Keep: options.Keep, Offline: options.Offline,
	}, err
}

// startExecutor sets s.executor, and returns the job's containers.
func (s *jobSetup) startExecutor(lifetime *jobLifetime, spec executor.Spec, log *joblog.Step) (*executor.ContainerSet, error) {
	containers := executor.NewContainerSet(lifetime.killCtx, spec)
	s.cleanups.push(containers.Close)
	started, err := s.runner.newExecutor(lifetime.jobCtx, spec, containers, log)
	if err != nil {
		return nil, stream.AsJobError(cmp.Or(context.Cause(lifetime.jobCtx), err), stream.ReasonStepFailed)
	}
	s.executor = started
	if s.runner.options.Debug && len(spec.Services) > 0 {
		s.cleanups.pushFunc(func() {
			runInternalStep(s.log, "Stop containers", func(log *joblog.Step) error {
				containers.LogServices(log)
				return nil
			})
		})
	}
	s.cleanups.push(started.Close)
	stopKill := context.AfterFunc(lifetime.killCtx, started.Kill)
	s.cleanups.pushFunc(func() { stopKill() })
	if s.runner.options.OnFailure != nil && !started.Properties().SupportsDebugShell {
		log.Warning("--shell-on-failure opens no shell for steps that run in a container")
	}
	return containers, nil
}
