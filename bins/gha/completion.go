package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/completion"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish,powershell" help:"bash, zsh, fish or powershell."`
}

func (*completionCommand) GetUsage() (about, examples string) {
	return `Print the script that adds shell completion for gha and its tools.

make install installs the scripts for bash, zsh and fish. Otherwise, add a line to the shell's start-up file.`, `
eval "$(gha completion bash)"
eval "$(gha completion zsh)"
gha completion fish | source
gha completion powershell | Out-String | Invoke-Expression`
}

func (c *completionCommand) Run(_ context.Context, env *cli.Env) error {
	script, err := completion.GetScript(c.Shell)
	if err == nil {
		_, err = env.Stdout.Write(script)
	}
	return err
}
