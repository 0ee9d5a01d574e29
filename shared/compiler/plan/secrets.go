package plan

import (
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// resolveSecret returns the secret that `secrets.<name>` resolves to in environment, which may be nil, or
// "" if there is none.
func (in *WorkflowInstance) resolveSecret(name string, environment *stream.Environment) string {
	if environment != nil && name != stream.TokenSecret && slices.Contains(environment.Secrets, name) && !in.IsRemote() {
		return stream.FormatEnvironmentSecret(environment.Name, name)
	}
	return in.traceSecret(name)
}

// traceSecret follows name back through the calls that lead to in, and returns the repository secret, or ""
// if a caller does not pass it.
func (in *WorkflowInstance) traceSecret(name string) string {
	if in.Caller == nil || name == stream.TokenSecret {
		return name
	}
	call := in.Caller.Definition.Call
	if call.InheritSecrets && !in.IsRemote() {
		return in.Caller.Workflow.traceSecret(name)
	}
	for _, binding := range call.Secrets {
		if !strings.EqualFold(binding.Name, name) {
			continue
		}
		if sourceName := in.Caller.findAliasSource(binding, &in.Call.Row); sourceName != "" {
			if original := in.Caller.Workflow.traceSecret(sourceName); original == stream.TokenSecret || !in.IsRemote() {
				return original
			}
		}
	}
	return ""
}

// IsRemote reports whether the workflow, or any of its callers, belongs to another repository.
func (in *WorkflowInstance) IsRemote() bool { return in.Caller != nil && in.Caller.callsRemote() }

// callsRemote reports whether n calls a workflow of another repository. A call that names this repository
// is local only if it resolved to the event's commit, and the event is not a snapshot, which can claim any
// repository.
func (n *Node) callsRemote() bool {
	lock, event := n.FindCalledLock(), n.Workflow.Event
	isLocal := lock.Repository == "" || event.Origin != stream.OriginSnapshot &&
		strings.EqualFold(lock.Repository, event.Repository) && lock.Commit != "" && lock.Commit == event.SHA
	return !isLocal || n.Workflow.IsRemote()
}

// findAliasSource returns the secret that binding references, or "" unless its value is exactly one direct
// reference.
func (n *Node) findAliasSource(binding workflow.Binding, row *stream.Row) string {
	if binding.Value == nil || binding.Value.Text == nil || !binding.Value.Text.IsReference() {
		return ""
	}
	var reads credentialReads
	reads.addExpression(binding.Value, n.newStaticScope(row))
	switch {
	case len(reads.diagnostics) > 0:
	case reads.token && len(reads.secrets) == 0:
		return stream.TokenSecret
	case len(reads.secrets) == 1 && !reads.token:
		return reads.secrets[0]
	}
	return ""
}

// checkSecrets reports the secrets that one row of a call is not allowed to pass.
func (n *Node) checkSecrets(row *stream.Row) (diagnostics diag.List) {
	call, remote := n.Definition.Call, n.callsRemote()
	rejectRemote := func(pos diag.Pos) {
		diagnostics = append(diagnostics, diag.New(codes.RemoteSecrets, pos, "secrets cannot be passed to a workflow in another repository or commit").
			WithHelp("copy the workflow into this repository and call it with ./, or keep this one on GitHub"))
	}
	if call.InheritSecrets && remote {
		rejectRemote(call.Uses.Pos)
	}
	for _, binding := range call.Secrets {
		switch sourceName := n.findAliasSource(binding, row); {
		case sourceName == "" && !isBlank(binding.Value):
			diagnostics = append(diagnostics, diag.New(codes.SecretAlias, binding.Pos, "secret %q must be mapped from one direct reference", binding.Name).
				WithHelp("write %s: ${{ secrets.NAME }}, and pass anything else as an input", binding.Name))
		case sourceName != "" && remote && n.Workflow.traceSecret(sourceName) != stream.TokenSecret:
			rejectRemote(binding.Pos)
		}
	}
	n.Workflow.File.Locate(diagnostics...)
	return diagnostics
}

func isBlank(t *workflow.Template) bool {
	v, err := t.Resolve(newUnknownScope())
	return err == nil && expr.ToString(v) == ""
}
