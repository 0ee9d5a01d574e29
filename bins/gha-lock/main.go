// Gha-lock resolves every `uses` in a stream.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/lockcmd"
)

type command struct{ lockcmd.WritingStage }

func main() { cli.Main("gha-lock", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Resolve every action and called workflow to a commit and a tree digest.

If the repository has a gha.lock, its pins are used.`, `
gha-parse | gha-lock | gha-plan
gha-parse | gha-lock --write > /dev/null
gha-parse | gha-lock --update actions/setup-go > /dev/null
gha-parse | gha-lock --frozen --offline | gha-plan`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	return env.FilterStream(ctx, &c.WritingStage)
}
