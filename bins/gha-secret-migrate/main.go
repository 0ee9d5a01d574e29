// Gha-secret-migrate copies GitHub Actions secrets to Buildkite, without their values passing through this machine.
package main

import (
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/secretmigratecmd"
)

func main() {
	cli.MainWithSubcommands("gha-secret-migrate", `Copy GitHub Actions secrets to Buildkite. Their values never pass through this machine.

It needs GH_TOKEN and BUILDKITE_API_TOKEN. Results go to stdout as JSON Lines, unless that is a terminal.`, `
gha-secret-migrate prepare --organization acme --used
git add .github/workflows && git commit -m "Migrate secrets" && git push
gha-secret-migrate run --wait
gha-secret-migrate status --organization acme --used`,
		cli.Subcommand{Name: "prepare", Command: &secretmigratecmd.Prepare{}},
		cli.Subcommand{Name: "run", Command: &secretmigratecmd.Run{}},
		cli.Subcommand{Name: "status", Command: &secretmigratecmd.Status{}},
	)
}
