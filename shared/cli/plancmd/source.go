package plancmd

import (
	"github.com/gha-project/gha/shared/backend/buildkite/factsource"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/facts"
)

// NewFactSource returns Buildkite's API for GitHub's variables and environments, or nil outside a job.
func NewFactSource(env *cli.Env) facts.Source {
	if env.Offline {
		return nil
	}
	client, err := agent.NewClientFromEnv()
	if err != nil {
		return nil // environments stay undescribed, and a Buildkite job that declares one is denied
	}
	return factsource.Source{Client: client}
}
