// Gha-parse starts a stream with typed workflows.
package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/parsecmd"
	"github.com/gha-project/gha/shared/model/stream"
)

type command struct{ parsecmd.Stage }

func main() { cli.Main("gha-parse", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Parse workflows into typed records with positions.

This starts a stream. A workflow with errors gets diagnostics, and does not affect the others.`, `
gha-parse | gha-lock | gha-plan | gha-verify | gha-exec
gha-parse .github/workflows/ci.yml | jq -r 'select(.kind == "workflow").definition.jobs[].id'
gha-parse repos/* > all.jsonl`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	return env.ProduceStream(ctx, stream.New(env.Dir), &c.Stage)
}
