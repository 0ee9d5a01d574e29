package execcmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gha-project/gha/shared/backend/local"
	"github.com/gha-project/gha/shared/backend/local/console"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/lang/diag"
)

// shellExitTimeout is how long a shell has to restore the terminal after SIGHUP.
const shellExitTimeout = 2500 * time.Millisecond

// A terminal implements [local.Terminal] with the standard streams of the process.
type terminal struct {
	stdin           io.Reader
	stderr          io.Writer
	stdinIsConsumed bool // the stream was read from it
}

// Confirm implements [local.Terminal].
func (t terminal) Confirm(ctx context.Context, question string) (bool, error) {
	if !cli.IsTerminal(t.stderr) {
		return false, local.ErrNoTerminal
	}
	input := t.stdin
	if !cli.IsTerminal(input) {
		tty, err := console.OpenTerminalInput()
		if err != nil {
			return false, local.ErrNoTerminal
		}
		defer tty.Close()
		input = tty
	}
	response := make(chan string, 1)
	go func() {
		fmt.Fprintf(t.stderr, "%s [y/N] ", question)
		line, _ := bufio.NewReader(input).ReadString('\n') // end of input means no
		response <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false, context.Cause(ctx)
	case line := <-response:
		return line == "y" || line == "yes", nil
	}
}

// OpenShell implements [local.Terminal].
func (t terminal) OpenShell(ctx context.Context, stepName string, failed process.Command) error {
	shell := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), os.Getenv("COMSPEC"), "sh"))
	shell.Cancel = func() error { return shell.Process.Signal(syscall.SIGHUP) }
	shell.WaitDelay = shellExitTimeout
	shell.Dir, shell.Env = findExistingDir(failed.Dir), append(failed.Env, "TERM="+os.Getenv("TERM"))
	shell.Stdin, shell.Stdout, shell.Stderr = t.stdin, t.stderr, t.stderr
	if t.stdinIsConsumed {
		tty, err := console.OpenTerminalInput()
		if err != nil {
			return local.ErrNoTerminal
		}
		defer tty.Close()
		shell.Stdin = tty
	}
	fmt.Fprintf(t.stderr, "\n%s failed. This shell has its directory and environment, and nothing that you see in it is masked.\nExit the shell to continue the job.\n",
		diag.ToPrintable(stepName))
	if err := shell.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) { // the shell's exit status is irrelevant
		return fmt.Errorf("starting a shell: %w", err)
	}
	return nil
}

// findExistingDir returns dir or its nearest existing ancestor: a missing dir may be why the step failed.
func findExistingDir(dir string) string {
	if info, err := os.Stat(dir); err == nil && info.IsDir() || dir == filepath.Dir(dir) {
		return dir
	}
	return findExistingDir(filepath.Dir(dir))
}
