package runner

// This file implements the rule personal-token-explicit. An unscoped token (see
// [Token.Unscoped]) can have all of a developer's access, so the job's github
// context does not contain it. It is provided only to:
//
//   - an expression in the repository's own workflows that reads github.token or secrets.GITHUB_TOKEN;
//   - another repository's workflow, as a secret that such an expression passes to it;
//   - the Git commands of a checkout step in the repository's own workflows, for the event's server.

import (
	"strings"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

const tokenWithheldMessage = "github.token is empty here, because GITHUB_TOKEN is a personal token, which goes only where your workflow names it. " +
	"To pass it to an action, set the action's input to ${{ github.token }} in `with`."

// getToken returns the current token, for the runner's own use.
func (c *credentials) getToken() string { return c.lease.replaceInText(c.token) }

// getImplicitToken returns the token that any expression may read, which is "" if the token is unscoped.
func (c *credentials) getImplicitToken() string {
	if c.isTokenUnscoped {
		return ""
	}
	return c.getToken()
}

// isOwnWorkflow reports whether an expression or a step is written in one of the repository's own workflows.
func (c *credentials) isOwnWorkflow(isActionMetadata bool) bool {
	return !isActionMetadata && !c.isWorkflowRemote
}

// restrictScope makes an unscoped token readable through scope as github.token, if params
// permit that. A read of the whole context, as in toJSON(github), never includes it.
func (c *credentials) restrictScope(scope *expr.Scope, params scopeParams) {
	isAllowed := c.isTokenNamed && c.isOwnWorkflow(params.isActionMetadata)
	// The evaluator reports a read of a whole context immediately before it calls Context.
	isWholeRead := false
	scope.OnRead = func(context string, key expr.Value) {
		if context != "github" {
			return
		}
		isWholeRead = key == expr.Anything
		name, _ := key.(expr.String)
		if !isAllowed && params.isTokenWithheld != nil && strings.EqualFold(string(name), "token") {
			*params.isTokenWithheld = true
		}
	}
	getContext := scope.Context
	scope.Context = func(name string) expr.Value {
		if name != "github" {
			return getContext(name)
		}
		includesToken := isAllowed && !isWholeRead
		isWholeRead = false
		if includesToken {
			return params.github.Clone().SetString("token", c.getToken())
		}
		return params.github
	}
}

// allowsTokenAsSecret reports whether a job of instance may read the token as secrets.<name>.
func (c *credentials) allowsTokenAsSecret(instance *plan.WorkflowInstance, name string) bool {
	if !c.isTokenUnscoped || !instance.IsRemote() {
		return true
	}
	// Any other name is an alias, which the calling workflow has mapped to the token.
	return name != stream.TokenSecret && !instance.Caller.Workflow.IsRemote()
}

// checkRemoteWorkflow refuses a job of another repository's workflow that names an unscoped token and cannot read it.
func (c *credentials) checkRemoteWorkflow(task Task) error {
	if !c.isTokenUnscoped || !c.isTokenNamed || !c.isWorkflowRemote {
		return nil
	}
	for name, original := range task.Plan.Grants.Reads {
		if original == stream.TokenSecret && c.allowsTokenAsSecret(task.Node.Workflow, name) {
			return nil
		}
	}
	return stream.NewFailure(stream.ReasonRefused, "the job uses GITHUB_TOKEN, but a personal token is not given to another repository's workflow: "+
		"pass it by name in the calling job's `secrets`, or set token.command to an issuer of scoped tokens")
}

const tokenNotPersistedMessage = "GITHUB_TOKEN is a personal token, so it is not stored for later steps. " +
	"To store it, set `token: ${{ github.token }}` or `persist-credentials: true` in `with`."

// addDefaultCheckoutToken sets the `token` input in with, unless the step has set it. An unscoped token is
// written to disk, where any later action can read it, only if the step sets `persist-credentials` itself.
func (c *credentials) addDefaultCheckoutToken(with map[string]string, isActionMetadata bool) (isPersistenceDisabled bool) {
	if _, isExplicit := with["token"]; isExplicit {
		return false
	}
	if !c.isTokenUnscoped {
		with["token"] = c.getToken()
		return false
	}
	if !c.isOwnWorkflow(isActionMetadata) || with["github-server-url"] != "" {
		return false
	}
	with["token"] = c.getToken()
	if with["persist-credentials"] != "" {
		return false
	}
	with["persist-credentials"] = "false"
	return true
}
