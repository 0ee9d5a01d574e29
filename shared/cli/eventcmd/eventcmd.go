// Package eventcmd is the command line of the event stage.
package eventcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Stage determines the event and marks the workflows that it does not start.
type Stage struct {
	Event     string            `group:"Event" placeholder:"NAME" help:"The event to simulate. ${without_event=The default is the Buildkite build's, or else push, or workflow_dispatch if inputs are given.}"`
	EventPath string            `group:"Event" placeholder:"FILE" help:"An event snapshot or, with --event, a raw webhook body."`
	Activity  string            `group:"Event" placeholder:"TYPE" help:"The simulated event's activity type, such as labeled."`
	Schedule  string            `group:"Event" placeholder:"CRON" help:"The entry of on.schedule to simulate, by its cron expression."`
	Ref       string            `group:"Event" placeholder:"REF" help:"Treat the checkout as this branch, or as refs/tags/NAME."`
	Base      string            `group:"Event" placeholder:"REF" help:"Compare with this revision for path filters. Without it they count as matched."`
	Input     map[string]string `group:"Event" placeholder:"NAME=VALUE" mapsep:"none" help:"An input of workflow_dispatch or workflow_call."`
	InputFile []string          `group:"Event" placeholder:"FILE" sep:"none" help:"Read inputs from a dotenv file."`
	Var       map[string]string `group:"Event" placeholder:"NAME=VALUE" mapsep:"none" help:"A variable for the vars context."`
	VarFile   []string          `group:"Event" placeholder:"FILE" sep:"none" help:"Read variables from a dotenv file."`
}

// HasFlags reports whether any of the stage's flags is set.
func (f *Stage) HasFlags() bool { return !reflect.ValueOf(*f).IsZero() }

// LoadOptions returns the options that the flags specify, and reads their dotenv files.
func (f *Stage) LoadOptions(env *cli.Env) (event.Options, error) {
	inputs, inputErr := cli.MergeAssignments(f.InputFile, f.Input)
	variables, variableErr := cli.MergeAssignments(f.VarFile, f.Var)
	return event.Options{
		Name: f.Event, Path: f.EventPath, Activity: f.Activity, Schedule: f.Schedule, Ref: f.Ref, Base: f.Base,
		Inputs: inputs, Variables: stream.MergeVariables(env.Config.Variables, variables),
	}, cmp.Or(inputErr, variableErr)
}

// LoadBuildOptions is [Stage.LoadOptions] plus the Buildkite build, if the process is in one.
func (f *Stage) LoadBuildOptions(ctx context.Context, env *cli.Env) (event.Options, error) {
	opts, err := f.LoadOptions(env)
	if err != nil {
		return opts, err
	}
	opts.Logf = env.Logf
	opts.Snapshots = env.GetSnapshotStore()
	opts.Merge = env.Config.Event.PullRequestCommit == config.MergeCommit
	if !env.Offline {
		opts.Webhook = sync.OnceValues(func() (string, error) { return fetchWebhook(ctx) })
	}
	opts.Build, err = buildenv.FromEnv()
	return opts, err
}

// Apply implements [cli.Stage]. It does not change a stream that already has its event.
func (f *Stage) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	if len(s.Events) > 0 {
		if f.HasFlags() {
			return cli.WithHint(cli.NewUsageError(errors.New("the stream already has its event")), "give the event's flags to gha-event")
		}
		return nil
	}
	opts, err := f.LoadBuildOptions(ctx, env)
	if err != nil {
		return err
	}
	return ClassifyError(event.Run(ctx, s, opts))
}

// fetchWebhook returns the body of the webhook that created the build, or "" if there is none.
func fetchWebhook(ctx context.Context) (string, error) {
	client, err := agent.NewClientFromEnv()
	var body []byte
	if err == nil {
		body, err = client.FetchWebhook(ctx)
	}
	if err != nil && !errors.Is(err, agent.ErrNoWebhook) {
		return "", cli.WithHint(fmt.Errorf("reading the build's webhook: %w", err), "with --offline the event comes from the build's variables alone")
	}
	return string(body), nil
}

// ClassifyError marks err as a usage error if other flags or paths would prevent it.
func ClassifyError(err error) error {
	_, isUsageError := errors.AsType[*event.UsageError](err)
	_, isAmbiguous := errors.AsType[*stream.AmbiguityError](err)
	if isUsageError || isAmbiguous {
		return cli.NewUsageError(err)
	}
	return err
}
