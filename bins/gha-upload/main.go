// Gha-upload turns the admitted plans in a stream into Buildkite steps.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/uploadcmd"
)

type command struct{ uploadcmd.Flags }

func main() { cli.Main("gha-upload", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Add the admitted plans on stdin to the running Buildkite build, as a step for each job.

It exits 75 if Buildkite could not be reached, and is safe to retry.`, `
gha-parse | gha-event | gha-lock | gha-plan | gha-verify | gha-upload
gha plan --profile hosted | gha-upload --dry-run | jq -r '.steps[].steps[].key'`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	s, err := env.ReadStream()
	if err != nil {
		return err
	}
	return c.Upload(ctx, env, s)
}
