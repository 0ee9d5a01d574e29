// Package executor runs the processes of a job: on the host, or in a container.
//
// [New] chooses the [Executor] for a [Spec], once for each job. It is the only
// code that branches on the kind of executor; the differences that a caller
// needs are data in [Properties]. Service containers and Docker actions belong
// to a [ContainerSet], which pairs with any executor.
//
// To add an executor, implement the interface, select it in startExecutor, and
// run the contract tests of package executortest against it.
package executor

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/config"
)

// An Executor runs the processes of one job. The directories in [Dirs] have
// the same paths for those processes as on the host. It is safe for concurrent use.
type Executor interface {
	// Run runs command and returns its exit code, with the semantics of [process.Group.Run].
	Run(ctx context.Context, command process.Command) (exitCode int, err error)
	// LookPath finds the program name in pathList, or returns a *[process.NotFoundError].
	LookPath(name, pathList string) (string, error)
	// BaseEnv returns the variables that the workflow's `env` overrides. Callers must not modify the list.
	BaseEnv() []envvar.Var
	// FindNode returns the Node.js program for an action whose `runs.using` is runtime.
	// pathList is the step's PATH.
	FindNode(ctx context.Context, runtime, pathList string) (string, error)
	// HashFiles computes hashFiles(patterns) in the workspace, as the job's processes see it.
	HashFiles(ctx context.Context, patterns []string) (string, error)
	// HostPath translates a path that one of the job's processes printed to the host's path.
	HostPath(jobPath string) string
	// OpenFile opens hostPath for reading on behalf of the job, without blocking.
	// It fails for a file that the job may not read.
	OpenFile(hostPath string) (*os.File, error)
	// Properties returns the same value on every call.
	Properties() Properties
	// Kill terminates every process immediately. Run then fails with [process.ErrKilled].
	Kill()
	// Close terminates background processes and waits until their output has been delivered.
	Close() error
}

// Properties describe what differs between executors.
type Properties struct {
	// ToolCache is the value of runner.tool_cache.
	ToolCache string
	// SupportsDebugShell reports whether a shell on the host may reuse a step's directory and environment.
	SupportsDebugShell bool
	// Checkout has the directories in which Git, which always runs on the host, may work for the job.
	Checkout CheckoutDirs
}

// CheckoutDirs are the directories of a checkout request.
type CheckoutDirs struct {
	// Staging, if not empty, is where Git builds a repository before it is moved into the workspace.
	Staging string
	// Temp holds persisted credentials. The job can read it.
	Temp string
	// Home, if not empty, holds the job's global Git configuration.
	Home string
}

// A NodeFinder locates Node.js on the host.
type NodeFinder interface {
	// Find returns the program for an action whose `runs.using` is runtime.
	Find(ctx context.Context, runtime string) (string, error)
	// Download returns the official build, which needs only the C and C++ runtime libraries.
	Download(ctx context.Context) (string, error)
}

// A Spec describes where one job runs.
type Spec struct {
	Dirs   Dirs
	Config *config.Config
	// Environ is gha's own environment, of which steps inherit an allow-list.
	Environ []string

	// Container is the job's `container`, or nil.
	Container *containerspec.Spec
	Services  []ServiceSpec
	// Isolated requires that the job reach nothing of the host beyond Dirs and HostPorts.
	Isolated bool
	// RunnerLabels select the image of an isolated job that has no Container.
	RunnerLabels []string
	// HostPorts are the ports of the host's loopback interface that steps must reach on their own.
	HostPorts []int

	Node NodeFinder
	// NeedsNode is true if the job may run a JavaScript action.
	NeedsNode bool
	// FindTool, if non-nil, locates gha-container and gha-shim.
	FindTool func(name string) (string, error)
	// MaskSecret registers a credential that is found in Environ.
	MaskSecret func(value string)

	Keep    bool // the job's directories are not removed
	Offline bool
}

// New starts the executor of spec and, concurrently, the service containers. It
// returns when all are ready. The caller closes the executor first, then containers.
func New(ctx context.Context, spec Spec, containers *ContainerSet, log *joblog.Step) (Executor, error) {
	if spec.Container != nil || spec.Isolated || len(spec.Services) > 0 {
		// Opened here, so that a failure is not attributed to one service.
		if _, err := containers.openEngine(); err != nil {
			return nil, err
		}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, service := range containers.services {
		group.Go(func() error { return containers.startService(groupCtx, log, service) })
	}
	var executor Executor
	group.Go(func() (err error) {
		executor, err = startExecutor(groupCtx, spec, containers, log)
		return err
	})
	err := group.Wait()
	containers.logFailedServices(log)
	if err == nil && spec.Isolated {
		err = containers.forwardServicePorts(executor.(portForwarder))
	}
	if err != nil && executor != nil {
		return nil, errors.Join(err, executor.Close())
	}
	return executor, err
}

func startExecutor(ctx context.Context, spec Spec, containers *ContainerSet, log *joblog.Step) (Executor, error) {
	if spec.Container != nil || spec.Isolated {
		return startJobContainer(ctx, spec, containers, log)
	}
	return newHostExecutor(spec, containers)
}

// A portForwarder is an executor that has its own loopback interface, as that of every isolated job does.
type portForwarder interface {
	// forwardPort connects port of that interface to address. It returns the port, which it chooses if port is 0.
	forwardPort(protocol string, port int, address string) (int, error)
}

// ciEnv is in the base environment of every executor.
var ciEnv = []envvar.Var{{Name: "CI", Value: "true"}, {Name: "GITHUB_ACTIONS", Value: "true"}}
