// Package process runs the processes of a job and kills all of them when the job ends.
//
// A [Group] represents one job. [Group.Run] returns when a command's main process has exited and its output has
// been delivered. Its background processes keep running until [Group.Close].
//
// On Linux the first Run makes this program a subreaper. Other code may still use os/exec, provided that it starts
// no new session.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The grace periods of a cancelled step after each signal, as in ProcessInvoker.cs of actions/runner.
const (
	interruptGrace = 7500 * time.Millisecond
	terminateGrace = 2500 * time.Millisecond
)

// killTimeout bounds the wait for a process that is stuck in the kernel.
const killTimeout = 10 * time.Second

// ErrKilled is the error of a Run during or after [Group.Kill] or [Group.Close].
var ErrKilled = errors.New("the job's processes were killed")

var openDevNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// Command is a program to run, with no input and no terminal.
type Command struct {
	Args []string // Args[0] is a path, or a name to find in the PATH of Env
	Dir  string
	Env  []string // the whole environment, each name once
	// Verbatim is appended to the command line unquoted. It is for Windows, where programs parse their own command
	// lines.
	Verbatim string

	// Output written to Stdout before a write to Stderr is delivered first. The writers are never called
	// concurrently, but a background process uses them until Close. A nil writer discards.
	Stdout, Stderr io.Writer
}

// Group holds the processes of one job. It is safe for concurrent use.
type Group struct {
	mu     sync.Mutex
	steps  []*step
	killed bool

	active    sync.WaitGroup // Run calls, and relays of background output
	closed    chan struct{}
	closeOnce sync.Once
}

// NewGroup returns an empty group, which the caller must close.
func NewGroup() *Group {
	return &Group{closed: make(chan struct{})}
}

// Run runs c and returns its exit code, which is 128+n after signal n. The
// code is -1 if it did not start; a missing program is a [*NotFoundError].
//
// When ctx is done, the command and its descendants are terminated, and the error wraps the context's cause.
// Processes of other Run calls are not affected.
func (g *Group) Run(ctx context.Context, c Command) (exitCode int, err error) {
	if ctx.Err() != nil {
		return -1, newStoppedError(ctx)
	}
	s, err := g.startProcess(c)
	if err != nil {
		return -1, err
	}
	defer g.active.Done()

	terminated := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(terminated)
		s.terminateTree()
	})
	exitCode, err = s.waitForExit()
	if !stop() {
		s.output.relayOutput(terminated)
		<-terminated
		err = newStoppedError(ctx)
	} else if g.wasKilled() {
		err = ErrKilled
	}
	err = errors.Join(err, s.output.err)

	if s.output.isFinished() {
		s.output.close()
	} else {
		g.active.Go(func() {
			defer s.output.close()
			s.output.relayOutput(g.closed)
		})
	}
	return exitCode, err
}

func newStoppedError(ctx context.Context) error {
	return fmt.Errorf("process stopped: %w", context.Cause(ctx))
}

func (g *Group) startProcess(c Command) (*step, error) {
	if len(c.Args) == 0 {
		return nil, errors.New("no command to run")
	}
	path, err := findProgram(c.Args[0], c.Dir, Getenv(c.Env, "PATH"))
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.killed {
		return nil, ErrKilled
	}
	s, err := startStep(path, c)
	if err != nil {
		return nil, wrapStartError(c, err)
	}
	g.steps = append(g.steps, s)
	g.active.Add(1)
	return s, nil
}

// wrapStartError adds the probable cause to the errno of a failed start.
func wrapStartError(c Command, err error) error {
	if info, statErr := os.Stat(c.Dir); c.Dir != "" && (statErr != nil || !info.IsDir()) {
		return fmt.Errorf("start %s: working directory %s: %w", c.Args[0], c.Dir, cmp.Or(errors.Unwrap(statErr), err))
	}
	for _, entry := range c.Env {
		if strings.ContainsRune(entry, 0) {
			return fmt.Errorf("start %s: environment variable %q contains a NUL byte", c.Args[0], getEnvName(entry))
		}
	}
	if errors.Is(err, syscall.E2BIG) && len(c.Env) > 0 {
		name, value, _ := strings.Cut(slices.MaxFunc(c.Env, func(a, b string) int { return len(a) - len(b) }), "=")
		return fmt.Errorf("start %s: the arguments and environment are too large for the system; the largest variable is %q, of %d bytes", c.Args[0], name, len(value))
	}
	return fmt.Errorf("start %s: %w", c.Args[0], err)
}

func (g *Group) wasKilled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.killed
}

// Kill kills every process of the group immediately. Later Run calls fail.
func (g *Group) Kill() {
	_ = g.killAll() // Close reports surviving processes
}

func (g *Group) killAll() error {
	g.mu.Lock()
	g.killed = true
	steps := slices.Clone(g.steps)
	g.mu.Unlock()
	return killSteps(steps)
}

// Close kills the job's remaining processes and waits until they have exited and their output has been delivered.
// The error names the processes that could not be killed.
func (g *Group) Close() (err error) {
	g.closeOnce.Do(func() {
		err = g.killAll()
		close(g.closed)
		g.active.Wait()
		g.mu.Lock()
		defer g.mu.Unlock()
		releaseSteps(g.steps)
		g.steps = nil
	})
	return err
}

// pollUntil calls done, with exponential backoff, until it returns true or limit has elapsed.
func pollUntil(limit time.Duration, done func() bool) {
	deadline := time.Now().Add(limit)
	for interval := time.Millisecond; !done() && time.Now().Before(deadline); interval = min(2*interval, 100*time.Millisecond) {
		time.Sleep(interval)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
