// Package uploadcmd is the command line of the upload stage.
package uploadcmd

import (
	"context"
	"errors"
	"os"

	"github.com/gha-project/gha/shared/backend/buildkite"
	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/crashreport"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Flags are the options of the upload stage.
type Flags struct {
	DryRun bool `group:"Upload" help:"Print the pipeline, one JSON document for each 500 steps, and upload nothing."`
	// Install is [buildkite.Job.InstallPlatform].
	Install func(platform string) (string, error) `kong:"-"`
}

// SelectProfile returns flag, or a Buildkite profile if no profile is configured and the default would be local.
func SelectProfile(env *cli.Env, flag string) string {
	switch {
	case flag != "" || env.Config.Profile != "" || env.ResolveProfile("") != config.Local:
		return flag
	case agent.IsInJob():
		return config.SelfHosted
	}
	return config.Hosted
}

// newDryRunJob returns a job that has no agent.
func newDryRunJob(env *cli.Env) *buildkite.Job {
	return &buildkite.Job{Config: env.Config, Logf: env.Logf, Canceller: agent.NewCanceller(env.Config.Buildkite, os.Getenv)}
}

// OpenJob returns the Buildkite job that this process runs in. It is closed when the command exits.
func OpenJob(env *cli.Env) (*buildkite.Job, error) {
	client, err := agent.NewClientFromEnv()
	if errors.Is(err, agent.ErrNoJob) {
		return nil, cli.WithHint(cli.NewUsageError(err), "run this as a step's command, or print the pipeline with gha upload --dry-run")
	} else if err != nil {
		return nil, err
	}
	job := newDryRunJob(env)
	job.Agent = client
	job.Env = buildkite.ReadJobEnv(os.Getenv)
	if err := job.Open(); err != nil {
		return nil, attachExitStatus(err)
	}
	env.OnExit(job.Close)
	return job, nil
}

// Upload adds the admitted plans of s to the running build as steps.
// A workflow with errors becomes a failing step, and does not fail the upload.
func (f *Flags) Upload(ctx context.Context, env *cli.Env, s *stream.Stream) (err error) {
	defer crashreport.ReportCrash(env, &err)
	switch {
	case s.Admission == nil:
		return cli.WithHint(policy.ErrNotAdmitted, "put gha-verify before gha-upload")
	case s.Admission.Profile == config.Local:
		return cli.WithHint(errors.New("the stream was admitted under the profile local, which is not for shared machines"),
			"verify it with --profile hosted or --profile self-hosted")
	}
	job := newDryRunJob(env)
	if !f.DryRun {
		if job, err = OpenJob(env); err != nil {
			return err
		}
	}
	job.InstallPlatform = f.Install
	ctx, _, stop := cli.NotifyInterrupts(ctx)
	defer stop()
	printDiagnostics := env.WatchDiagnostics(s)
	prepared, err := job.PrepareImport(ctx, s)
	printDiagnostics()
	if err != nil {
		return attachExitStatus(err)
	}
	for _, workflow := range s.Workflows {
		if workflow.Untriggered != "" {
			env.Logf("%s is not triggered: %s", workflow.Name(), workflow.Untriggered)
		}
	}
	if !f.DryRun {
		return attachExitStatus(prepared.Publish(ctx))
	}
	for _, upload := range prepared.RenderUploads() {
		if _, err := env.Stdout.Write(upload.JSON); err != nil {
			return err
		}
	}
	if s.Diagnostics.HasErrors() {
		return cli.ErrReported
	}
	return nil
}

// attachExitStatus makes an outage exit with the status that the importer's retry rule matches.
func attachExitStatus(err error) error {
	if err != nil && stream.AsJobError(err, stream.ReasonRefused).Reason == stream.ReasonOutage {
		return cli.WithExitStatus(pipeline.ExitOutage, err)
	}
	return err
}
