package main

import (
	"context"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/eventcmd"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/cli/parsecmd"
	"github.com/gha-project/gha/shared/cli/plancmd"
	"github.com/gha-project/gha/shared/cli/verifycmd"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/model/stream"
)

// compileFlags are the flags of the stages from gha-parse to gha-verify.
type compileFlags struct {
	Parse  parsecmd.Stage  `embed:""`
	Event  eventcmd.Stage  `embed:""`
	Lock   lockcmd.Stage   `embed:""`
	Verify verifycmd.Stage `embed:""`

	inProcess bool // see [compiler.Options]
}

// Apply implements [cli.Stage] by compiling for execution.
func (f *compileFlags) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	targets, err := f.Parse.FindTargets(ctx, env, s)
	if err != nil {
		return err
	}
	eventOptions, err := f.Event.LoadBuildOptions(ctx, env)
	if err != nil {
		return err
	}
	policyOptions, err := f.Verify.LoadOptions(env)
	if err != nil {
		return err
	}
	return eventcmd.ClassifyError(compiler.Compile(ctx, s, compiler.Options{
		Mode:      compiler.Execute,
		InProcess: f.inProcess,
		Targets:   targets,
		Config:    env.Config,
		Event:     eventOptions,
		Lock:      lock.Options{Resolve: true, Snapshots: env.GetSnapshotStore(), Frozen: f.Lock.Frozen, AllWorkflows: f.Lock.AllWorkflows},
		WithStore: func(ctx context.Context, run func(context.Context, *source.Store) error) error {
			return lockcmd.RunWithStore(ctx, env, run)
		},
		FactSource: plancmd.NewFactSource(env),
		Policy:     policyOptions,
		Check:      func(s *stream.Stream) error { return f.Verify.CompareWithBaseline(env, s) },
	}))
}
