// Package doctorcmd is the command line that checks a machine.
package doctorcmd

import (
	"context"
	"fmt"

	"github.com/gha-project/gha/shared/app/doctor"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
)

// Command checks this machine.
type Command struct {
	Containers bool `help:"Fail if containers cannot run."`
	Isolate    bool `help:"Fail if jobs cannot be isolated."`
}

// GetUsage implements [cli.Command].
func (*Command) GetUsage() (about, examples string) {
	return `Check this machine, and list what is missing.

It fails if something is missing that every job, the flags or the policy require. It downloads nothing.`, `
gha doctor
gha doctor --isolate --config /etc/gha/config.toml`
}

// Run implements [cli.Command].
func (c *Command) Run(ctx context.Context, env *cli.Env) error {
	policy, err := env.Config.ResolvePolicy(env.ResolveProfile(""))
	if err != nil {
		return cli.NewUsageError(err)
	}
	requiredLevel := doctor.Jobs
	if c.Isolate || policy.Isolate != config.IsolateNever {
		requiredLevel = doctor.Isolation
	} else if c.Containers {
		requiredLevel = doctor.Containers
	}
	var exitErr error
	for _, result := range doctor.RunChecks(ctx, env.Config) {
		status := "ok"
		if result.Fix != "" && result.Level <= requiredLevel {
			status = "FAILED"
			exitErr = cli.ErrReported
		} else if result.Fix != "" {
			status = "missing"
		}
		fmt.Fprintf(env.Stdout, "%-8s %s: %s\n", status, result.Subject, diag.ToPrintable(result.Detail))
		if result.Fix != "" {
			fmt.Fprintf(env.Stdout, "%-8s %s\n", "", result.Fix)
		}
	}
	return exitErr
}
