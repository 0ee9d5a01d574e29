package buildkite

import (
	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// restrictFork applies the fork rules to the job that this agent is about to run, without relying on the importer.
// If build is from a fork, it marks event accordingly. It returns admitted plus, on a self-hosted agent,
// the isolation of the self-hosted profile, because that machine outlives the job.
//
// Call it after the stream is loaded, because every agent must expand deferred jobs to the same plans.
func restrictFork(settings *config.Config, admitted config.Policy, event *stream.Event, build *buildenv.Build, isHosted bool) (config.Policy, error) {
	if build != nil && build.IsFromFork() {
		event.Provenance.PullRequest = true
		event.Provenance.Fork = true
		event.Provenance.ForkBuild = true
	}
	if isHosted {
		return admitted, nil
	}
	agentPolicy, err := settings.ResolvePolicy(config.SelfHosted)
	admitted.Isolate = max(admitted.Isolate, agentPolicy.Isolate)
	return admitted, err
}
