package local

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/backend/local/console"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// ErrNoTerminal is returned by a [Terminal] that has no user to interact with.
var ErrNoTerminal = errors.New("there is no terminal")

// An approver asks the user about each protected environment, once in a run.
type approver struct {
	terminal Terminal
	console  *console.Console

	approved  map[string]bool // by lower-case name; read without mu, so that no prompt delays it
	mu        sync.Mutex
	decisions map[string]error
}

func newApprover(approvedEnvironments []string, terminal Terminal, output *console.Console) *approver {
	a := &approver{terminal: terminal, console: output, approved: map[string]bool{}, decisions: map[string]error{}}
	for _, name := range approvedEnvironments {
		a.approved[strings.ToLower(name)] = true
	}
	return a
}

// WaitForApproval implements [runner.Approver]. The user's approval replaces the
// environment's reviewers, wait timer and branch rules.
func (a *approver) WaitForApproval(ctx context.Context, environment *stream.Environment, _ *stream.Event, _ func(string)) error {
	key := strings.ToLower(environment.Name)
	if a.approved[key] || !environment.NeedsApproval() && environment.WaitMinutes == 0 && len(environment.Refs) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, decided := a.decisions[key]; !decided {
		a.decisions[key] = a.promptUser(ctx, environment.Name)
	}
	return a.decisions[key]
}

func (a *approver) promptUser(ctx context.Context, environmentName string) error {
	approved, err := false, ErrNoTerminal
	if a.terminal != nil {
		a.console.Pause()
		defer a.console.Resume()
		approved, err = a.terminal.Confirm(ctx, fmt.Sprintf("Environment %s is protected. Run its jobs on this machine?", diag.ToPrintable(environmentName)))
	}
	switch {
	case errors.Is(err, ErrNoTerminal):
		return fmt.Errorf("environment %q is protected, and there is no terminal to ask on: pass --approve with its name", environmentName)
	case err == nil && !approved:
		return fmt.Errorf("environment %q was not approved", environmentName)
	}
	return err
}

// newShellOpener returns a [runner.Options.OnFailure] that opens a shell until runCtx is cancelled.
func (r *session) newShellOpener(runCtx context.Context) func(string, process.Command) {
	return func(stepName string, failed process.Command) {
		r.console.Pause()
		defer r.console.Resume()
		err := ErrNoTerminal
		if r.options.Terminal != nil && runCtx.Err() == nil { // the run can be cancelled while another job's shell is open
			err = r.options.Terminal.OpenShell(runCtx, stepName, failed)
		}
		if err != nil && runCtx.Err() == nil {
			r.logf("--shell-on-failure: %v", err)
		}
	}
}
