package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/execution/executor/shim"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/stream"
)

// A containerExecutor runs processes in a container, through gha-shim.
type containerExecutor struct {
	client      *shim.Client
	containerID string
	dirs        Dirs
	isIsolated  bool
	baseEnv     []envvar.Var
	toolCache   string
	node        *mountedNode
}

// startJobContainer starts the job's `container` or, if it has none, the operator's runner image.
func startJobContainer(ctx context.Context, spec Spec, containers *ContainerSet, log *joblog.Step) (Executor, error) {
	containerSpec, image, err := pullJobImage(ctx, spec, containers, log)
	if err != nil {
		return nil, err
	}
	node := findNodeToMount(ctx, spec)
	toolCache, toolCacheMounts := getToolCacheMounts(spec, image)
	containerSpec.Mounts = slices.Concat(containerSpec.Mounts, node.mounts, toolCacheMounts)
	// Only steps get the container's `env`, so that the engine never stores a secret in it.
	workflowEnv := containerSpec.Env
	containerSpec.Env = nil

	executor, err := containers.startShimContainer(ctx, log, shimContainerSpec{
		container: containerSpec, image: image, hostPorts: spec.HostPorts, hasGitHubPaths: spec.Container != nil,
	})
	if err != nil {
		return nil, err
	}
	executor.toolCache = toolCache
	executor.node = node
	for _, name := range slices.Sorted(maps.Keys(workflowEnv)) {
		if name != "HOME" { // GitHub's runner overrides it too
			executor.baseEnv = append(executor.baseEnv, envvar.Var{Name: name, Value: workflowEnv[name]})
		}
	}
	if spec.Container != nil {
		containers.jobContainerID = executor.containerID
	}
	log.Print(fmt.Sprintf("Steps run in %s (%.12s)", containerSpec.Image, image.ID))
	return executor, nil
}

func pullJobImage(ctx context.Context, spec Spec, containers *ContainerSet, log *joblog.Step) (containerspec.Spec, *container.Image, error) {
	if spec.Container != nil {
		for _, warning := range spec.Container.Warnings {
			log.Warning("container options: " + warning)
		}
		image, err := containers.pullWorkflowImage(ctx, log, spec.Container)
		return *spec.Container, image, err
	}
	name := spec.Config.Isolation.SelectImage(spec.RunnerLabels)
	image, err := containers.pullImage(ctx, log, container.Pull{Image: name, Trusted: true})
	if err != nil {
		err = stream.NewFailure(stream.ReasonRefused, "this job must be isolated, and cannot be: %w: build scripts/runner-image, or set isolation.image", err)
	}
	return containerspec.Spec{Image: name}, image, err
}

// A shimContainerSpec describes a container that runs steps.
type shimContainerSpec struct {
	container containerspec.Spec
	image     *container.Image
	hostPorts []int
	// hasGitHubPaths also mounts the job's directories where GitHub's runner does, and sets HOME accordingly.
	hasGitHubPaths bool
}

const shimSocketPath = "/__gha/socket"

// startShimContainer starts a container that has the job's directories and gha-shim as its first process.
func (s *ContainerSet) startShimContainer(ctx context.Context, log *joblog.Step, spec shimContainerSpec) (*containerExecutor, error) {
	mounts, err := s.prepareJobMounts(spec.hasGitHubPaths)
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(s.spec.Dirs.Root, fmt.Sprint("shim-", s.socketCount.Add(1)))
	listener, err := shim.Listen(socket)
	if err != nil {
		return nil, err
	}
	containerSpec := spec.container
	containerSpec.Mounts = overrideMounts(append(mounts, newReadOnlyMount(socket, shimSocketPath)), containerSpec.Mounts)
	containerSpec.Entrypoint = []string{containerspec.ShimPath, "serve"}
	containerSpec.Command = []string{shimSocketPath}
	containerSpec.WorkDir = cmp.Or(containerSpec.WorkDir, "/")
	started, err := s.startContainer(ctx, log, container.Start{Spec: &containerSpec, Steps: true}, spec.image)
	if err != nil {
		listener.Close()
		return nil, err
	}
	client, err := s.waitForShim(ctx, listener, started.ID)
	if err != nil {
		return nil, errors.Join(err, s.engine.RemoveContainer(started.ID))
	}
	for _, port := range spec.hostPorts {
		if err := client.ForwardToHost(port); err != nil {
			return nil, errors.Join(err, client.Close(), s.engine.RemoveContainer(started.ID))
		}
	}
	return &containerExecutor{
		client: client, containerID: started.ID, dirs: s.spec.Dirs, isIsolated: s.spec.Isolated,
		baseEnv:   buildContainerEnv(s.spec, started.Env, spec.hasGitHubPaths),
		toolCache: s.spec.Dirs.ToolCache, node: &mountedNode{},
	}, nil
}

