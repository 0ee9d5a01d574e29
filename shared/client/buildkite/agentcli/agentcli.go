// Package agentcli runs the commands of `buildkite-agent`, which retry internally.
//
// Unlike the agent package it links no HTTP client, so tools that import it start faster.
package agentcli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Program is buildkite-agent, with the job's environment. It is safe for concurrent use.
type Program struct {
	Path    string // absolute
	Environ []string
}

// FindProgram locates buildkite-agent in PATH. Call it before any step can change PATH.
func FindProgram() (*Program, error) {
	path, err := exec.LookPath("buildkite-agent")
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	return &Program{path, os.Environ()}, nil
}

// A StatusError is a response from Buildkite whose status is not 2xx.
type StatusError struct {
	Status  int
	Text    string // such as "Not Found"
	Message string // from the response body, if it has one
	// RetryAfter is the delay in the Retry-After header, or nil if that is absent or malformed.
	RetryAfter *time.Duration
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%d %s: %s", e.Status, e.Text, e.Message), ": ")
}

// A Command is one run of buildkite-agent. Secrets and users' text go on Stdin, never in Args.
type Command struct {
	Args  []string
	Stdin io.Reader
	Dir   string
	Env   []string // added to the job's environment
}

// An Error is a command that failed. If the cause was a response from Buildkite, it wraps a *[StatusError].
type Error struct {
	Command  string // such as "artifact download"
	ExitCode int
	Message  string // the fatal message, or else the last line of stderr
	Status   *StatusError
}

func (e *Error) Error() string {
	return fmt.Sprintf("buildkite-agent %s: %s", e.Command, cmp.Or(e.Message, fmt.Sprint("exit status ", e.ExitCode)))
}

func (e *Error) Unwrap() error {
	if e.Status == nil {
		return nil
	}
	return e.Status
}

// Run runs a command and returns its stdout. A non-zero exit is a *[Error].
func (p *Program) Run(ctx context.Context, command Command) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Path, command.Args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = command.Dir, command.Stdin, &stderr, time.Second
	cmd.Env = slices.Concat(p.Environ, []string{"BUILDKITE_AGENT_NO_COLOR=true"}, command.Env)
	output, err := cmd.Output()
	exitErr, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return output, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case !hasExited:
		return nil, fmt.Errorf("running buildkite-agent: %w", err)
	}
	name := command.Args[:1]
	if len(command.Args) > 1 && !strings.HasPrefix(command.Args[1], "-") {
		name = command.Args[:2]
	}
	return nil, parseError(strings.Join(name, " "), exitErr.ExitCode(), stderr.String())
}

// parseError extracts the cause of a failure from stderr, the only place where the agent reports it.
func parseError(name string, exitCode int, stderr string) *Error {
	stderr = strings.TrimSpace(stderr)
	message := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	if i := strings.LastIndex(stderr, "fatal: "); i >= 0 {
		message = stderr[i+len("fatal: "):]
	}
	commandErr := &Error{Command: name, ExitCode: exitCode, Message: message}
	if match := regexp.MustCompile(`(?:GET|POST|PUT|DELETE) \S+: (\d{3}) ?([\w ]*)(?:: (.*))?`).FindStringSubmatch(message); match != nil {
		status, _ := strconv.Atoi(match[1])
		commandErr.Status = &StatusError{Status: status, Text: match[2], Message: match[3]}
	}
	return commandErr
}

// MetaData returns the build's meta-data value for key, or "". Any job can
// write meta-data, so it must never carry authority or results.
func (p *Program) MetaData(ctx context.Context, key string) (string, error) {
	output, err := p.Run(ctx, Command{Args: []string{"meta-data", "get", key, "--default", ""}})
	return strings.TrimSuffix(string(output), "\n"), err // v4 adds the newline
}

// SetMetaData sets a meta-data value of the build.
func (p *Program) SetMetaData(ctx context.Context, key, value string) error {
	_, err := p.Run(ctx, Command{Args: []string{"meta-data", "set", key}, Stdin: strings.NewReader(value)})
	return err
}
