package local

import (
	"context"
	"io"

	"github.com/gha-project/gha/shared/backend/local/console"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options configure [Run]. Runner.Config and Log are required.
type Options struct {
	Filter jobstate.Filter
	// FailIfEmpty fails a run in which no job runs, even if GitHub would run none either.
	FailIfEmpty bool

	// Runner has the operator's configuration. [Run] sets its Policy, WorkingTree, Snapshots and OnFailure.
	Runner runner.Options
	// Snapshots is required if a job checks out the repository or uses a local action.
	Snapshots *snapshot.Store
	// Secrets are by upper-case name. GITHUB_TOKEN is the token, and reaches only the jobs that were granted it.
	Secrets map[string]string
	// SecretFiles are the files from which Secrets were read. No snapshot may contain them.
	SecretFiles []string
	// ApprovedEnvironments are the protected environments to run without a prompt.
	ApprovedEnvironments []string
	MaxParallelJobs      int // 0 selects the configured or default limit
	Isolate              bool
	ShellOnFailure       bool
	// LockDir holds the lock files that coordinate the runs of one user.
	LockDir string
	// KillCtx also cancels the jobs and steps that run after a cancellation. It may be nil.
	KillCtx context.Context

	Log         io.Writer
	Console     console.Options
	ProgramName string   // starts each of the run's own log lines
	Terminal    Terminal // nil if no user is present

	// StreamWriters receive the stream, with each result as soon as it exists.
	StreamWriters []io.Writer
	// ResultsFile, if set, is replaced with the stream and its results when the run ends.
	ResultsFile string
	// RetainResults keeps the results in ResultsFile of the jobs that do not run again.
	RetainResults bool

	// WrapJob, if set, is called in the goroutine of each job, and must call run.
	WrapJob func(run func() *stream.Result) *stream.Result
}

// A Terminal interacts with the user. The console is paused during each call.
type Terminal interface {
	// Confirm asks a yes-or-no question. It returns [ErrNoTerminal] if it cannot.
	Confirm(ctx context.Context, question string) (bool, error)
	// OpenShell runs an interactive shell in the directory and environment of a failed step.
	OpenShell(ctx context.Context, stepName string, failed process.Command) error
}

// An OptionError reports [Options] that do not fit the stream or this machine.
type OptionError struct{ error }

func (e *OptionError) Unwrap() error { return e.error }

// An AdmissionError reports a stream that is not exactly what was admitted.
type AdmissionError struct{ error }

func (e *AdmissionError) Unwrap() error { return e.error }
