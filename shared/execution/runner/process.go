package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/envfile"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/model/stream"
)

var errWorkflowCommand = errors.New("failed to process a workflow command")

// runWithEnvFiles calls fn with the step's environment files, such as GITHUB_ENV. It
// then applies what the step wrote to them and what its workflow commands requested.
func (s *step) runWithEnvFiles(fn func(*envfile.Files) error) error {
	files, err := s.job.stepFiles.AcquireFiles()
	if err != nil {
		return stream.NewFailure(stream.ReasonOutage, "%w", err)
	}
	for _, kind := range envfile.Kinds {
		s.github.SetString(kind.Property(), files.Path(kind))
	}
	runErr := fn(files)

	fromCommands := s.log.Close()
	fromFiles, filesErr := files.CollectEffects()
	for _, refusal := range fromFiles.NonFatalErrors {
		s.log.Error(refusal.Error())
	}
	s.log.AddSummary(fromFiles.Summary)
	s.frame.state.applyChanges(stateChanges{
		env:  slices.Concat(fromCommands.Env, fromFiles.Env),
		path: slices.Concat(fromCommands.Path, fromFiles.Path),
	})
	s.outputs = slices.Concat(fromCommands.Outputs, fromFiles.Output)
	s.savedState = slices.Concat(fromCommands.State, fromFiles.State)
	if fromCommands.Failed {
		return cmp.Or(runErr, filesErr, errWorkflowCommand)
	}
	return cmp.Or(runErr, filesErr)
}

// runProcess runs command on target, with its output in the step's log.
func (s *step) runProcess(ctx context.Context, target executor.Executor, command process.Command) error {
	ctx, release := s.withJobCancellation(ctx)
	defer release()
	if target.Properties().SupportsDebugShell {
		s.debugCommand = new(command)
	}
	command.Stdout = s.log.Stdout()
	command.Stderr = s.log.Stderr()
	exitCode, err := target.Run(ctx, command)
	switch {
	case ctx.Err() != nil && (err != nil || exitCode != 0):
		return context.Cause(ctx)
	case err != nil:
		return err
	case exitCode != 0:
		return exitError(exitCode)
	}
	return nil
}

// logHeader logs lines, inputs and the step's `env` as a collapsed group.
func (s *step) logHeader(lines []string, inputs []envvar.Var) {
	appendSection := func(title string, vars []envvar.Var) {
		if len(vars) > 0 {
			lines = append(lines, title)
		}
		for _, v := range vars {
			lines = append(lines, "  "+v.Name+": "+v.Value)
		}
	}
	appendSection("with:", inputs)
	appendSection("env:", s.stepEnv)
	s.log.AddGroup(s.name, lines...)
}
