package buildkite

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// minRedactedLineBytes keeps a line such as "}" or "-" from masking the log's
// section headers. The runner's own masking has no minimum.
const minRedactedLineBytes = 6

// A CredentialAgent is the part of [agent.Client] that provides and masks credentials.
type CredentialAgent interface {
	FetchSecrets(ctx context.Context, names []string) (map[string]string, error)
	MintWorkflowToken(ctx context.Context, repository, workflowFile string, permissions map[string]string) (string, error)
	MintIdentityToken(ctx context.Context, request agent.IdentityRequest) (string, error)
	Redact(ctx context.Context, value string) error
}

// A credentialProvider implements the runner's dependencies for secrets, tokens, approval and redaction.
type credentialProvider struct {
	agent CredentialAgent
	// isHosted is true on Buildkite's own agents, the only ones to which it issues GitHub tokens.
	isHosted bool
	// tokenCommand, if not empty, replaces Buildkite as the issuer of GitHub tokens.
	tokenCommand runner.TokenCommand
}

// WaitForApproval implements [runner.Approver]. Reviewers have already approved, through the step's block step.
func (p *credentialProvider) WaitForApproval(ctx context.Context, environment *stream.Environment, event *stream.Event, logLine func(string)) error {
	switch {
	case !environment.Described:
		return fmt.Errorf("the rules of environment %q were not read when the job was planned: plan in a Buildkite job, or describe it in the configuration", environment.Name)
	case len(environment.Refs) > 0 && event.Origin == stream.OriginSnapshot:
		return fmt.Errorf("environment %q limits the refs that deploy, and an event snapshot proves no ref", environment.Name)
	case environment.WaitMinutes == 0:
		return nil
	}
	delay := time.Duration(environment.WaitMinutes) * time.Minute
	logLine(fmt.Sprintf("Waiting %v, the wait timer of environment %s", delay, environment.Name))
	return retry.Sleep(ctx, delay)
}

// FetchSecrets implements [runner.SecretProvider].
func (p *credentialProvider) FetchSecrets(ctx context.Context, names []string) (map[string]string, error) {
	return p.agent.FetchSecrets(ctx, names)
}

// MissingSecretHint implements [runner.SecretProvider].
func (p *credentialProvider) MissingSecretHint(name string) string {
	if !agent.IsSecretName(name) {
		return "Buildkite cannot hold a secret of that name, so rename it in the workflow"
	}
	return "copy it from GitHub with gha-secret-migrate or, if it is already a Buildkite secret, let this pipeline read it in its access policy"
}

// IssueToken implements [runner.TokenProvider].
func (p *credentialProvider) IssueToken(ctx context.Context, request runner.TokenRequest) (runner.Token, error) {
	switch {
	case len(p.tokenCommand) > 0:
		return p.tokenCommand.IssueToken(ctx, request)
	case !p.isHosted:
		return runner.Token{}, fmt.Errorf("%w: Buildkite issues none to self-hosted agents, so set token.command in the agent's configuration", runner.ErrNoToken)
	case request.Event.Provenance.UnverifiedRelease:
		return runner.Token{}, fmt.Errorf("%w: Buildkite did not resolve this release's commit, which takes its GitHub Code Access App", runner.ErrNoToken)
	}
	token, err := p.agent.MintWorkflowToken(ctx, request.Repository, request.Workflow, request.Permissions.ToAPINames())
	switch agent.GetStatusCode(err) {
	case http.StatusNotFound:
		return runner.Token{}, fmt.Errorf(`%w: turn on "Allow workflow-authorized GitHub access tokens" in the pipeline's settings`, runner.ErrNoToken)
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden:
		return runner.Token{}, fmt.Errorf("%w: %w", runner.ErrNoToken, err)
	}
	return runner.NewToken(token), err
}

// Redact implements [runner.Redactor]. The agent matches a value only as a whole, so each line is registered too.
func (p *credentialProvider) Redact(ctx context.Context, value string) error {
	value = strings.TrimSpace(value)
	if value == "" {
		return nil
	}
	patterns := []string{value}
	for line := range strings.Lines(value) {
		if trimmed := strings.TrimSpace(line); len(trimmed) >= minRedactedLineBytes && trimmed != value {
			patterns = append(patterns, trimmed)
		}
	}
	for _, pattern := range patterns {
		if err := p.agent.Redact(ctx, pattern); errors.Is(err, agent.ErrNoJobAPI) {
			return newRefusalErrorf("%w, and without it the agent cannot redact a credential", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// IssueIdentityToken implements [oidc.Issuer].
func (p *credentialProvider) IssueIdentityToken(ctx context.Context, audience string, settings config.OIDC) (string, error) {
	return p.agent.MintIdentityToken(ctx, agent.IdentityRequest{
		Audience: audience, Claims: settings.Claims, AWSSessionTags: settings.AWSSessionTags, SubjectClaim: settings.SubjectClaim,
	})
}
