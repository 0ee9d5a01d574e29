// Gha-verify admits or denies the plans in a stream.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/verifycmd"
)

type command struct{ verifycmd.Stage }

func main() { cli.Main("gha-verify", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Recompute digests and grants, apply the profile's policy, and admit or deny the plans.

Filter a stream before this stage: after it, a changed stream is rejected.`, `
gha-parse | gha-lock | gha-plan | gha-verify | gha-exec
gha-parse | gha-lock | gha-plan | gha-verify --profile hosted > admitted.jsonl
gha-parse | gha-lock | gha-plan | gha-verify --against main.jsonl > /dev/null`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	return env.FilterStream(ctx, &c.Stage)
}
