// Package reportcmd is the command line that gha-report and gha report share.
package reportcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/app/report/render"
	"github.com/gha-project/gha/shared/app/report/scaffold"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Flags select the target installation and the output.
type Flags struct {
	Format  string   `enum:"text,markdown,json,sarif,html" default:"text" help:"The report's format: text, markdown, json, sarif or html."`
	Details bool     `help:"List every finding in text and Markdown, also for several repositories."`
	Profile string   `placeholder:"NAME" help:"The agents to migrate to: hosted, the default, or self-hosted."`
	Done    []string `placeholder:"CODE" help:"Omit setup that you have completed, such as secret,webhook."`
	FailOn  string   `enum:"never,blocked,unchecked,setup" default:"never" placeholder:"STATUS" help:"Exit 1 if a workflow has this status or a worse one: blocked, unchecked or setup."`
	Starter string   `placeholder:"DIR" help:"Also write a starter configuration, pipelines, schedules and webhooks here."`
}

// BuildOptions validates the flags. Without --profile, a non-nil admission supplies the profile.
func (f *Flags) BuildOptions(env *cli.Env, admission *stream.Admission) (opts report.Options, err error) {
	for _, code := range f.Done {
		if !slices.Contains(report.ListSetupCodes(), code) {
			return opts, cli.WithHint(cli.NewUsageError(fmt.Errorf("--done: %q is not a setup code", code)), "the codes are "+strings.Join(report.ListSetupCodes(), ", "))
		}
	}
	profile := f.Profile
	if profile == config.Local {
		return opts, cli.WithHint(cli.NewUsageError(errors.New("--profile local does not apply: the report evaluates workflows for Buildkite")), "use hosted or self-hosted")
	} else if admission != nil && admission.Profile != config.Local {
		profile = cmp.Or(profile, admission.Profile)
	}
	if profile = env.ResolveProfile(profile); profile == config.Local {
		profile = config.Hosted
	}
	effective, err := env.Config.ResolvePolicy(profile)
	if err != nil {
		return opts, cli.NewUsageError(err)
	}
	return report.Options{Config: env.Config, Policy: policy.NewOptions(profile, effective, env.Config), CompletedSetup: f.Done}, nil
}

// WriteReport writes r, and then returns an error if its input had an error or a status reaches --fail-on.
func (f *Flags) WriteReport(env *cli.Env, r *report.Report) error {
	if f.Starter != "" {
		if err := f.writeStarter(env, r); err != nil {
			return err
		}
	}
	opts := render.Options{Color: cli.ShouldUseColor(env.Stdout), Details: f.Details || len(r.Repositories) == 1}
	if err := render.Write(env.Stdout, r, f.Format, opts); err != nil {
		return err
	}
	if r.HasInputErrors {
		return errors.New("the input has errors, which the report lists")
	}
	for status, count := range r.Summary.Workflows {
		if count > 0 && f.FailOn != "never" && status.GetRank() >= report.Status(f.FailOn).GetRank() {
			return fmt.Errorf("a workflow's status is %s or worse", f.FailOn)
		}
	}
	return nil
}

func (f *Flags) writeStarter(env *cli.Env, r *report.Report) error {
	files, err := scaffold.GenerateFiles(r)
	if err != nil {
		return err
	}
	if err := scaffold.WriteFiles(f.Starter, files); errors.Is(err, fs.ErrExist) {
		return cli.WithHint(err, "--starter never replaces a file: name a new directory")
	} else if err != nil {
		return err
	}
	env.Logf("wrote %d starter files to %s", len(files), f.Starter)
	return nil
}
