package docs_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// dryRunSnippet interprets a command that would change the machine or run the suites recursively. Instead of
// starting a program it prints `call: ARGS`, and instead of writing a file it prints `write: PATH` and the content.
// Afterwards, in $CHECKOUT, it runs `make -n` for each call of make, and `go list` for each call of go test.
func dryRunSnippet(ts *testscript.TestScript, _ bool, args []string) {
	script, err := parseScript(getSnippetText(ts, args[0]))
	ts.Check(err)
	var r callRecorder
	shell, err := interp.New(interp.Dir(ts.MkAbs(".")), interp.Env(expand.ListEnviron("HOME=/home/you")), interp.OpenHandler(r.recordOpen),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return r.recordCall }))
	ts.Check(err)
	ts.Check(shell.Run(context.Background(), script))
	for _, call := range r.pendingCommands {
		ts.Check(ts.Exec(call[0], call[1:]...))
		fmt.Fprint(&r, ts.ReadFile("stdout"))
	}
	fmt.Fprint(ts.Stdout(), r.log.String())
}

// A callRecorder logs the calls of a dry run, and acts as every file that the command opens.
type callRecorder struct {
	mu              sync.Mutex // the stages of a pipe run concurrently
	log             strings.Builder
	pendingCommands [][]string
}

func (r *callRecorder) recordCall(_ context.Context, args []string) error {
	line := strings.Join(args, " ")
	fmt.Fprintln(r, "call:", line)
	r.mu.Lock()
	defer r.mu.Unlock()
	if args[0] == "make" {
		r.pendingCommands = append(r.pendingCommands, append([]string{"sh", "-c", `make -nC "$CHECKOUT" "$@"`}, args...))
	} else if strings.HasPrefix(line, "go test ") {
		r.pendingCommands = append(r.pendingCommands, append([]string{"sh", "-c", `go -C "$CHECKOUT" list "$@"`}, args[1:]...))
	}
	return nil
}

func (r *callRecorder) recordOpen(_ context.Context, path string, _ int, _ os.FileMode) (io.ReadWriteCloser, error) {
	fmt.Fprintln(r, "write:", path)
	return r, nil
}

func (r *callRecorder) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(text)
}

func (*callRecorder) Read([]byte) (int, error) { return 0, io.EOF }
func (*callRecorder) Close() error             { return nil }
