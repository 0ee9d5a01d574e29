// Package gitcmd starts installed Git. No other package does.
//
// [New] takes an [EnvPolicy], so every caller states which of the user's variables and
// configuration Git may read. Under every policy Git never prompts on the terminal.
package gitcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/process"
)

// pipeCloseTimeout bounds the wait for a child of Git that keeps its output open after Git has exited.
const pipeCloseTimeout = 5 * time.Second

// A Runner runs Git commands. It is an immutable value: each With method returns a modified copy.
type Runner struct {
	program  string
	dir      string
	env      []string // a later entry replaces an earlier one
	settings []Setting
	stdin    io.Reader
	log      io.Writer
	group    *process.Group
}

// New returns a Runner for the git on PATH, with the variables of environ that policy keeps.
func New(policy EnvPolicy, environ []string) Runner {
	return Runner{program: "git", env: policy.buildEnv(environ)}
}

// WithProgram selects the executable, such as an absolute path of git or git-lfs.
func (r Runner) WithProgram(path string) Runner {
	r.program = path
	return r
}

// WithDir sets the working directory.
func (r Runner) WithDir(dir string) Runner {
	r.dir = dir
	return r
}

// WithEnv adds NAME=VALUE entries, which the policy does not filter.
func (r Runner) WithEnv(entries ...string) Runner {
	r.env = slices.Concat(r.env, entries)
	return r
}

// WithConfig adds settings that override all other configuration. They are
// passed in the environment, so they are in no file and no process list.
func (r Runner) WithConfig(settings ...Setting) Runner {
	r.settings = slices.Concat(r.settings, settings)
	return r
}

// WithStdin sets standard input. A command that has one runs outside the group of [Runner.WithGroup].
func (r Runner) WithStdin(stdin io.Reader) Runner {
	r.stdin = stdin
	return r
}

// WithLog sends standard error, and the standard output of [Runner.Run], to log. [ExitError.Stderr] is then empty.
func (r Runner) WithLog(log io.Writer) Runner {
	r.log = log
	return r
}

// WithGroup runs commands in group, so that cancellation also ends Git's child
// processes. Use it for network commands, whose transport helper can outlive Git.
func (r Runner) WithGroup(group *process.Group) Runner {
	r.group = group
	return r
}

// Dir returns the working directory.
func (r Runner) Dir() string { return r.dir }

// An ExitError is a command that exited with a nonzero code.
type ExitError struct {
	Command  string // such as "git fetch"
	ExitCode int
	Stderr   string
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("%s failed with exit code %d", e.Command, e.ExitCode)
	}
	return e.Command + ": " + strings.Join(strings.Fields(e.Stderr), " ")
}

// HasExitCode reports whether err is an [ExitError] with exitCode.
func HasExitCode(err error, exitCode int) bool {
	exitErr, ok := errors.AsType[*ExitError](err)
	return ok && exitErr.ExitCode == exitCode
}

// Run runs a command whose output is not needed. A nonzero exit code is an *[ExitError].
func (r Runner) Run(ctx context.Context, args ...string) error { return r.Stream(ctx, r.log, args...) }

// Output runs a command and returns its standard output without the final newline, even if it fails.
func (r Runner) Output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := r.Stream(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// Query is [Runner.Output] for a command whose exit code 1 means "not found". It then returns "" and no error.
func (r Runner) Query(ctx context.Context, args ...string) (string, error) {
	output, err := r.Output(ctx, args...)
	if HasExitCode(err, 1) {
		return "", nil
	}
	return output, err
}

// Stream runs a command and copies its standard output to stdout.
func (r Runner) Stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var captured bytes.Buffer
	exitCode, err := r.execute(ctx, args, stdout, cmp.Or[io.Writer](r.log, &captured))
	if err == nil && exitCode != 0 {
		return &ExitError{r.describeCommand(args), exitCode, strings.TrimSpace(captured.String())}
	}
	return err
}

// Command returns an unstarted command, for a caller that needs its pipes. The log and the group are not used.
func (r Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.WaitDelay = r.dir, r.buildEnv(), r.stdin, pipeCloseTimeout
	return cmd
}

func (r Runner) execute(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int, err error) {
	if r.group != nil && r.stdin == nil {
		return r.group.Run(ctx, process.Command{
			Args: append([]string{r.program}, args...), Dir: r.dir, Env: r.buildEnv(), Stdout: stdout, Stderr: stderr,
		})
	}
	cmd := r.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err = cmd.Run()
	if err == nil {
		return 0, nil
	}
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		return exitErr.ExitCode(), nil
	}
	return -1, fmt.Errorf("%s: %w", r.describeCommand(args), cmp.Or(context.Cause(ctx), err))
}

func (r Runner) buildEnv() []string {
	return process.DedupeEnv(slices.Concat(r.env, encodeSettings(r.env, r.settings)))
}

// describeCommand returns the program and its subcommand. It omits the other arguments, which can hold a URL with a password.
func (r Runner) describeCommand(args []string) string {
	name := filepath.Base(r.program)
	if index := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") }); index >= 0 {
		return name + " " + args[index]
	}
	return name
}
