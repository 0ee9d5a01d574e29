package main

import (
	"context"
	"io"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/execcmd"
	"github.com/gha-project/gha/shared/model/stream"
)

type runCommand struct {
	Compile compileFlags  `embed:""`
	Exec    execcmd.Flags `embed:""`
}

func (*runCommand) GetUsage() (about, examples string) {
	return `Run workflows on this machine.

Each job gets a fresh workspace, so your working tree is never modified.`, `
gha run
gha run --event pull_request --base main
gha run --input version=1.2.0 --secret NPM_TOKEN .github/workflows/release.yml
gha run --results last.jsonl
gha run --job test --matrix node=24 --needs-from last.jsonl --shell-on-failure`
}

func (c *runCommand) Run(ctx context.Context, env *cli.Env) error {
	s := stream.New(env.Dir)
	env.GetSnapshotStore().ExcludeFiles(c.Exec.SecretFile...)
	c.Compile.inProcess = c.Exec.Results == ""
	if err := env.ApplyStages(ctx, s, &c.Compile); err != nil {
		return err
	}
	return c.Exec.Execute(ctx, env, s, io.Discard)
}
