// Gha-report reports how ready a stream's workflows are for Buildkite.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/reportcmd"
)

type command struct{ reportcmd.Flags }

func main() { cli.Main("gha-report", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Report which of a stream's workflows can move to Buildkite, and what blocks the others.

The stream can come from any stage. Each workflow is checked for all its events, and results become a timeline.`, `
gha-parse repos/* | gha-report
gha-parse repos/* | gha-lock | gha-report --format html > report.html
gha run --results - | gha-report --format html > run.html`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	s, err := env.ReadStream()
	if err != nil {
		return err
	}
	opts, err := c.BuildOptions(env, s.Admission)
	if err != nil {
		return err
	}
	r, err := report.BuildFromStream(ctx, s, opts)
	if err != nil {
		return err
	}
	return c.WriteReport(env, r)
}
