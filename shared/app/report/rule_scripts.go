package report

import (
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/rule"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// scriptRule reports steps that use the job's credentials in a manner that works only on GitHub.
var scriptRule = rule.Rule[*checker]{
	Codes:    []diag.Code{codes.GitPush, codes.ReadOnlyToken, codes.Attestation, codes.TrustedPublishing, codes.ScriptOIDC},
	CheckJob: (*checker).checkScripts,
}

// Scripts are not parsed, so the patterns match only the common forms of each command.
var (
	gitPush = operation{
		keywords: []string{"push", "gh-deploy"}, actions: pushingActions,
		getPattern: newCommandPattern(`git(?: +(?:-[cC] +(?:'[^'\n]*'|"[^"\n]*"|\S+)|--[\w-]+(?:=\S+)?))* +push|mkdocs gh-deploy`),
	}
	gitHubWrite = operation{
		keywords: []string{"gh "}, actions: writingActions,
		getPattern: newCommandPattern(`gh +(?:release +(?:create|upload|edit|delete)|(?:pr|issue) +(?:create|merge|comment|edit|close|review)|workflow +run|api(?: +[^\s|;&]+)*? +(?:-X|--method)[ =]*(?:POST|PUT|PATCH|DELETE))`),
	}
	packagePublishing = operation{
		keywords:   []string{"publish", "twine"},
		getPattern: newCommandPattern(`(?:npm|pnpm|uv|deno|jsr|dart pub|flutter pub) +publish|twine +upload`),
	}
	keylessSigning = operation{
		keywords:   []string{"cosign", "--provenance"},
		getPattern: newCommandPattern(`cosign +(?:sign|attest)|p?npm +publish[^\n]*--provenance`),
	}
)

func (c *checker) checkScripts(n *plan.Node) {
	steps := listSteps(n)
	usesCheckoutCredential := sync.OnceValue(func() bool { return reliesOnCheckoutCredential(steps) })
	for _, s := range steps {
		if _, pos, ok := s.findOperation(gitPush); ok && usesCheckoutCredential() {
			c.checkPush(n, s.file, pos)
		}
		c.checkGitHubWrite(n, s)
		if c.job.grants.OIDC {
			c.checkScriptOIDC(n, s, steps)
		}
	}
}

// hasDefaultPermissions reports whether n has no `permissions`. GitHub then applies the repository's default,
// which may allow writing, while gha grants only contents: read.
func hasDefaultPermissions(n *plan.Node) bool {
	return n.BuildPermissionsRoute().GetEffectivePermissions() == nil
}

func (c *checker) checkPush(n *plan.Node, file diag.File, pos diag.Pos) {
	name := c.job.summary.Node
	if c.job.grants.Token == nil && c.job.grants.TokenRefused == "" {
		c.report(file, "", diag.New(codes.GitPush, pos, "job %q pushes, and its checkout keeps no credential", name))
	} else if hasDefaultPermissions(n) {
		c.report(file, "git push", diag.New(codes.ReadOnlyToken, pos, "job %q pushes, and its token will have only contents: read", name))
	}
}

func (c *checker) checkGitHubWrite(n *plan.Node, s step) {
	command, pos, ok := s.findOperation(gitHubWrite)
	if !ok || !hasDefaultPermissions(n) || c.result.IsReusable() || len(c.job.grants.Secrets) > 0 && !s.usesJobToken(n) {
		return
	}
	if strings.HasPrefix(command, "gh api") {
		command = "gh api"
	}
	c.report(s.file, command, diag.New(codes.ReadOnlyToken, pos, "%s writes to GitHub, and the token will have only contents: read", command))
}

func (c *checker) checkScriptOIDC(n *plan.Node, s step, steps []step) {
	const variablePrefix = "ACTIONS_ID_TOKEN_REQUEST_"
	if command, pos, ok := s.findOperation(keylessSigning); ok && !strings.Contains(s.getScript(), "--key") {
		command = strings.Join(strings.Fields(command)[:2], " ")
		c.report(s.file, command, diag.New(codes.Attestation, pos, "%s signs as a GitHub workflow", command))
	} else if command, pos, ok := s.findOperation(packagePublishing); ok && (len(c.job.grants.Secrets) == 0 || !s.mayReceiveSecret(n, steps)) {
		c.report(s.file, command, diag.New(codes.TrustedPublishing, pos, "%s has no secret, so it authenticates as a GitHub workflow", command))
	} else if strings.Contains(s.getScript(), variablePrefix) {
		c.report(s.file, "", diag.New(codes.ScriptOIDC, s.findTextPos(variablePrefix), "a script gets no endpoint for identity tokens"))
	}
}
