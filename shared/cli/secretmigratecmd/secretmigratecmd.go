// Package secretmigratecmd is the command line of gha-secret-migrate. No other tool
// imports it, which keeps the two REST clients out of them.
package secretmigratecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gha-project/gha/shared/app/secretmigrate"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/cli"
)

// Repositories are the flags of every command.
type Repositories struct {
	Dirs         []string `arg:"" optional:"" name:"dir" help:"Checkouts, or - for those of a stream on stdin. The default is this one."`
	Repository   string   `group:"Repositories" placeholder:"OWNER/NAME" help:"The repository on GitHub. The default is the checkout's origin."`
	Batch        string   `group:"Repositories" placeholder:"FILE" help:"Read requests, or an earlier command's results, as JSON Lines; - is stdin."`
	Parallel     uint8    `group:"Repositories" placeholder:"N" default:"8" help:"Work on this many repositories at once. The default is ${default}."`
	Organization string   `group:"Buildkite" placeholder:"SLUG" env:"BUILDKITE_ORGANIZATION_SLUG" help:"The Buildkite organization."`
}

// Selection holds the flags that select secrets and their destination. In a batch, they are the defaults of each request.
type Selection struct {
	Pipeline []string `group:"Buildkite" placeholder:"SLUG" help:"A pipeline that may read the secrets. The default is the one that builds the repository."`
	Cluster  string   `group:"Buildkite" placeholder:"UUID" help:"The cluster. The default is the pipeline's."`
	Policy   string   `group:"Buildkite" placeholder:"FILE" help:"The access policy, in YAML. The default admits only the pipelines. An environment's secrets are also limited to its branches."`

	Secret  []string `group:"Secrets" placeholder:"[ENVIRONMENT/]NAME" help:"A secret, or a glob of them. '*' is all outside environments, and '*/*' all inside."`
	Used    bool     `group:"Secrets" help:"The secrets that the checkout's workflows read, under any event."`
	Except  []string `group:"Secrets" placeholder:"[ENVIRONMENT/]NAME" help:"Leave these out."`
	Partial bool     `group:"Secrets" help:"Only warn if a workflow reads secrets that cannot be named or moved."`
}

// Prepare writes the workflows.
type Prepare struct {
	Repositories
	Selection
	RunsOn string `placeholder:"LABEL" default:"ubuntu-latest" help:"GitHub's runner for the workflow: Linux or macOS, with python3."`
	DryRun bool   `help:"Check everything, and write nothing."`
}

// GetUsage implements [cli.Command].
func (*Prepare) GetUsage() (about, examples string) {
	return `Write the workflows that will send secrets to Buildkite.

With no secrets named, it takes those that a stream on stdin uses, or asks on a terminal; a request in a batch takes those that its checkout uses. It never replaces a file.`, `
gha-secret-migrate prepare --organization acme --used
gha-secret-migrate prepare --secret NPM_TOKEN --secret 'AWS_*' --secret 'production/*'
gha-parse repos/* | gha-secret-migrate prepare > prepared.jsonl
gha-secret-migrate prepare --batch repositories.jsonl --dry-run`
}

// Run implements [cli.Command].
func (c *Prepare) Run(ctx context.Context, env *cli.Env) error {
	opts := secretmigrate.Options{RunsOn: c.RunsOn, DryRun: c.DryRun, Partial: c.Partial}
	if len(c.Secret) == 0 && !c.Used && c.Batch == "" && !slices.Contains(c.Dirs, "-") {
		switch isTerminal := cli.IsTerminal(env.Stdin); {
		case isTerminal && len(c.Dirs) <= 1:
			opts.Choose = func(all []secretmigrate.Secret) ([]string, error) { return promptForSecrets(env, all) }
		case !isTerminal && len(c.Dirs) == 0:
			c.Dirs = []string{"-"}
		default:
			return cli.WithHint(cli.NewUsageError(errors.New("no secrets are named")), namingHint)
		}
	}
	requests, err := c.buildRequests(env, &c.Selection)
	if err != nil {
		return err
	}
	for i := range requests {
		requests[i].Used = requests[i].Used || len(requests[i].Secrets) == 0 && opts.Choose == nil
	}
	return c.runSession(ctx, env, opts, requests, (*secretmigrate.Session).Prepare)
}

const namingHint = "pass --used or --secret NAME, or pipe gha-parse into this command"

// Run starts the workflows.
type Run struct {
	Repositories
	Wait    bool          `help:"Follow each run to its end, and confirm that the secrets exist."`
	Timeout time.Duration `placeholder:"TIME" default:"15m" help:"With --wait, give up on a run after this long. The default is ${default}."`
	Pace    time.Duration `placeholder:"TIME" default:"1s" help:"Leave this long between two dispatches. GitHub asks for ${default}, the default."`
	DryRun  bool          `help:"Check everything, and grant and start nothing."`
}

// GetUsage implements [cli.Command].
func (*Run) GetUsage() (about, examples string) {
	return `Give each committed workflow a one-use grant, and start it.

A workflow must be the same in the checkout and on the default branch. Those whose secrets have arrived are left alone, so running it again finishes what is left.`, `
gha-secret-migrate run --wait
gha-secret-migrate run --wait --batch prepared.jsonl > results.jsonl`
}

