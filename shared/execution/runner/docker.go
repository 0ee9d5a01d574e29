package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// runDockerAction runs one phase of a Docker action, in a new container on the job's network.
func runDockerAction(ctx context.Context, s *step, action *invocation, inputs []envvar.Var) (err error) {
	startCtx, release := s.withJobCancellation(ctx)
	defer release()
	image, err := prepareActionImage(startCtx, s, action)
	if err != nil {
		return cmp.Or(context.Cause(startCtx), err)
	}
	metadata := cmp.Or(action.lock.Action, &workflow.Action{})
	inputsContext := setVars(expr.NewObject(), inputs)
	args, defaultEnv, err := evaluateDockerMetadata(metadata, inputsContext, s.newMetadataScope())
	if err != nil {
		return action.lock.File().WrapError(err)
	}
	entrypoint := cmp.Or(getEntrypoint(metadata, s.phase), expr.ToString(inputsContext.Get("entrypoint")))
	commandLine, err := buildDockerCommandLine(entrypoint, args, image)
	if err != nil {
		return err
	}

	target, err := s.job.containers.StartActionContainer(startCtx, s.log, image, s.job.endpoints.listPorts(service.AllActions))
	if err != nil {
		return cmp.Or(context.Cause(startCtx), err)
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	stopKill := context.AfterFunc(s.job.lifetime.killCtx, target.Kill)
	defer stopKill()

	baseEnv := slices.Concat(target.BaseEnv(), defaultEnv)
	return s.runProcess(ctx, target, process.Command{
		Args: commandLine,
		Dir:  s.job.dirs.Workspace,
		Env: s.buildEnviron(environParams{
			baseEnv:    baseEnv,
			searchPath: buildSearchPath(nil, s.env, baseEnv), // GITHUB_PATH refers to another file system
			audience:   service.AllActions,
			actionEnv:  append(buildActionEnv(s.job.actions, action, inputs), envvar.Var{Name: "HOME", Value: s.job.dirs.Home}),
		}),
	})
}

// prepareActionImage pulls or builds the image of action.
func prepareActionImage(ctx context.Context, s *step, action *invocation) (*container.Image, error) {
	containers := s.job.containers
	if action.lock.Action == nil {
		return containers.PullActionImage(ctx, s.log, s.definition.Uses.Image)
	}
	name, dockerfile, err := containerspec.ParseActionImage(action.lock.Action.Image)
	if err != nil {
		return nil, err
	}
	if dockerfile == "" {
		return containers.PullActionImage(ctx, s.log, name)
	}
	dockerfile = filepath.Join(action.dir, dockerfile)
	build := container.Build{Root: s.job.dirs.Actions, CheckImage: policy.NewDockerfileImageCheck(s.job.options.Policy)}
	cacheKey := dockerfile
	if action.lock.Workspace { // steps can change its files between two uses
		build.Root = s.job.dirs.Workspace
		cacheKey += " " + s.getKey()
	}
	build.Dockerfile, err = filepath.Rel(build.Root, dockerfile)
	if err != nil {
		return nil, err
	}
	return containers.BuildActionImage(ctx, s.log, cacheKey, build)
}

// evaluateDockerMetadata evaluates `runs.args` and `runs.env`, as GitHub's ContainerActionHandler.cs does.
// Without `runs.args`, the arguments come from the `args` input. It modifies scope.
func evaluateDockerMetadata(metadata *workflow.Action, inputs *expr.Object, scope *expr.Scope) (args []string, env []envvar.Var, err error) {
	getContext := scope.Context
	scope.Context = func(name string) expr.Value {
		if name == "inputs" {
			return inputs
		}
		return getContext(name)
	}
	args, argsErr := metadata.Args.AsStrings(scope)
	env, envErr := metadata.Env.AsPairs(scope)
	if metadata.Args == nil {
		args = containerspec.SplitArgs(expr.ToString(inputs.Get("args")))
	}
	return args, env, cmp.Or(argsErr, envErr)
}

// buildDockerCommandLine combines entrypoint and args with the defaults of image, as `docker run` does.
func buildDockerCommandLine(entrypoint string, args []string, image *container.Image) ([]string, error) {
	if entrypoint != "" {
		return append([]string{entrypoint}, args...), nil
	}
	if len(args) == 0 {
		args = image.Command
	}
	commandLine := slices.Concat(image.Entrypoint, args)
	if len(commandLine) == 0 {
		return nil, errors.New("the image has no entrypoint or command, and the step gives none")
	}
	return commandLine, nil
}
