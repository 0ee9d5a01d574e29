// Package execcmd is the command line of the exec stage. It fills the options of a back end.
package execcmd

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/backend/local"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/lang/expr"
)

// Flags choose what to run and how.
type Flags struct {
	Job         []string `group:"Selection" placeholder:"ID" help:"Run only this job, and those that it needs."`
	Matrix      []string `group:"Selection" placeholder:"KEY=VALUE" sep:"none" help:"Run only the rows that have this value. Repeat a key to accept several values."`
	NeedsFrom   string   `group:"Selection" placeholder:"FILE" help:"Take the results of needed jobs from an earlier --results file."`
	FailIfEmpty bool     `group:"Selection" help:"Fail if no job runs, as when no workflow is triggered."`

	Secret     []string `group:"Running" placeholder:"NAME" sep:"none" help:"Offer a secret. Its value comes from the environment variable of that name."`
	SecretFile []string `group:"Running" placeholder:"FILE" sep:"none" help:"Offer the secrets in a dotenv file."`
	Approve    []string `group:"Running" placeholder:"ENVIRONMENT" sep:"none" help:"Run the jobs of this protected environment without asking."`
	PassEnv    []string `group:"Running" placeholder:"NAME" help:"Let steps inherit this environment variable. * matches anything."`
	Parallel   uint     `group:"Running" placeholder:"N" help:"Run at most this many jobs at once. The default is 8, or one a core if that is more."`
	Isolate    bool     `group:"Running" help:"Run each job in a rootless container, whose image follows from runs-on."`
	Results    string   `group:"Running" placeholder:"FILE" help:"Write the stream, with its results, to this file; - is stdout."`

	Verbose        bool `group:"Debugging" short:"v" help:"Show each step's script, inputs and environment."`
	Debug          bool `group:"Debugging" help:"Set RUNNER_DEBUG, and show debug messages."`
	Keep           bool `group:"Debugging" help:"Leave each job's workspace in place."`
	ShellOnFailure bool `group:"Debugging" help:"Open a shell in the environment of a step that fails."`
}

// readSecrets returns the secrets of --secret and --secret-file, by upper-case name.
func (f *Flags) readSecrets() (map[string]string, error) {
	fromEnv := map[string]string{}
	for _, name := range f.Secret {
		value, ok := os.LookupEnv(name)
		if !expr.IsName(name) {
			// The argument may hold a value, so it is not repeated.
			return nil, cli.WithHint(cli.NewUsageError(errors.New("--secret takes only a name")), "other users can see arguments: export NAME=VALUE, then pass --secret NAME")
		} else if !ok {
			return nil, cli.WithHint(cli.NewUsageError(fmt.Errorf("--secret %s: no such environment variable", name)), "export it first")
		}
		if err := cli.CheckUTF8("--secret "+name, value); err != nil {
			return nil, err
		}
		fromEnv[name] = value
	}
	assignments, err := cli.MergeAssignments(f.SecretFile, fromEnv)
	secrets := make(map[string]string, len(assignments))
	for _, name := range slices.Sorted(maps.Keys(assignments)) {
		secrets[strings.ToUpper(name)] = assignments[name]
	}
	return secrets, err
}

func (f *Flags) buildFilter() (jobstate.Filter, error) {
	filter := jobstate.Filter{JobIDs: f.Job, Matrix: jobstate.MatrixFilter{}}
	for _, pair := range f.Matrix {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return filter, cli.NewUsageError(fmt.Errorf("--matrix: expected KEY=VALUE, got %q", pair))
		}
		filter.Matrix[key] = append(filter.Matrix[key], value)
	}
	if f.NeedsFrom == "" {
		return filter, nil
	}
	var err error
	filter.PreviousResults, err = local.ReadResults(f.NeedsFrom)
	if errors.As(err, new(*fs.PathError)) {
		return filter, cli.NewUsageError(err)
	}
	return filter, err
}
