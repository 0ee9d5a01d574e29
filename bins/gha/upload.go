package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/uploadcmd"
	"github.com/gha-project/gha/shared/model/stream"
)

type uploadCommand struct {
	Compile compileFlags    `embed:""`
	Upload  uploadcmd.Flags `embed:""`
}

func (*uploadCommand) GetUsage() (about, examples string) {
	return `Add workflows to the running Buildkite build, as a step for each job.

It exits 75 if Buildkite could not be reached, and is safe to retry.`, `
gha upload
gha upload --config /etc/gha/config.toml .github/workflows/ci.yml
gha upload --dry-run --event pull_request | jq -r '.steps[].steps[].key'`
}

func (c *uploadCommand) Run(ctx context.Context, env *cli.Env) error {
	s := stream.New(env.Dir)
	c.Compile.Verify.Profile = uploadcmd.SelectProfile(env, c.Compile.Verify.Profile)
	if err := env.ApplyStages(ctx, s, &c.Compile); err != nil {
		return err
	}
	return c.Upload.Upload(ctx, env, s)
}
