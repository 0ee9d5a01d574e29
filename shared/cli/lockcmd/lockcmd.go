// Package lockcmd is the command line of the lock stage.
package lockcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// Stage resolves every `uses`.
type Stage struct {
	Frozen       bool `group:"Sources" help:"Take every remote source from gha.lock, and fail on any drift."`
	AllWorkflows bool `group:"Sources" help:"Also lock the workflows that the event does not trigger, so that --against also compares their actions."`
}

// Apply implements [cli.Stage].
func (f *Stage) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	return (&WritingStage{Stage: *f}).Apply(ctx, env, s)
}

// WritingStage is the stage with the flags that change the lockfile.
type WritingStage struct {
	Stage
	Write     bool     `group:"Sources" xor:"lockfile" help:"Write gha.lock, keeping its existing pins."`
	Update    []string `group:"Sources" xor:"lockfile" placeholder:"OWNER/NAME[@REF]" help:"Resolve this source again, and write gha.lock."`
	UpdateAll bool     `group:"Sources" xor:"lockfile" help:"Resolve every source again, and write gha.lock."`
}

// Apply implements [cli.Stage].
func (f *WritingStage) Apply(ctx context.Context, env *cli.Env, s *stream.Stream) error {
	if f.Frozen && (f.Write || f.UpdateAll || len(f.Update) > 0) {
		return cli.NewUsageError(errors.New("--frozen cannot be used while writing the lockfile"))
	}
	return RunWithStore(ctx, env, func(ctx context.Context, store *source.Store) error {
		return lock.Run(ctx, s, lock.Options{
			Resolve: true, Store: store, Snapshots: env.GetSnapshotStore(), AllWorkflows: f.AllWorkflows, Environ: os.Environ(),
			Frozen: f.Frozen, Write: f.Write, Update: f.Update, UpdateAll: f.UpdateAll,
		})
	})
}

// RunWithStore calls run with a new store. A signal cancels run instead of terminating the
// process, so that no partial download or private source remains on disk.
func RunWithStore(ctx context.Context, env *cli.Env, run func(context.Context, *source.Store) error) error {
	ctx, _, stop := cli.NotifyInterrupts(ctx)
	store := NewStore(env, true)
	err := errors.Join(run(ctx, store), store.DeletePrivateSources())
	stop()
	return cmp.Or(context.Cause(ctx), err)
}

// NewStore returns a store with the operator's settings, which is closed when the command exits.
func NewStore(env *cli.Env, showProgress bool) *source.Store {
	settings := env.Config.Sources
	options := source.Options{
		CacheDir: settings.CacheDir, CacheSize: int64(settings.CacheMiB) << 20,
		Offline: env.Offline, PrivateWorkflows: settings.PrivateReusableWorkflows,
		Mirror: os.Getenv("GHA_MIRROR"), Environ: os.Environ(), IsCacheShared: env.IsOnAgent(),
	}
	if showProgress && cli.IsTerminal(env.Stderr) {
		options.OnProgress = func(progress source.Progress) {
			fmt.Fprint(env.Stderr, "\r\x1b[K")
			if progress.FinishedCount < progress.StartedCount {
				fmt.Fprintf(env.Stderr, "fetching %d/%d %.50s", progress.FinishedCount, progress.StartedCount, diag.ToPrintable(progress.Source))
			}
		}
	}
	store := source.NewStore(options)
	env.OnExit(func() {
		if err := store.Close(); err != nil {
			env.Logf("warning: prune the source cache: %v", err)
		}
	})
	return store
}
