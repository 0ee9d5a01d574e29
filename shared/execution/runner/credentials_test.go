package runner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/shared/model/stream"
)

const tokenInputYAML = "token: {default: '${{ github.token }}'}"

func TestRun_RenewsExpiringTokenAndRevokesAll(t *testing.T) {
	f := newFixture(t, `env: {HEADER: 'Bearer ${{ github.token }}'}
steps:
- run: use ${{ github.token }} ${{ secrets.GITHUB_TOKEN }}
- uses: $/a`)
	f.addJavaScriptAction("a", tokenInputYAML)
	f.backend.tokenTTLs = []time.Duration{minTokenTTL / 2, 2 * minTokenTTL}
	assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
	f.assertCommands("use token-2 token-2", "a-main")
	assertEqual(t, "HEADER", "Bearer token-2", f.executor.getEnv("a-main", "HEADER"))
	assertEqual(t, "INPUT_TOKEN", "token-2", f.executor.getEnv("a-main", "INPUT_TOKEN"))
	assertEqual(t, "revoked tokens", []string{"token-1", "token-2"}, slices.Sorted(slices.Values(f.backend.revokedTokens)))
}

func TestRun_KeepsTokenAndDelaysRetryAfterFailedRenewal(t *testing.T) {
	f := newFixture(t, "steps: [run: 'first ${{ github.token }}', run: 'second ${{ github.token }}']")
	f.backend.tokenTTLs = []time.Duration{minTokenTTL / 2}
	f.backend.tokenErrors = map[int]error{2: errors.New("issuer unavailable")}
	assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
	f.assertCommands("first token-1", "second token-1")
	assertEqual(t, "token requests", 2, f.backend.tokenCount)
	assertContains(t, f.log.String(), "could not be renewed: issuer unavailable")
}

func TestRun_ClassifiesTokenErrors(t *testing.T) {
	const namedStep, implicitStep = "run: 'use ${{ github.token }}'", "uses: $/a"
	for name, test := range map[string]struct {
		step   string
		err    error
		status stream.Status
		reason stream.Reason
	}{
		"named and denied":      {namedStep, ErrNoToken, stream.Failure, stream.ReasonRefused},
		"named and unavailable": {namedStep, errors.New("timeout"), stream.Failure, stream.ReasonOutage},
		"implicit and denied":   {implicitStep, ErrNoToken, stream.Success, stream.ReasonCompleted},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "steps: ["+test.step+"]")
			f.addJavaScriptAction("a", tokenInputYAML)
			f.backend.tokenErrors = map[int]error{1: test.err}
			assertStatus(t, f.runJob(), test.status, test.reason)
		})
	}
}

func TestRun_RevokesAndNeverUsesTokenThatCannotBeRedacted(t *testing.T) {
	f := newFixture(t, "steps: [run: 'use ${{ github.token }}']")
	f.backend.redactErr = errors.New("redactor unavailable")
	assertStatus(t, f.runJob(), stream.Failure, stream.ReasonOutage)
	f.assertCommands()
	assertEqual(t, "revoked tokens", []string{"token-1"}, f.backend.revokedTokens)
}

func TestRun_MasksSecretsAndDropsOutputsThatContainThem(t *testing.T) {
	f := newFixture(t, "outputs: {leak: '${{ secrets.KEY }}'}\nsteps: [run: 'print <${{ secrets.KEY }}>']")
	result := f.runJob()
	f.assertCommands("print <value-of-KEY>")
	assertContains(t, f.log.String(), "<***>")
	assertEqual(t, "outputs", map[string]string{}, result.Outputs)
}

func TestRun_FetchesNoCredentialWithoutApproval(t *testing.T) {
	f := newFixture(t, "environment: production\nsteps: [run: 'use ${{ github.token }}']")
	f.backend.approvalErr = errors.New("not approved")
	assertStatus(t, f.runJob(), stream.Failure, stream.ReasonRefused)
	assertEqual(t, "token requests", 0, f.backend.tokenCount)
}

