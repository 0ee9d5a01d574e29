// Package local runs an admitted stream on this machine.
//
// [Run] connects the scheduler, the runner and the console. Flags, environment
// variables, signals and the terminal reach it only through [Options].
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/backend/local/console"
	"github.com/gha-project/gha/shared/backend/local/grouplock"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/execution/scheduler"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// minDefaultParallelJobs is the default of [Options.MaxParallelJobs] on a machine with few cores.
const minDefaultParallelJobs = 8

// A session is one run of an admitted stream.
type session struct {
	options   Options
	stream    *stream.Stream
	selection *jobstate.Selection
	state     *jobstate.State
	runIDs    map[string]string // by workflow name
	console   *console.Console
	output    *resultOutput
	results   []*stream.Result
}

// Run runs the selected jobs of s and returns when each has a result. Cancelling ctx cancels the run.
//
// The error is nil only if the run passed. It is [ErrRunFailed] if the log already shows the
// cause, an *[AdmissionError] if s may not run, and an *[OptionError] for invalid options.
func Run(ctx context.Context, s *stream.Stream, options Options) (Summary, error) {
	options.KillCtx = cmp.Or(options.KillCtx, context.Background())
	workflows, policyOptions, err := checkAdmission(s, options)
	if err != nil {
		return Summary{}, err
	}
	selection, err := jobstate.Select(workflows, options.Filter)
	if _, ok := errors.AsType[*jobstate.FilterError](err); ok && !s.Diagnostics.HasErrors() {
		return Summary{}, &OptionError{err}
	} else if err != nil {
		return Summary{}, err
	}
	options.Runner.Snapshots, err = openSnapshots(ctx, options.Snapshots, s, selection.Workflows)
	if err != nil {
		return Summary{}, err
	}
	if err := checkSecretFiles(ctx, options.Runner.Snapshots, options.SecretFiles); err != nil {
		return Summary{}, err
	}
	output, err := openResultOutput(s, selection, options)
	if err != nil {
		return Summary{}, &OptionError{err}
	}

	r := &session{
		options: options, stream: s, selection: selection, output: output,
		state:   jobstate.New(s, options.Runner.Config.Runners, policyOptions),
		runIDs:  assignRunIDs(selection.Workflows, selection.RestoredResults(), time.Now()),
		console: console.New(options.Log, options.Console),
	}
	r.runJobs(ctx, r.newRunner(ctx, policyOptions.Policy))
	r.logArtifactDirs()
	summary := Summary{Results: r.results, Interrupted: ctx.Err() != nil}
	if err := output.close(r.results); err != nil {
		return summary, fmt.Errorf("writing the results: %w", err)
	}
	return summary, r.checkSummary(summary)
}

// checkAdmission returns the workflows that may run, and logs the errors that this machine's policy adds.
func checkAdmission(s *stream.Stream, options Options) ([]*plan.WorkflowInstance, policy.Options, error) {
	admittedCount := len(s.Diagnostics)
	workflows, policyOptions, err := policy.CheckAdmission(s, options.Runner.Config)
	logged := map[string]bool{}
	for _, diagnostic := range s.Diagnostics[admittedCount:] {
		if text := diagnostic.Render(options.Console.Color); !logged[text] {
			logged[text] = true
			_, _ = io.WriteString(options.Log, text)
		}
	}
	if err != nil {
		return nil, policyOptions, &AdmissionError{err}
	}
	if options.Isolate {
		policyOptions.Policy.Isolate = config.IsolateAlways
	}
	return workflows, policyOptions, nil
}

func (r *session) newRunner(ctx context.Context, rules config.Policy) *runner.Runner {
	options := r.options.Runner
	options.Policy, options.WorkingTree = rules, r.stream.ResolveRoot
	if r.options.ShellOnFailure {
		options.OnFailure = r.newShellOpener(ctx)
	}
	credentials := &credentials{secrets: r.options.Secrets, tokenCommand: options.Config.Token.Command}
	return runner.New(runner.Dependencies{
		Secrets: credentials, Tokens: credentials,
		Approver: newApprover(r.options.ApprovedEnvironments, r.options.Terminal, r.console),
		Storage:  &storage{config: options.Config.Storage, restoredResults: r.selection.RestoredResults()},
	}, options)
}

