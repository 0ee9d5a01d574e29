package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/model/stream"
)

type planCommand struct {
	Compile compileFlags `embed:""`
}

func (*planCommand) GetUsage() (about, examples string) {
	return "Print the stream that gha-verify would output: the jobs that would run, and their grants.", `
gha plan | jq -c 'select(.kind == "plan") | {name, grants}'
gha plan --event pull_request --profile hosted
gha plan > admitted.jsonl && gha-exec < admitted.jsonl`
}

func (c *planCommand) Run(ctx context.Context, env *cli.Env) error {
	return env.ProduceStream(ctx, stream.New(env.Dir), &c.Compile)
}