func TestRun_PassesUnscopedTokenOnlyWhereWorkflowNamesIt(t *testing.T) {
	for _, isUnscoped := range []bool{false, true} {
		t.Run(fmt.Sprint("unscoped=", isUnscoped), func(t *testing.T) {
			f := newFixture(t, `steps:
- run: script
  env:
    PROPERTY: ${{ github.token }}
    INDEX: ${{ github['TOKEN'] }}
    SECRET: ${{ secrets.GITHUB_TOKEN }}
    WHOLE: ${{ toJSON(github) }}
    FILTER: ${{ toJSON(github.*) }}
    WHOLE_BESIDE_PROPERTY: ${{ github.token && toJSON(github) }}
    PROPERTY_BESIDE_WHOLE: ${{ github && github.token }}
- uses: $/default
- {uses: $/explicit, with: {token: '${{ github.token }}'}}
- {uses: $/composite, with: {token: '${{ github.token }}'}}`)
			f.addJavaScriptAction("default", tokenInputYAML, "post")
			f.files["default/action.yml"] += "  post-if: github.token != ''\n"
			f.addJavaScriptAction("explicit", tokenInputYAML)
			f.files["composite/action.yml"] = `inputs: {token: {}}
runs:
  using: composite
  steps: [{run: inner, shell: sh, env: {PROPERTY: '${{ github.token }}', WHOLE: '${{ toJSON(github) }}', INPUT: '${{ inputs.token }}'}}]`
			f.backend.isTokenUnscoped = isUnscoped
			assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)

			var actual []string
			for command, environ := range f.executor.environs {
				for _, entry := range environ {
					if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, "token-1") {
						actual = append(actual, command+":"+name)
					}
				}
			}
			expected := []string{"script:PROPERTY", "script:INDEX", "script:SECRET", "script:PROPERTY_BESIDE_WHOLE", "explicit-main:INPUT_TOKEN", "inner:INPUT"}
			if !isUnscoped {
				expected = append(expected, "script:WHOLE", "script:FILTER", "script:WHOLE_BESIDE_PROPERTY",
					"default-main:INPUT_TOKEN", "default-post:INPUT_TOKEN", "inner:PROPERTY", "inner:WHOLE")
			}
			slices.Sort(expected)
			slices.Sort(actual)
			assertEqual(t, "variables that contain the token", expected, actual)
			assertEqual(t, "post-if sees the token", !isUnscoped, slices.Contains(f.executor.commands, "default-post"))
			assertEqual(t, "log explains the empty token", isUnscoped, strings.Contains(f.log.String(), tokenWithheldMessage))
		})
	}
}

func TestAddDefaultCheckoutToken(t *testing.T) {
	type inputs = map[string]string
	scoped := credentials{token: "T", lease: &tokenLease{}}
	unscoped := credentials{token: "T", lease: &tokenLease{}, isTokenUnscoped: true}
	remote := unscoped
	remote.isWorkflowRemote = true
	for name, test := range map[string]struct {
		credentials      credentials
		isActionMetadata bool
		with, added      inputs
	}{
		"scoped":                         {scoped, true, inputs{}, inputs{"token": "T"}},
		"unscoped is not persisted":      {unscoped, false, inputs{}, inputs{"token": "T", "persist-credentials": "false"}},
		"unscoped with explicit persist": {unscoped, false, inputs{"persist-credentials": "true"}, inputs{"token": "T"}},
		"explicit token":                 {unscoped, false, inputs{"token": "other"}, nil},
		"unscoped for another server":    {unscoped, false, inputs{"github-server-url": "https://other.example"}, nil},
		"unscoped in a composite action": {unscoped, true, inputs{"persist-credentials": "true"}, nil},
		"unscoped in a remote workflow":  {remote, false, inputs{"persist-credentials": "true"}, nil},
	} {
		expected := maps.Clone(test.with)
		maps.Copy(expected, test.added)
		test.credentials.addDefaultCheckoutToken(test.with, test.isActionMetadata)
		assertEqual(t, name, expected, test.with)
	}
}