func (r *session) runJobs(ctx context.Context, jobRunner *runner.Runner) {
	defer r.console.Close()
	defer context.AfterFunc(ctx, func() {
		r.logf("cancelling: always() and post steps still run; interrupt again to stop them")
	})()
	for _, workflow := range r.selection.Workflows {
		if name := workflow.EvaluateRunName(); name != "" {
			r.logf("%s", name)
		}
	}
	type topLevelJob struct{ workflow, id string }
	ranks := map[topLevelJob]int{} // lists the rows of a deferred job at the position of the job
	for i, job := range r.stream.Jobs {
		ranks[topLevelJob{job.Workflow, job.Job}] = i
	}
	scheduler.Run(ctx, r.state, r.selection, scheduler.Options{
		MaxParallelJobs: cmp.Or(r.options.MaxParallelJobs, int(r.options.Runner.Config.Run.Parallel), max(runtime.NumCPU(), minDefaultParallelJobs)),
		Host:            scheduler.Platform{OS: runner.GetHostOS(), Arch: runtime.GOARCH},
		KillCtx:         r.options.KillCtx,
		GroupLocker: grouplock.New(grouplock.Options{
			Dir: r.options.LockDir, Owner: fmt.Sprintf("process %d in %s", os.Getpid(), r.stream.Begin.Dir),
			IdentifyRepository: r.identifyRepository, Logf: r.logf,
		}),
		OnQueued: func(p *stream.Plan) {
			r.console.AddPendingJob(p.Key(), r.formatLabel(p.JobRef, p.Name), ranks[topLevelJob{p.Workflow, p.Job}])
		},
		OnResult: r.recordResult,
		Execute: func(ctx context.Context, n *plan.Node, p *stream.Plan) *stream.Result {
			log := r.console.StartJob(p.Key(), r.formatLabel(p.JobRef, p.Name))
			run := func() *stream.Result {
				return jobRunner.Run(ctx, runner.Task{Node: n, Plan: p, Log: log, Kill: r.options.KillCtx})
			}
			if r.options.WrapJob == nil {
				return run()
			}
			return r.options.WrapJob(run)
		},
	})
}

// identifyRepository gives all the clones of a repository the same concurrency groups, as on GitHub.
// A checkout with no remote is named after its directory, so only its full path identifies it.
func (r *session) identifyRepository(event *stream.Event) string {
	if !strings.HasPrefix(event.Repository, "local/") {
		return strings.ToLower(event.ServerURL + "/" + event.Repository)
	}
	dir := r.stream.ResolveRoot(event.Root)
	resolved, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(resolved, dir)
}

// formatLabel prefixes a job's name with its workflow, if more than one runs.
func (r *session) formatLabel(ref stream.JobRef, name string) string {
	if len(r.selection.Workflows) > 1 {
		file := ref.WorkflowPath()
		return strings.TrimSuffix(path.Base(file), path.Ext(file)) + strings.TrimPrefix(ref.Workflow, file) + " / " + name
	}
	return name
}

func (r *session) logf(format string, args ...any) {
	fmt.Fprintf(r.console, "%s: %s\n", r.options.ProgramName, diag.ToPrintable(fmt.Sprintf(format, args...)))
}

func (r *session) recordResult(result *stream.Result) {
	result.RunID = r.runIDs[result.Workflow]
	r.results = append(r.results, result)
	r.output.writeResult(result)
	labelled := *result
	labelled.Name = r.formatLabel(result.JobRef, result.Name)
	r.console.FinishJob(&labelled)
	if result.Workspace != "" {
		r.logf("%s: the workspace is kept in %s", labelled.Name, result.Workspace)
	}
}
