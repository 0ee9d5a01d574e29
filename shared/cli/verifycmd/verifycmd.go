// Package verifycmd is the command line of the verify stage.
package verifycmd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gha-project/gha/shared/app/grantdiff"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/stream"
)

// Stage admits or denies plans.
type Stage struct {
	Profile string `group:"Policy" placeholder:"NAME" help:"The policy's preset: local, hosted or self-hosted."`
	Against string `group:"Policy" placeholder:"FILE" help:"Deny any capability that a job lacks in this baseline stream."`
}

// LoadOptions returns the profile and its policy.
func (f *Stage) LoadOptions(env *cli.Env) (policy.Options, error) {
	profile := env.ResolveProfile(f.Profile)
	effective, err := env.Config.ResolvePolicy(profile)
	if err != nil {
		err = cli.NewUsageError(err)
	}
	return policy.NewOptions(profile, effective, env.Config), err
}

// Apply implements [cli.Stage].
func (f *Stage) Apply(_ context.Context, env *cli.Env, s *stream.Stream) error {
	opts, err := f.LoadOptions(env)
	if err == nil {
		err = f.CompareWithBaseline(env, s)
	}
	if err == nil {
		err = policy.Run(s, opts)
	}
	if errors.Is(err, policy.ErrNotPlanned) {
		return cli.WithHint(err, "put gha-lock and gha-plan before gha-verify")
	}
	return err
}

// CompareWithBaseline adds an error to s for each capability that a job lacks in the stream named by --against.
func (f *Stage) CompareWithBaseline(env *cli.Env, s *stream.Stream) error {
	if f.Against == "" {
		return nil
	}
	file, err := os.Open(f.Against)
	if err != nil {
		return cli.NewUsageError(err)
	}
	defer file.Close()
	baseline, err := stream.Read(file)
	if err != nil {
		return cli.WithHint(cli.NewUsageError(fmt.Errorf("%s: %w", f.Against, err)), "--against takes what gha plan printed before the change")
	}
	grantdiff.ReportEscalations(baseline, s, env.Config.Runners)
	return nil
}
