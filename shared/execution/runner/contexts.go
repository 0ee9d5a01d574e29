package runner

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// The values of runner.os and runner.arch, by GOOS and GOARCH.
var (
	runnerOSNames   = map[string]string{"linux": "Linux", "darwin": "macOS", "windows": "Windows"}
	runnerArchNames = map[string]string{"amd64": "X64", "386": "X86", "arm64": "ARM64", "arm": "ARM"}
)

// GetHostOS returns this machine's operating system, as [stream.Runner] names it.
func GetHostOS() string { return strings.ToLower(runnerOSNames[runtime.GOOS]) }

// exprContexts are the expression contexts that are the same for all steps of a job. They are immutable.
type exprContexts struct {
	planScope   *expr.Scope // inputs, matrix, needs, strategy and vars
	github      *expr.Object
	runner      *expr.Object
	job         *expr.Object // without job.status
	credentials *credentials
	hashFiles   func(patterns []string) (string, error)
}

// newPlanScope returns the contexts that exist before the job starts.
func newPlanScope(task Task) (*expr.Scope, error) {
	scope, err := task.Node.NewScope(&task.Plan.Row)
	if err != nil {
		return nil, err
	}
	return task.Node.Workflow.WithEnvironment(scope, task.Plan.Deployment), nil
}

// newExprContexts returns the contexts as they are before the executor starts.
func newExprContexts(task Task, planScope *expr.Scope, dirs executor.Dirs, credentials *credentials, isDebug bool) *exprContexts {
	return &exprContexts{
		planScope: planScope,
		github: task.Node.Workflow.GetGitHubContext().Clone().
			SetString("job", task.Node.Definition.ID).
			SetString("workspace", dirs.Workspace).
			SetString("event_path", dirs.EventFile()).
			SetString("token", credentials.getImplicitToken()),
		runner:      newRunnerContext(dirs, isDebug),
		job:         newJobContext(task),
		credentials: credentials,
		hashFiles:   func([]string) (string, error) { return "", errors.New("hashFiles is available only in steps") },
	}
}

func newRunnerContext(dirs executor.Dirs, isDebug bool) *expr.Object {
	hostname, _ := os.Hostname()
	runner := expr.NewObject().
		SetString("os", runnerOSNames[runtime.GOOS]).
		SetString("arch", runnerArchNames[runtime.GOARCH]).
		SetString("name", cmp.Or(hostname, "gha")).
		SetString("environment", "self-hosted").
		SetString("tool_cache", dirs.ToolCache).
		SetString("temp", dirs.Temp).
		SetString("workspace", filepath.Dir(dirs.Workspace))
	if isDebug {
		runner.SetString("debug", "1")
	}
	return runner
}

// newJobContext describes the file that defines the job, whereas github.workflow_ref describes the top-level workflow.
func newJobContext(task Task) *expr.Object {
	instance := task.Node.Workflow
	repository, ref, sha := instance.Event.Repository, instance.Event.Ref, instance.Event.SHA
	file := instance.TopLevel.Path
	if lock := instance.Lock; lock != nil {
		file = lock.Path
		if lock.Repository != "" {
			repository, ref, sha = lock.Repository, lock.Ref, lock.Commit
		}
	}
	// There is no check run, but workflows use its ID to distinguish jobs.
	checkRunID := crc32.ChecksumIEEE([]byte(task.Plan.Key()))
	return expr.NewObject().
		Set("check_run_id", expr.Number(checkRunID)).
		SetString("workflow_ref", repository+"/"+file+"@"+ref).
		SetString("workflow_sha", sha).
		SetString("workflow_repository", repository).
		SetString("workflow_file_path", file)
}

// withExecutor returns a copy of c that has runner.tool_cache, job.container, job.services and hashFiles.
func (c exprContexts) withExecutor(killCtx context.Context, target executor.Executor, containers *executor.ContainerSet) *exprContexts {
	c.runner = c.runner.Clone().SetString("tool_cache", target.Properties().ToolCache)
	c.hashFiles = func(patterns []string) (string, error) { return target.HashFiles(killCtx, patterns) }
	network := containers.Network()
	if network == "" {
		return &c
	}
	container := expr.NewObject().SetString("network", network)
	if id := containers.JobContainerID(); id != "" {
		container.SetString("id", id)
	}
	c.job = c.job.Clone().Set("container", container)

	services := expr.NewObject()
	for _, service := range containers.Services() {
		ports := expr.NewObject()
		for _, port := range service.Ports {
			ports.SetString(strconv.Itoa(port.ContainerPort), strconv.Itoa(port.LocalPort))
		}
		services.Set(service.Name, expr.NewObject().SetString("id", service.ContainerID).SetString("network", network).Set("ports", ports))
	}
	if services.Len() > 0 {
		c.job.Set("services", services)
	}
	return &c
}

// scopeParams are the parts of a scope that differ between steps.
type scopeParams struct {
	frame          *frame
	phase          phase
	github, env    *expr.Object
	isJobCancelled bool
	// isActionMetadata is true for expressions in an action.yml, and false for those in a workflow.
	isActionMetadata bool
	// isTokenWithheld, if non-nil, is set to true when an expression reads a github.token that is withheld from it.
	isTokenWithheld *bool
}

// newJobScope returns the scope of the job's own fields, such as `env` and `outputs`.
func (c *exprContexts) newJobScope(top *frame, isJobCancelled bool) *expr.Scope {
	return c.newScope(scopeParams{frame: top, github: c.github, env: top.state.env, isJobCancelled: isJobCancelled})
}

func (c *exprContexts) newScope(params scopeParams) *expr.Scope {
	scope := &expr.Scope{
		Resolved: c.planScope.Resolved,
		Context:  func(name string) expr.Value { return c.getContext(name, &params) },
		Call:     func(name string, args []expr.Value) (expr.Value, error) { return c.callFunction(name, args, &params) },
	}
	if c.credentials.isTokenUnscoped {
		c.credentials.restrictScope(scope, params)
	}
	return scope
}

func (c *exprContexts) getContext(name string, params *scopeParams) expr.Value {
	switch name {
	case "github":
		return params.github
	case "env":
		return params.env
	case "steps":
		return params.frame.stepsContext
	case "runner":
		return c.runner
	case "job":
		return c.job.Clone().SetString("status", string(params.getJobStatus()))
	case "jobs":
		return nil
	case "secrets":
		if params.isActionMetadata {
			return nil
		}
		return c.credentials.lease.replaceInObject(c.credentials.secrets)
	case "inputs":
		if params.frame.isComposite() {
			return c.credentials.lease.replaceInObject(params.frame.inputs)
		}
	}
	return c.planScope.Context(name)
}

func (c *exprContexts) callFunction(name string, args []expr.Value, params *scopeParams) (expr.Value, error) {
	switch name {
	case "hashfiles":
		patterns := make([]string, len(args))
		for i, arg := range args {
			patterns[i] = expr.ToString(arg)
		}
		digest, err := c.hashFiles(patterns)
		return expr.String(digest), err
	case "always":
		return expr.Bool(true), nil
	case "cancelled":
		return expr.Bool(params.isJobCancelled), nil
	}
	// The names of success() and failure() are statuses. In a composite action they test that action's status.
	if params.frame.isComposite() && params.phase == mainPhase {
		return expr.Bool(params.frame.getStatus(params.isJobCancelled) == stream.Status(name)), nil
	}
	return expr.Bool(params.getJobStatus() == stream.Status(name)), nil
}

func (p *scopeParams) getJobStatus() stream.Status {
	if p.isJobCancelled {
		return stream.Cancelled
	}
	return p.frame.state.outcome.status
}
