package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/permissions"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A secretMasker registers credentials with the runner's masker and the back end's redactor.
type secretMasker struct {
	local    *mask.Masker
	redactor Redactor // may be nil
}

// maskSecret registers value. If it fails, value must not be given to the job.
func (m secretMasker) maskSecret(ctx context.Context, value string) error {
	m.local.Add(value)
	if m.redactor == nil {
		return nil
	}
	return m.redactor.Redact(ctx, value)
}

// credentials are a job's secrets and GITHUB_TOKEN, all of them already masked.
type credentials struct {
	secrets *expr.Object // the `secrets` context
	token   string       // the first token of lease, or ""
	lease   *tokenLease

	// These implement the rule personal-token-explicit; see unscopedtoken.go.
	isTokenUnscoped  bool
	isTokenNamed     bool // the workflow's text names the token
	isWorkflowRemote bool // the job is defined in, or called through, another repository's workflow
}

// fetchCredentials fetches what task.Plan was granted.
func fetchCredentials(ctx context.Context, task Task, settings *config.Config, provider SecretProvider, lease *tokenLease, log *joblog.Step) (*credentials, error) {
	grants := task.Plan.Grants
	// The token comes first, so that a job that is denied one never fetches its secrets.
	token, err := fetchToken(ctx, task, settings.Token.Ceiling, lease, log)
	if err != nil {
		return nil, err
	}
	c := &credentials{
		secrets: expr.NewObject(), token: token.Token, lease: lease,
		isTokenUnscoped:  token.Unscoped,
		isTokenNamed:     grants.Token != nil && !grants.Token.Optional,
		isWorkflowRemote: task.Node.Workflow.IsRemote(),
	}
	if err := c.checkRemoteWorkflow(task); err != nil {
		return nil, err
	}
	if grants.Withheld {
		log.Print("The pull request is from a fork, so the job gets no secrets and no OIDC token (policy.fork-credentials).")
	}
	values, err := fetchSecrets(ctx, grants.Secrets, provider, lease.masker, log)
	if err != nil {
		return nil, stream.AsJobError(fmt.Errorf("fetching secrets: %w", err), stream.ReasonOutage)
	}
	for _, name := range slices.Sorted(maps.Keys(grants.Reads)) {
		switch original := grants.Reads[name]; {
		case original != stream.TokenSecret:
			c.secrets.SetString(name, values[original])
		case c.allowsTokenAsSecret(task.Node.Workflow, name):
			c.secrets.SetString(name, c.token)
		default:
			c.secrets.SetString(name, "")
		}
	}
	return c, nil
}

func fetchSecrets(ctx context.Context, names []string, provider SecretProvider, masker secretMasker, log *joblog.Step) (map[string]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	values, err := provider.FetchSecrets(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		if err := masker.maskSecret(ctx, value); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if _, exists := values[name]; !exists {
			log.Warning(fmt.Sprintf("secret %s is not set, so it is empty: %s", name, provider.MissingSecretHint(name)))
		}
	}
	return values, nil
}

// fetchToken returns the zero Token if the job was granted none, or if an optional grant cannot be met.
func fetchToken(ctx context.Context, task Task, ceiling permissions.Scopes, lease *tokenLease, log *joblog.Step) (Token, error) {
	if refusal := task.Plan.Grants.TokenRefused; refusal != "" {
		return Token{}, stream.NewFailure(stream.ReasonRefused, "the job uses GITHUB_TOKEN, but %w: %s", refusal, refusal.GetHelp())
	}
	grant := task.Plan.Grants.Token
	if grant == nil {
		return Token{}, nil
	}
	token, err := requestToken(task, ceiling, lease, log)
	isDenied := errors.Is(err, ErrNoToken)
	switch {
	case err == nil:
		return token, nil
	case grant.Optional && isDenied:
		log.Debug(fmt.Sprintf("actions get an empty github.token: %v", err))
		return Token{}, nil
	case grant.Optional && ctx.Err() == nil:
		log.Warning(fmt.Sprintf("actions get an empty github.token: %v", err))
		return Token{}, nil
	case isDenied:
		return Token{}, stream.NewFailure(stream.ReasonRefused, "the job uses GITHUB_TOKEN, but %w", err)
	}
	return Token{}, stream.AsJobError(fmt.Errorf("fetching the GitHub token: %w", err), stream.ReasonOutage)
}

// requestToken requests the granted scopes, capped by this machine's token.ceiling if that is non-nil.
func requestToken(task Task, ceiling permissions.Scopes, lease *tokenLease, log *joblog.Step) (Token, error) {
	scopes := task.Plan.Grants.Token.Permissions
	if ceiling != nil {
		scopes = scopes.LimitTo(ceiling)
		if len(scopes) == 0 {
			return Token{}, fmt.Errorf("%w: %w", ErrNoToken, permissions.DeniedCeiling)
		}
	}
	instance := task.Node.Workflow
	token, err := lease.acquireFirstToken(TokenRequest{
		Repository: instance.Event.Repository, Workflow: path.Base(instance.TopLevel.Path),
		Permissions: scopes, Job: task.Plan.Node, Row: task.Plan.Row.Index, Event: instance.Event,
	})
	if missing := scopes.FindExcess(token.Permissions); token.Permissions != nil && len(missing) > 0 {
		log.Warning(fmt.Sprintf("GITHUB_TOKEN has only %s: its issuer withheld %s", token.Permissions, missing))
	}
	return token, err
}
