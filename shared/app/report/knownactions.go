package report

import (
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A knownAction is an action or a reusable workflow with a behaviour that affects a migration.
// The names and inputs are from each one's action.yml, source or README.
type knownAction struct {
	name          string // also matches the paths below it
	requiredInput string // the behaviour occurs only if this input is set
	bypassInput   string // the behaviour does not occur if this input is set
	disabledBy    string // the INPUT=VALUE that turns the behaviour off
}

// pushingActions push with the credential that actions/checkout persists.
var pushingActions = []knownAction{
	{name: "stefanzweifel/git-auto-commit-action", disabledBy: "skip_push=true"},
	{name: "endbug/add-and-commit", disabledBy: "push=false"},
}

// writingActions fail with a read-only token.
var writingActions = []knownAction{
	{name: "actions/stale", disabledBy: "debug-only=true"},
	{name: "actions/labeler"},
	{name: "actions/create-release"},
	{name: "actions/upload-release-asset"},
	{name: "dessant/lock-threads"},
	{name: "softprops/action-gh-release"},
	{name: "ncipollo/release-action"},
	{name: "release-drafter/release-drafter", disabledBy: "dry-run=true"},
	{name: "googleapis/release-please-action"},
	{name: "peter-evans/create-pull-request"},
	{name: "peter-evans/create-or-update-comment"},
	{name: "peaceiris/actions-gh-pages"},
	{name: "jamesives/github-pages-deploy-action"},
}

// A gitHubOnlyAction works only in a run on GitHub.
type gitHubOnlyAction struct {
	knownAction
	code   *diag.Code
	reason string
}

var gitHubOnlyActions = []gitHubOnlyAction{
	{knownAction{name: "actions/attest"}, &codes.Attestation, "signs as a GitHub workflow"},
	{knownAction{name: "actions/attest-build-provenance"}, &codes.Attestation, "signs as a GitHub workflow"},
	{knownAction{name: "actions/attest-sbom"}, &codes.Attestation, "signs as a GitHub workflow"},
	{knownAction{name: "slsa-framework/slsa-github-generator"}, &codes.Attestation, "signs as a GitHub workflow"},
	{knownAction{name: "sigstore/gh-action-sigstore-python", bypassInput: "identity-token"}, &codes.Attestation, "signs as a GitHub workflow"},
	{knownAction{name: "pypa/gh-action-pypi-publish", bypassInput: "password"}, &codes.TrustedPublishing, "authenticates to PyPI as a GitHub workflow"},
	{knownAction{name: "rust-lang/crates-io-auth-action"}, &codes.TrustedPublishing, "authenticates to crates.io as a GitHub workflow"},
	{knownAction{name: "rubygems/release-gem", disabledBy: "setup-trusted-publisher=false"}, &codes.TrustedPublishing, "authenticates to RubyGems as a GitHub workflow"},
	{knownAction{name: "rubygems/configure-rubygems-credentials", bypassInput: "api-token"}, &codes.TrustedPublishing, "authenticates to RubyGems as a GitHub workflow"},
	{knownAction{name: "nuget/login"}, &codes.TrustedPublishing, "authenticates to NuGet as a GitHub workflow"},
	{knownAction{name: "dart-lang/setup-dart/.github/workflows/publish.yml"}, &codes.TrustedPublishing, "authenticates to pub.dev as a GitHub workflow"},
	{knownAction{name: "codecov/codecov-action", requiredInput: "use_oidc"}, &codes.TrustedPublishing, "authenticates to Codecov as a GitHub workflow"},
	{knownAction{name: "actions/deploy-pages"}, &codes.GitHubService, "deploys an artifact that GitHub must store"},
	{knownAction{name: "github/codeql-action/analyze"}, &codes.GitHubService, "needs the token of a run on GitHub"},
	{knownAction{name: "github/codeql-action/upload-sarif"}, &codes.GitHubService, "needs the token of a run on GitHub"},
	{knownAction{name: "autofix-ci/action"}, &codes.GitHubService, "uploads its fixes as an artifact that GitHub must store"},
	{knownAction{name: "pre-commit-ci/lite-action"}, &codes.GitHubService, "uploads its fixes as an artifact that GitHub must store"},
	{knownAction{name: "ossf/scorecard-action", requiredInput: "publish_results"}, &codes.GitHubService, "publishes its results as a GitHub workflow"},
	{knownAction{name: "actions/download-artifact", requiredInput: "github-token"}, &codes.GitHubService, "downloads a run's artifacts from GitHub's API"},
	{knownAction{name: "dawidd6/action-download-artifact"}, &codes.GitHubService, "downloads a run's artifacts from GitHub's API"},
}

// findGitHubOnlyAction returns the entry of gitHubOnlyActions that matches uses with the given inputs, or nil.
func findGitHubOnlyAction(uses *workflow.Uses, inputs *workflow.Template) *gitHubOnlyAction {
	name := getActionName(uses)
	for i := range gitHubOnlyActions {
		if action := &gitHubOnlyActions[i]; action.matchesUse(name, inputs) {
			return action
		}
	}
	return nil
}

// matchesUse reports whether the action called name has the known behaviour with the given inputs.
func (a *knownAction) matchesUse(name string, inputs *workflow.Template) bool {
	if subpath, ok := strings.CutPrefix(name, a.name); !ok || subpath != "" && subpath[0] != '/' {
		return false
	}
	if input, value, ok := strings.Cut(a.disabledBy, "="); ok && strings.EqualFold(getLiteralText(inputs.Field(input)), value) {
		return false
	}
	return (a.requiredInput == "" || isInputSet(inputs, a.requiredInput)) && (a.bypassInput == "" || !isInputSet(inputs, a.bypassInput))
}

// isInputSet reports whether an input is present and can have a value other than false or the empty string.
func isInputSet(inputs *workflow.Template, name string) bool {
	value := inputs.Field(name)
	text := getLiteralText(value)
	return !value.IsLiteral() || text != "" && !strings.EqualFold(text, "false")
}

// getLiteralText returns the text of value, or "" if it is absent, is not a scalar or has an expression.
func getLiteralText(value *workflow.Template) string {
	if value == nil || !value.IsLiteral() {
		return ""
	}
	text, _ := value.AsString(nil) // fails for a mapping or a sequence
	return text
}

// getActionName returns the value of uses in lower case, without its ref.
func getActionName(uses *workflow.Uses) string {
	name, _, _ := strings.Cut(uses.Text, "@")
	return strings.ToLower(strings.TrimSuffix(name, "/"))
}