// exitCheckDelay is how long gha-shim may take to connect before the engine is asked whether the container has exited.
const exitCheckDelay = 250 * time.Millisecond

// waitForShim accepts the shim's connection, or fails with the container's output if the container exits first.
func (s *ContainerSet) waitForShim(ctx context.Context, listener *shim.Listener, containerID string) (*shim.Client, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(exitCheckDelay, func() {
		var output strings.Builder
		err := cmp.Or(s.engine.WaitForExit(ctx, containerID), s.engine.CopyLogs(ctx, containerID, &output))
		cancel(cmp.Or(err, fmt.Errorf("gha-shim exited during the container's start-up: %s", strings.TrimSpace(output.String()))))
	})
	defer timer.Stop()
	return listener.Accept(ctx)
}

// buildContainerEnv returns imageEnv plus the host's proxy settings and HOME.
func buildContainerEnv(spec Spec, imageEnv []string, hasGitHubPaths bool) []envvar.Var {
	proxies := slices.DeleteFunc(envvar.ParseEnviron(spec.Environ), func(v envvar.Var) bool {
		return !slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"}, strings.ToUpper(v.Name))
	})
	maskProxyPasswords(proxies, spec.MaskSecret)
	home := process.Getenv(imageEnv, "HOME")
	switch {
	case hasGitHubPaths:
		home = githubHome
	case home == "/root" || strings.HasPrefix(home, "/home/"): // a runner image may have tools there
	default:
		home = spec.Dirs.Home
	}
	return slices.Concat(envvar.ParseEnviron(imageEnv), proxies, []envvar.Var{{Name: "HOME", Value: home}}, ciEnv)
}

func (e *containerExecutor) Run(ctx context.Context, command process.Command) (int, error) {
	return e.client.Run(ctx, command)
}

func (e *containerExecutor) LookPath(name, pathList string) (string, error) {
	return e.client.LookPath(name, pathList)
}

func (e *containerExecutor) BaseEnv() []envvar.Var { return e.baseEnv }

func (e *containerExecutor) FindNode(ctx context.Context, _, pathList string) (string, error) {
	return e.node.selectNode(ctx, e, pathList)
}

func (e *containerExecutor) HashFiles(ctx context.Context, patterns []string) (string, error) {
	return e.client.HashFiles(ctx, e.dirs.Workspace, patterns)
}

func (e *containerExecutor) HostPath(jobPath string) string { return e.dirs.toHostPath(jobPath) }

func (e *containerExecutor) OpenFile(hostPath string) (*os.File, error) {
	if e.isIsolated {
		return e.dirs.openConfined(hostPath)
	}
	return os.OpenFile(hostPath, openFlags, 0)
}

// Properties denies a debug shell, because a shell on the host must not get a container's environment.
func (e *containerExecutor) Properties() Properties {
	properties := Properties{ToolCache: e.toolCache, Checkout: e.dirs.defaultCheckoutDirs()}
	if e.isIsolated {
		properties.Checkout = e.dirs.isolatedCheckoutDirs()
	}
	return properties
}

func (e *containerExecutor) Kill() { e.client.Kill() }

// Close stops the shim. [ContainerSet.Close] removes the container.
func (e *containerExecutor) Close() error { return e.client.Close() }

func (e *containerExecutor) forwardPort(protocol string, port int, address string) (int, error) {
	return e.client.ForwardToAddress(protocol, port, address)
}
