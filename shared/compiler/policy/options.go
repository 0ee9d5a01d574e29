package policy

import (
	"errors"

	"github.com/gha-project/gha/shared/compiler/facts"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options select the policy that a stream is checked against.
type Options struct {
	// Profile is empty for validation without one. A diagnostic that depends on the configuration is then only a note.
	Profile string
	Policy  config.Policy
	// IsValidation accepts plans that were made only for analysis, and records no admission.
	IsValidation bool

	// The other fields come from this machine's configuration.
	Runners         config.Runners
	Environments    stream.Environments
	Token           permissions.Rules
	HasTokenCommand bool
}

// NewOptions returns the options for a profile's policy under a configuration.
func NewOptions(profile string, policy config.Policy, settings *config.Config) Options {
	return Options{
		Profile: profile, Policy: policy, Runners: settings.Runners, Environments: facts.ListConfiguredEnvironments(settings.Environments),
		Token: settings.Token.Rules, HasTokenCommand: len(settings.Token.Command) > 0,
	}
}

// checkFacts rejects a stream whose token.job-permissions differs from the configuration's.
func (o Options) checkFacts(s *stream.Stream) error {
	for _, f := range s.Facts {
		if f.Token.JobPermissions != o.Token.JobPermissions {
			return errors.New("the stream was planned with another token.job-permissions than this configuration has")
		}
	}
	return nil
}
