package lock

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/worktree"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

func (r *resolver) loadRemote(ctx context.Context, n *node) {
	lock := n.lock
	// With an invalid lockfile, any result would be based on the wrong pins.
	if !r.options.Resolve || len(r.pins.listErrors(r.options)) > 0 {
		lock.Type = stream.LockUnresolved
		return
	}
	if n.remote == nil {
		n.remote, n.loadError = r.openRemote(ctx, n)
		if n.loadError != nil {
			return
		}
	}
	lock.Private = n.remote.IsPrivate
	if lock.Private && !n.isWorkflow {
		n.loadError = newDiagnostic(codes.PrivateAction, "%s is an action in a private repository", lock.Uses).
			WithHelp("only workflows can be private; check the repository out and use the action by its path")
		return
	}
	lock.Commit, lock.Tree = n.remote.Commit, n.remote.Digest()
	var err error
	if n.isWorkflow {
		err = n.loadWorkflow(n.readRemoteText, nil)
	} else {
		lock.Executables = n.remote.Tree().ListExecutables()
		err = n.loadAction(n.readRemoteText)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && n.isWorkflow:
		n.loadError = newNotFoundDiagnostic(n)
	case errors.Is(err, fs.ErrNotExist):
		n.loadError = newDiagnostic(codes.ActionNotFound, "%s has no action.yml, action.yaml or Dockerfile", lock.Uses)
	case err != nil:
		n.loadError = newLoadDiagnostic(n, err)
	}
	// The user cannot act on warnings about another repository.
	if !n.diagnostics.HasErrors() {
		n.diagnostics = nil
	}
}

// readRemoteText accepts invalid UTF-8, which the user cannot correct in another repository.
func (n *node) readRemoteText(name string) (string, error) {
	content, err := n.remote.ReadFile(name, worktree.MaxTextSize)
	if err != nil {
		return "", err
	}
	return textfile.ReadAllLossy(bytes.NewReader(content), worktree.MaxTextSize)
}

// openRemote opens n's repository, at its pin if it has one.
func (r *resolver) openRemote(ctx context.Context, n *node) (*source.Snapshot, *diag.Diagnostic) {
	request := source.Request{Repository: n.lock.Repository, Ref: n.lock.Ref, IsWorkflow: n.isWorkflow}
	pin, pinError := r.pins.findPin(request, r.options)
	if pinError != nil {
		return nil, pinError
	}
	if pin.Commit == "" && r.pins.gha != nil && !r.options.writesLockfile() {
		n.unpinnedWarning = newUnpinnedDiagnostic(request).WithClass(diag.Advice).WithSeverity(diag.Warning)
	}
	// A lockfile must not redirect a commit hash in the workflow to another commit.
	if !workflow.IsCommit(request.Ref) {
		request.Commit = pin.Commit
	}
	request.PinnedTree = pin.Tree
	remote, err := r.options.Store.Open(ctx, request)
	if err != nil {
		return nil, newLoadDiagnostic(n, err)
	}
	return remote, checkPin(request, pin, remote)
}
