package execcmd

import (
	"context"
	"fmt"

	"github.com/gha-project/gha/shared/backend/buildkite"
	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/crashreport"
	"github.com/gha-project/gha/shared/cli/uploadcmd"
	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/config"
)

// RunStep runs the Buildkite step that pinText, the value of --step, identifies.
func (f *Flags) RunStep(ctx context.Context, env *cli.Env, pinText string) error {
	pin, err := pipeline.FindPin(pinText)
	if err != nil {
		return cli.NewUsageError(fmt.Errorf("--step: %w", err))
	}
	defer pin.RemoveBootstrapDir(env.Dir)
	defer crashreport.ReportCrash(env, nil)
	ctx, killCtx, stop := cli.NotifyInterrupts(ctx)
	defer stop()
	job, err := uploadcmd.OpenJob(env)
	if err != nil {
		return err
	}
	build, err := buildenv.FromEnv()
	if err != nil {
		return err
	}
	result := buildkite.RunStep(ctx, job, buildkite.StepOptions{
		Pin: pin, BootstrapDir: env.Dir, Build: build, Output: env.Stderr, KillCtx: killCtx,
		NewRunnerOptions: func(policy config.Policy) runner.Options { return f.newRunnerOptions(env, policy) },
	})
	crashreport.ReportOutage(env, result)
	if status := buildkite.ComputeExitStatus(result); status != 0 {
		return cli.WithExitStatus(status, cli.ErrReported)
	}
	return nil
}
