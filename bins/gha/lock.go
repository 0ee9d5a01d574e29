package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/cli/parsecmd"
	"github.com/gha-project/gha/shared/compiler/lock/lockfile"
	"github.com/gha-project/gha/shared/model/stream"
)

type lockCommand struct {
	Parse parsecmd.Stage       `embed:""`
	Lock  lockcmd.WritingStage `embed:""`
}

func (*lockCommand) GetUsage() (about, examples string) {
	return `Pin the remote actions and called workflows in gha.lock.

Pins that the file has are kept unless you update them. With --frozen it is only checked.`, `
gha lock
gha lock --update actions/setup-go
gha lock --update-all
gha lock --frozen`
}

func (c *lockCommand) Run(ctx context.Context, env *cli.Env) error {
	c.Lock.Write = c.Lock.Write || !c.Lock.Frozen
	s := stream.New(env.Dir)
	if err := env.ApplyStages(ctx, s, &c.Parse, &c.Lock); err != nil {
		return err
	}
	if s.Diagnostics.HasErrors() {
		return cli.ErrReported
	}
	sources := map[string]bool{}
	for _, l := range s.Locks {
		if l.Commit != "" {
			sources[lockfile.FormatKey(l.Repository, l.Ref)] = true
		}
	}
	env.Logf("every remote source is pinned (%d in all)", len(sources))
	return nil
}
