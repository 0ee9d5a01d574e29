package execcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/gha-project/gha/shared/backend/local"
	"github.com/gha-project/gha/shared/backend/local/console"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/crashreport"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/client/nodejs"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/checkout"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Execute runs the admitted plans of s, and writes the stream with their results to out and to --results.
func (f *Flags) Execute(ctx context.Context, env *cli.Env, s *stream.Stream, out io.Writer) (err error) {
	defer crashreport.ReportCrash(env, &err)
	options, err := f.buildOptions(env)
	if err != nil {
		return err
	}
	outputs, closeOutputs, err := f.openOutputs(env, out, &options)
	if err != nil {
		return cli.NewUsageError(err)
	}
	defer closeOutputs()

	// A closed pipe must not end the process before its jobs are cleaned up. Steps would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, killCtx, stop := cli.NotifyInterrupts(ctx)
	defer stop()
	log := newInterruptibleWriter(killCtx, env.Stderr)
	env.Stderr, options.Log, options.KillCtx = log, log, killCtx
	for _, w := range outputs {
		options.StreamWriters = append(options.StreamWriters, newInterruptibleWriter(killCtx, w))
	}

	summary, err := local.Run(ctx, s, options)
	for _, result := range summary.Results {
		crashreport.ReportOutage(env, result)
	}
	if logErr := log.checkDataLoss(); err == nil && logErr != nil {
		return fmt.Errorf("writing the log: %w", logErr)
	}
	if summary.Interrupted && !errors.Is(err, local.ErrRunFailed) {
		env.Logf("%v", err) // cli would write to the raw stderr, which may be blocked
		return cli.ErrReported
	}
	return convertError(err)
}

// buildOptions returns the options that need no file to be opened and no signal handler.
func (f *Flags) buildOptions(env *cli.Env) (local.Options, error) {
	secrets, secretErr := f.readSecrets()
	filter, filterErr := f.buildFilter()
	options := local.Options{
		Filter: filter, FailIfEmpty: f.FailIfEmpty,
		Runner:    f.newRunnerOptions(env, config.Policy{}),
		Snapshots: env.GetSnapshotStore(),
		Secrets:   secrets, SecretFiles: f.SecretFile, ApprovedEnvironments: f.Approve,
		MaxParallelJobs: int(f.Parallel), Isolate: f.Isolate, ShellOnFailure: f.ShellOnFailure,
		Console: console.DetectOptions(env.Stderr, os.Getenv), ProgramName: env.Name,
		Terminal: terminal{env.Stdin, env.Stderr, env.StdinUsed},
		WrapJob: func(run func() *stream.Result) *stream.Result {
			defer crashreport.ReportCrash(env, nil)
			return run()
		},
	}
	options.Snapshots.ExcludeFiles(f.SecretFile...)
	options.Console.Verbose = f.Verbose || f.Debug
	// No key configures this directory: runs with different configuration files must agree on it.
	if cacheDir, err := os.UserCacheDir(); err == nil {
		options.LockDir = filepath.Join(cacheDir, "gha", "locks")
	}
	return options, cmp.Or(secretErr, filterErr)
}

// openOutputs returns the writers that receive the stream during the run. If --results
// names a regular or new file, it sets options.ResultsFile instead of opening it.
func (f *Flags) openOutputs(env *cli.Env, out io.Writer, options *local.Options) (_ []io.Writer, closeOutputs func(), _ error) {
	if f.Results == "-" {
		return []io.Writer{env.Stdout}, func() {}, nil
	}
	var outputs []io.Writer
	if out != io.Discard {
		outputs = append(outputs, out)
	}
	info, err := os.Stat(f.Results)
	if err != nil || info.Mode().IsRegular() {
		needsInfo, needsErr := os.Stat(f.NeedsFrom)
		options.ResultsFile = f.Results
		options.RetainResults = err == nil && needsErr == nil && os.SameFile(info, needsInfo)
		return outputs, func() {}, nil
	}
	device, err := os.OpenFile(f.Results, os.O_WRONLY, 0)
	if err != nil {
		return nil, nil, err
	}
	return append(outputs, device), func() { device.Close() }, nil
}

// convertError gives an error of [local.Run] its exit status and hint.
func convertError(err error) error {
	switch {
	case errors.Is(err, local.ErrRunFailed):
		return cli.ErrReported
	case errors.As(err, new(*local.OptionError)), errors.As(err, new(*stream.AmbiguityError)):
		return cli.NewUsageError(err)
	case errors.Is(err, policy.ErrNotAdmitted):
		return cli.WithHint(err, "put gha-verify before gha-exec")
	case errors.As(err, new(*local.AdmissionError)):
		return cli.WithHint(err, "filter a stream before gha-verify, or select with --job")
	}
	return err
}

// newRunnerOptions returns the options that both back ends share.
func (f *Flags) newRunnerOptions(env *cli.Env, rules config.Policy) runner.Options {
	settings := *env.Config
	settings.Run.PassEnv = append(f.PassEnv, settings.Run.PassEnv...)
	nodeFinder := nodejs.NewFinder(nodejs.Options{
		Path: settings.Node.Path, Mirror: settings.Node.Mirror, Version: settings.Node.Version, SHA256: settings.Node.SHA256,
		CacheDir: settings.Sources.CacheDir, IsCacheShared: env.IsOnAgent(), Offline: env.Offline,
		Warn: func(message string) { env.Logf("warning: %s", message) },
	})
	env.OnExit(nodeFinder.Close)
	return runner.Options{
		Config: &settings, Policy: rules,
		Sources: lockcmd.NewStore(env, false),
		NodeJS:  nodeFinder,
		Environ: os.Environ(), Tools: checkout.FindTools(os.Getenv("PATH")),
		Mirror: os.Getenv("GHA_MIRROR"), Offline: env.Offline,
		Debug: f.Debug, Keep: f.Keep,
	}
}
