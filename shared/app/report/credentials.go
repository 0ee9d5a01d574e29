package report

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/lang/workflow"
)

var (
	// getGitCredentialPattern matches a script that gives Git a credential.
	getGitCredentialPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)gh auth setup-git|credential\.helper|extraheader|insteadof|GIT_ASKPASS|GIT_SSH_COMMAND|ssh-add|(?://(?:\$\{\{[^}]*\}\}|\$\([^)]*\)|[^\s/])+|git)@[\w${]`)
	})
	// getStoredCredentialPattern matches a script that can store a credential for later steps.
	getStoredCredentialPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)npmrc|pypirc|_auth|login|pub token|GITHUB_ENV`)
	})
)

// reliesOnCheckoutCredential reports whether the only credential for a push is the job token that actions/checkout persists on GitHub.
func reliesOnCheckoutCredential(steps []step) bool {
	isPersisted := false
	for _, s := range steps {
		switch {
		case s.Uses == nil:
			matches := getGitCredentialPattern().FindAllString(s.getScript(), -1)
			if slices.ContainsFunc(matches, func(match string) bool { return !mentionsJobToken(match) }) {
				return false
			}
		case strings.Contains(getActionName(s.Uses), "ssh"): // such as an SSH agent with a deploy key
			return false
		case s.Uses.IsCheckout():
			if isInputSet(s.With, "ssh-key") || isCustomToken(s.With.Field("token")) {
				return false
			}
			isPersisted = isPersisted || s.With.Field("persist-credentials") == nil || isInputSet(s.With, "persist-credentials")
		}
	}
	return isPersisted
}

// isCustomToken reports whether value is present and is not a direct reference to the job token.
func isCustomToken(value *workflow.Template) bool {
	if value == nil || value.Text == nil {
		return false
	}
	return !value.Text.IsReference() || !mentionsJobToken(value.Text.String())
}

func mentionsJobToken(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "secrets.github_token") || strings.Contains(text, "github.token")
}

// usesJobToken reports whether s authenticates to GitHub with the job token, regardless of the job's other secrets.
func (s step) usesJobToken(n *plan.Node) bool {
	if s.With != nil && slices.ContainsFunc(s.With.Entries, func(e workflow.Entry) bool {
		return e.Key == nil || isCredentialInput(e.Key.Text.String()) && isCustomToken(e.Value)
	}) {
		return false
	}
	for _, name := range [...]string{"GH_TOKEN", "GITHUB_TOKEN"} {
		if value := cmp.Or(s.Env.Field(name), n.Definition.Env.Field(name), n.Workflow.Workflow.Env.Field(name)); value != nil {
			return !isCustomToken(value)
		}
	}
	return s.Uses != nil // an action has it as the default of an input
}

func isCredentialInput(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "token") || strings.HasSuffix(name, "key")
}

// mayReceiveSecret reports whether one of the job's secrets can reach s, directly or through a file that one of steps writes.
func (s step) mayReceiveSecret(n *plan.Node, steps []step) bool {
	for _, field := range [...]*workflow.Template{s.Run, s.Env, n.Definition.Env, n.Workflow.Workflow.Env} {
		for t := range field.Expressions() {
			if t.Text.Mentions("secrets", "steps", "inputs") && !mentionsJobToken(t.Text.String()) {
				return true
			}
		}
	}
	// A composite action's step inherits the environment of the step that uses the action.
	isInAction := s.file.Path != n.Workflow.File.Path
	return isInAction || slices.ContainsFunc(steps, func(s step) bool { return getStoredCredentialPattern().MatchString(s.getScript()) })
}