// Run implements [cli.Command].
func (c *Run) Run(ctx context.Context, env *cli.Env) error {
	opts := secretmigrate.Options{DryRun: c.DryRun, Pace: c.Pace}
	if c.Timeout <= 0 {
		return cli.NewUsageError(errors.New("--timeout must be more than 0"))
	} else if c.Wait {
		opts.Wait = c.Timeout
	}
	requests, err := c.readRequests(env)
	if err != nil {
		return err
	}
	return c.runSession(ctx, env, opts, requests, (*secretmigrate.Session).Run)
}

// Status compares both sides.
type Status struct {
	Repositories
	Selection
}

// GetUsage implements [cli.Command].
func (*Status) GetUsage() (about, examples string) {
	return `Compare the names on GitHub with those on Buildkite.

It looks at every secret unless some are named, and exits with 1 if any is missing, stale or cannot be moved.`, `
gha-secret-migrate status --used
gha-secret-migrate status --repository acme/widgets
gha-secret-migrate status --batch prepared.jsonl | jq -r 'select(.result != "complete").repository'`
}

// Run implements [cli.Command].
func (c *Status) Run(ctx context.Context, env *cli.Env) error {
	requests, err := c.buildRequests(env, &c.Selection)
	if err != nil {
		return err
	}
	return c.runSession(ctx, env, secretmigrate.Options{Partial: c.Partial}, requests, (*secretmigrate.Session).Status)
}

// buildRequests returns the requests with the selection's flags applied.
func (f *Repositories) buildRequests(env *cli.Env, s *Selection) ([]secretmigrate.Request, error) {
	policy, err := s.readPolicy()
	if err == nil {
		err = (&secretmigrate.Request{Dir: ".", Cluster: s.Cluster, Secrets: s.Secret, Except: s.Except}).Check()
	}
	if err == nil && f.Organization == "" {
		err = cli.WithHint(errors.New("no Buildkite organization is named"), "pass --organization, or set BUILDKITE_ORGANIZATION_SLUG")
	}
	if err != nil {
		return nil, cli.NewUsageError(err)
	}
	requests, err := f.readRequests(env)
	for i := range requests {
		r := &requests[i]
		r.Cluster, r.Policy = cmp.Or(r.Cluster, s.Cluster), cmp.Or(r.Policy, policy)
		r.Used, r.Except = r.Used || s.Used && len(r.Secrets) == 0, slices.Concat(r.Except, s.Except)
		if len(r.Pipelines) == 0 {
			r.Pipelines = s.Pipeline
		}
		if len(r.Secrets) == 0 {
			r.Secrets = s.Secret
		}
	}
	return requests, err
}

func (s *Selection) readPolicy() (string, error) {
	if s.Policy == "" {
		return "", nil
	}
	text, err := textfile.ReadFile(s.Policy, 1<<20)
	if err != nil {
		return "", fmt.Errorf("--policy: %w", err)
	}
	policy, err := secretmigrate.ParsePolicy(text)
	if err != nil {
		return "", fmt.Errorf("the policy in %s: %w", s.Policy, err)
	}
	return policy.String(), nil
}

type sessionCommand func(*secretmigrate.Session, context.Context, []secretmigrate.Request) []*secretmigrate.Result

func (f *Repositories) runSession(ctx context.Context, env *cli.Env, opts secretmigrate.Options, requests []secretmigrate.Request, runCommand sessionCommand) error {
	opts.Organization, opts.Parallel = f.Organization, int(f.Parallel)
	opts.GitHubToken, opts.BuildkiteToken = cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN")), os.Getenv("BUILDKITE_API_TOKEN")
	switch err := opts.Check(); {
	case err != nil:
		return cli.NewUsageError(err)
	case f.Parallel < 1 || f.Parallel > 100: // GitHub allows no more requests at once
		return cli.NewUsageError(errors.New("--parallel must be from 1 to 100"))
	case env.Offline:
		return cli.NewUsageError(errors.New("this command needs GitHub and Buildkite, so it cannot be --offline"))
	case opts.GitHubToken == "":
		return cli.WithHint(cli.NewUsageError(errors.New("GH_TOKEN is not set")), "export GH_TOKEN=$(gh auth token)")
	case opts.BuildkiteToken == "":
		return cli.WithHint(cli.NewUsageError(errors.New("BUILDKITE_API_TOKEN is not set")), "the token needs the scopes read_pipelines, read_secrets_details and write_secrets")
	}
	line := &statusLine{env: env, isEnabled: cli.IsTerminal(env.Stderr) && opts.Choose == nil}
	opts.Progress, opts.Paused = line.showProgress, line.reportRateLimit
	session, err := secretmigrate.New(opts)
	if err != nil {
		return err
	}
	if opts.Choose == nil { // at a prompt, Ctrl-C should simply end the process
		var stop func()
		ctx, _, stop = cli.NotifyInterrupts(ctx)
		defer stop()
	}
	results := runCommand(session, ctx, requests)
	line.showText("")
	return reportResults(env, results)
}
