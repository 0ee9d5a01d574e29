// Gha runs the stages of the pipe in one process.
package main

import (
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/doctorcmd"
)

func main() {
	cli.MainWithSubcommands("gha", "Run GitHub Actions workflows, unchanged, on this machine or as Buildkite jobs.", `
gha run
gha run --job test --matrix go=1.26 .github/workflows/ci.yml
gha validate
gha run --help`,
		cli.Subcommand{Name: "run", Command: &runCommand{}},
		cli.Subcommand{Name: "plan", Command: &planCommand{}},
		cli.Subcommand{Name: "upload", Command: &uploadCommand{}},
		cli.Subcommand{Name: "plugin", Command: &pluginCommand{}},
		cli.Subcommand{Name: "validate", Command: &validateCommand{}},
		cli.Subcommand{Name: "report", Command: &reportCommand{}},
		cli.Subcommand{Name: "lock", Command: &lockCommand{}},
		cli.Subcommand{Name: "doctor", Command: &doctorcmd.Command{}},
		cli.Subcommand{Name: "completion", Command: &completionCommand{}},
	)
}
