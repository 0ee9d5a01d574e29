package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Env is a command's view of its process.
type Env struct {
	Name    string // of the command; it prefixes each message
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
	Dir     string
	Config  *config.Config
	Offline bool
	// StdinUsed is true once the stream has been read from stdin, which is then unavailable for prompts.
	StdinUsed bool

	cleanups  []func()
	snapshots *snapshot.Store
}

func newEnv(name string, flags commonFlags) (*Env, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(flags.Config)
	if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
		return nil, WithHint(NewUsageError(err), "--config or GHA_CONFIG names the file")
	} else if err != nil {
		return nil, WithHint(NewUsageError(err), "docs/reference/configuration.md lists the keys")
	}
	return &Env{Name: name, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Dir: dir, Config: settings, Offline: flags.Offline}, nil
}

// OnExit runs cleanup once the command has returned.
func (e *Env) OnExit(cleanup func()) { e.cleanups = append(e.cleanups, cleanup) }

func (e *Env) close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}

// Logf writes a message for the user as one line on stderr.
func (e *Env) Logf(format string, args ...any) {
	fmt.Fprintf(e.Stderr, "%s: %s\n", e.Name, diag.ToPrintable(fmt.Sprintf(format, args...)))
}

// IsTerminal reports whether a standard stream is a terminal.
func IsTerminal(stdio any) bool {
	f, ok := stdio.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// ShouldUseColor reports whether text for w should have colour.
func ShouldUseColor(w io.Writer) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && IsTerminal(w)
}

// ResolveProfile returns the profile that flag names or, if flag is empty, the default profile.
func (e *Env) ResolveProfile(flag string) string {
	switch compute := os.Getenv("BUILDKITE_COMPUTE_TYPE"); {
	case flag == "hosted-tokenless": // buildkite-gha's old name for it
		return config.Hosted
	case flag != "":
		return flag
	case e.Config.Profile != "":
		return e.Config.Profile
	case compute == config.Hosted || compute == config.SelfHosted:
		return compute
	}
	return config.Local
}

// NotifyInterrupts returns a context that is cancelled by the first Ctrl-C, SIGTERM or SIGHUP, and one
// that is cancelled by the second. Until stop is called, no signal terminates the process.
// Once stop has returned, the contexts reflect every earlier signal.
func NotifyInterrupts(ctx context.Context) (first, second context.Context, stop func()) {
	signals, done := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	interruptHandlerCount.Add(1)
	first, cancel := context.WithCancelCause(ctx)
	second, kill := context.WithCancelCause(ctx)
	go func() {
		defer close(done)
		for _, end := range []context.CancelCauseFunc{cancel, kill} {
			if received, ok := <-signals; ok {
				end(stream.NewCancellation(stream.ReasonInterrupted, "the run was cancelled (%v)", received))
			}
		}
	}()
	return first, second, sync.OnceFunc(func() {
		interruptHandlerCount.Add(-1)
		signal.Stop(signals)
		close(signals)
		<-done
	})
}
