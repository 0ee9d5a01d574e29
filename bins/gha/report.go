package main

import (
	"context"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/cli/reportcmd"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
)

type reportCommand struct {
	Paths []string `arg:"" optional:"" name:"path" sep:"none" help:"Workflow files or repository directories. The default is the current repository."`
	reportcmd.Flags
	Resolve bool `help:"Look up remote actions and called workflows, and check their contents."`
}

func (*reportCommand) GetUsage() (about, examples string) {
	return `Report which workflows can move to Buildkite, and what blocks the others.

Each workflow is checked for all its events. Without --resolve no network is used.`, `
gha report
gha report repos/* --format html > report.html
gha report repos/* --profile self-hosted --starter start
gha report repos/* --format json | jq -r '.repositories[] | select(.status != "blocked").root'`
}

func (c *reportCommand) Run(ctx context.Context, env *cli.Env) error {
	opts, err := c.BuildOptions(env, nil)
	if err != nil {
		return err
	}
	var r *report.Report
	err = lockcmd.RunWithStore(ctx, env, func(ctx context.Context, store *source.Store) (err error) {
		r, err = report.BuildFromTargets(ctx, env.Dir, parse.FindTargets(env.Dir, c.Paths), lock.Options{Resolve: c.Resolve, Store: store}, opts)
		return err
	})
	if err != nil {
		return err
	}
	return c.WriteReport(env, r)
}
