// Gha-exec runs the admitted plans in a stream.
package main

import (
	"context"
	"io"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/execcmd"
)

type command struct {
	execcmd.Flags
	Step string `group:"Buildkite" placeholder:"PIN" help:"Run a step that gha-upload created. The step's command passes this flag."`
}

func main() { cli.Main("gha-exec", &command{}) }

func (*command) GetUsage() (about, examples string) {
	return `Run the admitted plans on stdin, each when the jobs that it needs have finished.

The log goes to stderr. The stream is written to stdout with its results, unless that is a terminal.`, `
gha-parse | gha-lock | gha-plan | gha-verify | gha-exec > results.jsonl
gha-exec --job test --matrix os=ubuntu-latest --needs-from results.jsonl < admitted.jsonl
gha-exec --secret NPM_TOKEN < admitted.jsonl | jq -c 'select(.kind == "result") | {name, result}'`
}

func (c *command) Run(ctx context.Context, env *cli.Env) error {
	if c.Step != "" {
		return c.RunStep(ctx, env, c.Step)
	}
	s, err := env.ReadStream()
	if err != nil {
		return err
	}
	if cli.IsTerminal(env.Stdout) {
		return c.Execute(ctx, env, s, io.Discard)
	}
	return c.Execute(ctx, env, s, env.Stdout)
}
