package executor

import (
	"context"
	"errors"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/execution/joblog"
)

// PullActionImage pulls the image of a Docker action, once for each job, with no credentials.
func (s *ContainerSet) PullActionImage(ctx context.Context, log *joblog.Step, name string) (*container.Image, error) {
	if _, err := s.openEngine(); err != nil {
		return nil, err
	}
	return s.actionImages.Do(ctx, name, func() (*container.Image, error) {
		return s.pullImage(ctx, log, container.Pull{Image: name})
	})
}

// BuildActionImage builds the image of a Docker action, once for each cacheKey.
func (s *ContainerSet) BuildActionImage(ctx context.Context, log *joblog.Step, cacheKey string, build container.Build) (*container.Image, error) {
	engine, err := s.openEngine()
	if err != nil {
		return nil, err
	}
	return s.actionImages.Do(ctx, cacheKey, func() (*container.Image, error) {
		output := log.NewTextWriter()
		defer output.Close()
		return engine.BuildImage(ctx, build, output)
	})
}

// StartActionContainer starts a container from image for one phase of a Docker action.
// It reaches hostPorts on its loopback interface. Closing the executor removes it.
func (s *ContainerSet) StartActionContainer(ctx context.Context, log *joblog.Step, image *container.Image, hostPorts []int) (Executor, error) {
	executor, err := s.startShimContainer(ctx, log, shimContainerSpec{image: image, hostPorts: hostPorts, hasGitHubPaths: true})
	if err != nil {
		return nil, err
	}
	return &actionExecutor{executor, s.engine}, nil
}

// An actionExecutor runs a Docker action, which expects the paths that GitHub's runner uses.
type actionExecutor struct {
	*containerExecutor
	engine *container.Engine
}

// Run translates command.Dir, and each variable whose value is a path in the job's directories.
func (e *actionExecutor) Run(ctx context.Context, command process.Command) (int, error) {
	env := envvar.ParseEnviron(command.Env)
	for i := range env {
		env[i].Value = e.dirs.toContainerPath(env[i].Value)
	}
	command.Env = envvar.FormatEnviron(env)
	command.Dir = e.dirs.toContainerPath(command.Dir)
	return e.containerExecutor.Run(ctx, command)
}

func (e *actionExecutor) Close() error {
	return errors.Join(e.containerExecutor.Close(), e.engine.RemoveContainer(e.containerID))
}
