// Package compiler composes the stages that turn workflow files into admitted plans.
//
// [Compile] runs parse, event, lock, facts, plan and policy on a stream, and is the only
// place that knows their order and what each [Mode] means for them. To analyze the same
// workflows under several events, call [Parse] and [Lock] once, and then Compile on each
// [stream.Stream.Clone]. The gha-* tools call one stage each, and produce the same records.
package compiler

import (
	"context"
	"io/fs"

	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/facts"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Mode is the purpose of a compilation.
type Mode int

const (
	// Execute produces an admitted stream for one event.
	Execute Mode = iota
	// Analyze produces diagnostics and plans that cannot run. It computes no digest and no
	// admission, and whatever [Options.Event] does not specify is unknown, the event included.
	Analyze
)

// Options are the settings of the stages. Fields of the stages' own options that
// follow from Mode are overwritten.
type Options struct {
	Mode Mode
	// InProcess promises that an Execute stream is never written, so it needs no digests.
	InProcess bool

	// Targets are the workflow files to add to those that the stream has.
	Targets []parse.Target
	// Files, if not nil, replaces the stream's directory as the source of
	// workflows and local actions. It requires Analyze.
	Files fs.FS

	Config *config.Config
	Event  event.Options
	Lock   lock.Options
	// WithStore, if not nil, supplies Lock.Store for the duration of the lock stage.
	WithStore  func(ctx context.Context, run func(context.Context, *source.Store) error) error
	FactSource facts.Source // nil outside a Buildkite job
	Policy     policy.Options
	// Check, if not nil, can add diagnostics to the planned stream before the policy admits it.
	Check func(*stream.Stream) error
}

// Compile runs every stage on s. Problems in a workflow become diagnostics in s. An error
// concerns the whole stream, and may be an *[event.UsageError] or a *[stream.AmbiguityError].
func Compile(ctx context.Context, s *stream.Stream, opts Options) error {
	opts = opts.applyMode()
	Parse(s, opts)
	// Analysis locks first, so that an invalid input does not hide the lock stage's diagnostics.
	// Execution matches the event first, so that it downloads nothing for untriggered workflows.
	stages := []func(context.Context, *stream.Stream, Options) error{matchEvent, Lock}
	if opts.Mode == Analyze {
		stages[0], stages[1] = stages[1], stages[0]
	}
	for _, runStage := range append(stages, planJobs, verifyPlans) {
		if err := runStage(ctx, s, opts); err != nil {
			return err
		}
	}
	return nil
}

// Parse runs only the parse stage.
func Parse(s *stream.Stream, opts Options) {
	s.SkipDigests = opts.Mode == Analyze || opts.InProcess
	parse.RunFS(s, opts.Targets, opts.Files)
}

// Lock runs only the lock stage, which skips workflows that are already locked.
func Lock(ctx context.Context, s *stream.Stream, opts Options) error {
	lockOptions := opts.applyMode().Lock
	if opts.WithStore == nil {
		return lock.Run(ctx, s, lockOptions)
	}
	return opts.WithStore(ctx, func(ctx context.Context, store *source.Store) error {
		lockOptions.Store = store
		return lock.Run(ctx, s, lockOptions)
	})
}

func (o Options) applyMode() Options {
	isAnalysis := o.Mode == Analyze
	o.Event.SkipSelection = isAnalysis
	o.Event.Lenient = isAnalysis && o.Event.Path == ""
	o.Event.Any = o.Event.Lenient && o.Event.Name == ""
	o.Lock.SkipTrees = isAnalysis
	o.Lock.Files = o.Files
	o.Policy.IsValidation = isAnalysis
	return o
}

func matchEvent(ctx context.Context, s *stream.Stream, opts Options) error {
	if err := event.Run(ctx, s, opts.Event); err != nil || opts.Lock.AllWorkflows {
		return err
	}
	return s.CheckSelection()
}

func planJobs(ctx context.Context, s *stream.Stream, opts Options) error {
	if err := facts.Gather(ctx, s, opts.Config, opts.FactSource); err != nil {
		return err
	}
	return plan.Run(s, opts.Config.Runners)
}

func verifyPlans(_ context.Context, s *stream.Stream, opts Options) error {
	if opts.Check != nil {
		if err := opts.Check(s); err != nil {
			return err
		}
	}
	return policy.Run(s, opts.Policy)
}
