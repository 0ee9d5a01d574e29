// Gha-broker issues scoped GitHub tokens to self-hosted Buildkite jobs.
package main

import (
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/brokercmd"
)

func main() {
	cli.MainWithSubcommands("gha-broker", `Issue scoped GitHub tokens to self-hosted Buildkite jobs.

Only the service has the GitHub App's key. Jobs authenticate with Buildkite's OIDC tokens.`, `
gha-broker serve /etc/gha/broker.toml
gha-broker token --url https://broker.example.com < request.json`,
		cli.Subcommand{Name: "serve", Command: &brokercmd.Serve{}},
		cli.Subcommand{Name: "token", Command: &brokercmd.Token{}},
		cli.Subcommand{Name: "git", Command: &brokercmd.Git{}},
	)
}
