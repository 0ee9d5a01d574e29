// Package plancmd is the command line of the plan stage.
package plancmd

import (
	"context"
	"errors"
	"slices"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/compiler/facts"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// Stage expands workflows into plans.
type Stage struct{}

// Apply implements [cli.Stage].
func (Stage) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	isAllWorkflows := slices.ContainsFunc(s.Workflows, func(w *stream.Workflow) bool { return w.KeepLocks })
	if err := s.CheckSelection(); err != nil && !isAllWorkflows {
		return cli.NewUsageError(err)
	}
	if err := facts.Gather(ctx, s, env.Config, NewFactSource(env)); err != nil {
		return err
	}
	err := plan.Run(s, env.Config.Runners)
	if errors.Is(err, plan.ErrNotLocked) {
		return cli.WithHint(err, "put gha-lock before gha-plan")
	}
	return err
}
