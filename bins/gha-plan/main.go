// Gha-plan expands the workflows in a stream into plans.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/eventcmd"
	"github.com/gha-project/gha/shared/cli/plancmd"
)

type command struct{ eventcmd.Stage }

func main() { cli.Main("gha-plan", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Expand calls and matrices into plans, and compute each plan's grants.

If the stream has no event yet, this takes gha-event's flags and adds one.`, `
gha-parse | gha-lock | gha-plan --event pull_request | gha-verify
gha-parse | gha-lock | gha-plan | jq -c 'select(.kind == "plan") | {name, grants}'`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	return env.FilterStream(ctx, &c.Stage, plancmd.Stage{})
}
