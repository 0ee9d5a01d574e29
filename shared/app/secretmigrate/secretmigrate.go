// Package secretmigrate copies GitHub Actions secrets to a Buildkite cluster.
//
// [Session.Prepare] writes a workflow that sends the chosen secrets straight
// from GitHub to Buildkite. Once it is committed, [Session.Run] gives it a
// one-use grant and starts it, and [Session.Status] compares the two sides.
// Each accepts many repositories: a failure is recorded in that repository's [Result] and does not
// stop the others. The package handles only the names of secrets. It never commits, pushes or deletes.
package secretmigrate

import (
	"context"
	"errors"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Request names a repository, the secrets to copy from it, and their destination.
type Request struct {
	Repository string `json:"repository,omitempty"` // OWNER/NAME; the default is Dir's origin
	Dir        string `json:"dir,omitempty"`        // its checkout

	// Pipelines, by slug, are those that are to read the secrets. The default is the one that builds the repository.
	Pipelines []string `json:"pipelines,omitempty"`
	Cluster   string   `json:"cluster,omitempty"`
	Policy    string   `json:"policy,omitempty"` // YAML

	// Secrets and Except are patterns, as [Secret.Matches] reads them. Used adds what the workflows read.
	Secrets []string `json:"secrets,omitempty"`
	Except  []string `json:"except,omitempty"`
	Used    bool     `json:"used,omitempty"`
	// Workflows, if not nil, replace those in Dir.
	Workflows *stream.Stream `json:"-"`
	// IsComplete is true if a previous command found nothing left to copy, so a missing workflow is not an error.
	IsComplete bool `json:"-"`
}

// Outcome summarizes a [Result].
type Outcome string

// The outcomes. Those up to Complete are a success.
const (
	Prepared   Outcome = "prepared"   // workflows wait to be committed and run
	Checked    Outcome = "checked"    // a dry run found no error
	Dispatched Outcome = "dispatched" // workflows were started, and not waited for
	Migrated   Outcome = "migrated"   // they ran, and the names exist
	Complete   Outcome = "complete"   // nothing was left to do
	Incomplete Outcome = "incomplete" // the two sides differ
	Conflict   Outcome = "conflict"   // a name is taken, or claimed twice
	Failed     Outcome = "failed"
)

// IsSuccess reports whether the outcome is a success.
func (o Outcome) IsSuccess() bool { return o != Incomplete && o != Conflict && o != Failed }

// A Result is the outcome of a request. It embeds the request, so that it can be the input of the next command.
type Result struct {
	Request
	Outcome  Outcome  `json:"result"`
	Error    string   `json:"error,omitempty"`
	Hint     string   `json:"hint,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Names    []Secret `json:"names,omitempty"`
	Files    []*File  `json:"files,omitempty"`
}

// A File is one migration workflow.
type File struct {
	Path    string  `json:"path"`
	Outcome Outcome `json:"result,omitempty"`
	New     bool    `json:"new,omitempty"` // this command wrote it, or in a dry run would have
	RunURL  string  `json:"run_url,omitempty"`

	manifest *Manifest
	text     string
}

// Options apply to all requests of a session.
type Options struct {
	Organization                string // Buildkite's
	GitHubToken, BuildkiteToken string
	Transport                   http.RoundTripper

	Parallel int
	DryRun   bool
	// Partial turns the error for a secret that cannot be determined or copied into a warning.
	Partial bool
	RunsOn  string        // the label for new workflows
	Wait    time.Duration // timeout for each workflow run; 0 disables waiting
	Pace    time.Duration // minimum interval between two dispatches

	// Choose returns patterns for a request that has none, given the repository's secrets.
	Choose func([]Secret) ([]string, error)
	// Progress and Paused are called from any goroutine.
	Progress func(operation string, done, total int)
	Paused   func(host string, wait time.Duration)
}

// A Session holds one command's clients for GitHub and Buildkite.
type Session struct {
	Options
	github          *gitHub
	buildkite       *buildkiteAPI
	dispatchLimiter httpclient.RateLimiter
}

// New returns a session. It makes no request.
func New(opts Options) (*Session, error) {
	github, githubErr := newGitHub(opts)
	buildkite, buildkiteErr := newBuildkite(opts)
	return &Session{Options: opts, github: github, buildkite: buildkite}, errors.Join(githubErr, buildkiteErr)
}

// A task is the state of one request while it is processed.
type task struct {
	*Result
	repo   *repository
	target target
	// environmentPolicies caches the results of [Session.resolvePolicy].
	environmentPolicies map[string]Policy
}

func newTasks(requests []Request) (tasks []*task, results []*Result) {
	for _, request := range requests {
		result := &Result{Request: request}
		tasks, results = append(tasks, &task{Result: result}), append(results, result)
	}
	return tasks, results
}

// runStep runs step concurrently for each task that has not failed.
func (s *Session) runStep(ctx context.Context, operation string, tasks []*task, step func(context.Context, *task) error) {
	finished := make(chan struct{})
	go func() {
		var group errgroup.Group
		group.SetLimit(max(s.Parallel, 1))
		for _, t := range tasks {
			group.Go(func() error {
				if t.Error == "" {
					t.recordError(runUnlessCancelled(ctx, t, step))
				}
				finished <- struct{}{}
				return nil
			})
		}
	}()
	for done := range len(tasks) {
		s.Progress(operation, done, len(tasks))
		<-finished
	}
}

// runUnlessCancelled runs step, and reports any failure after ctx is cancelled as an interruption.
func runUnlessCancelled[T any](ctx context.Context, subject T, step func(context.Context, T) error) (err error) {
	if err = ctx.Err(); err == nil {
		err = step(ctx, subject)
	}
	if err != nil && ctx.Err() != nil {
		return hint.Wrap(errors.New("interrupted"), "run the command again to finish")
	}
	return err
}
