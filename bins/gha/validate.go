package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gha-project/gha/shared/app/validate"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/eventcmd"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/diag"
)

type validateCommand struct {
	Compile        compileFlags `embed:"" set:"without_event=Without one, only problems that every event has are reported."`
	AllEvents      bool         `group:"Event" help:"Check each workflow under every event that it declares."`
	ActionCacheDir string       `group:"Sources" placeholder:"DIR" help:"Keep remote sources in this directory."`
	Format         string       `enum:"text,json" default:"text" help:"The report's format: text, or json with one object a line."`
}

func (*validateCommand) GetUsage() (about, examples string) {
	return `Report every problem in workflows, and run nothing.

Without --profile no remote source is looked up, and what depends on the operator is only a note.
--event, --all-events and --action-cache-dir need a profile.`, `
gha validate
gha validate --format json repos/* | jq -r 'select(.result != "compilable").path'
gha validate --profile hosted --all-events .github/workflows/ci.yml`
}

func (c *validateCommand) Run(ctx context.Context, env *cli.Env) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	opts, err := c.loadOptions(env)
	if err != nil {
		return err
	}
	if !opts.Compiler.Lock.Resolve {
		return c.printReports(ctx, env, opts)
	}
	env.Config.Sources.CacheDir = cmp.Or(c.ActionCacheDir, env.Config.Sources.CacheDir)
	return lockcmd.RunWithStore(ctx, env, func(ctx context.Context, store *source.Store) error {
		opts.Compiler.Lock.Store = store
		return c.printReports(ctx, env, opts)
	})
}

func (c *validateCommand) checkFlags() error {
	event := &c.Compile.Event
	hasEvent := event.Event != "" || event.EventPath != ""
	needsProfile := c.AllEvents || c.ActionCacheDir != "" || c.Compile.Lock.Frozen || event.Event != "" && event.EventPath == ""
	switch {
	case c.Compile.Verify.Against != "" || c.Compile.Lock.AllWorkflows:
		return cli.WithHint(cli.NewUsageError(errors.New("--against and --all-workflows are for comparing plans")), "use them with gha plan or gha-verify")
	case c.AllEvents && hasEvent:
		return cli.NewUsageError(errors.New("--all-events cannot be used with --event or --event-path"))
	case !c.AllEvents && !hasEvent && event.HasFlags():
		return cli.WithHint(cli.NewUsageError(errors.New("inputs, variables and the other details of an event need an event")), "add --event, --event-path or --all-events")
	case needsProfile && c.Compile.Verify.Profile == "":
		return cli.WithHint(cli.NewUsageError(errors.New("--event, --all-events, --frozen and --action-cache-dir need a profile")), "add --profile local, hosted or self-hosted")
	}
	return nil
}

func (c *validateCommand) loadOptions(env *cli.Env) (validate.Options, error) {
	eventOptions, eventErr := c.Compile.Event.LoadOptions(env)
	policyOptions, policyErr := c.Compile.Verify.LoadOptions(env)
	hasProfile := c.Compile.Verify.Profile != ""
	if !hasProfile {
		policyOptions.Profile = ""
	}
	return validate.Options{Dir: env.Dir, AllEvents: c.AllEvents, Compiler: compiler.Options{
		Targets: parse.FindTargets(env.Dir, c.Compile.Parse.Paths),
		Config:  env.Config,
		Event:   eventOptions,
		Lock:    lock.Options{Resolve: hasProfile, Frozen: c.Compile.Lock.Frozen},
		Policy:  policyOptions,
	}}, cmp.Or(eventErr, policyErr)
}

func (c *validateCommand) printReports(ctx context.Context, env *cli.Env, opts validate.Options) error {
	out, useColor := bufio.NewWriter(env.Stdout), cli.ShouldUseColor(env.Stdout)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	var exitErr error
	err := validate.Run(ctx, opts, func(report *validate.Report) {
		if !report.Result.IsSuccess() {
			exitErr = cli.ErrReported
		}
		if c.Format == "json" {
			_ = encoder.Encode(report) // Flush returns the write error
			return
		}
		for _, d := range report.Diagnostics {
			fmt.Fprint(out, d.Render(useColor))
		}
		for _, e := range report.Evaluations {
			fmt.Fprintf(out, "%s: on %s: %s\n", diag.ToPrintable(report.Path), e.Event, e.Report.Result)
		}
		fmt.Fprintf(out, "%s: %s\n", diag.ToPrintable(report.Path), report.Result)
	})
	return cmp.Or(eventcmd.ClassifyError(err), out.Flush(), exitErr)
}
