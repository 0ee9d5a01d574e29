package local

import (
	"context"
	"fmt"

	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/stream"
)

// credentials provides the secrets and tokens of a run on this machine.
type credentials struct {
	secrets      map[string]string // see [Options.Secrets]
	tokenCommand runner.TokenCommand
}

// FetchSecrets implements [runner.SecretProvider].
func (c *credentials) FetchSecrets(_ context.Context, names []string) (map[string]string, error) {
	found := map[string]string{}
	for _, name := range names {
		if value, ok := c.secrets[name]; ok {
			found[name] = value
		}
	}
	return found, nil
}

// MissingSecretHint implements [runner.SecretProvider].
func (c *credentials) MissingSecretHint(name string) string {
	return fmt.Sprintf("export it and pass --secret %s, or use --secret-file", name)
}

// IssueToken implements [runner.TokenProvider].
func (c *credentials) IssueToken(ctx context.Context, request runner.TokenRequest) (runner.Token, error) {
	if token, ok := c.secrets[stream.TokenSecret]; ok {
		personal := runner.NewToken(token)
		personal.Unscoped = true
		return personal, nil
	}
	if len(c.tokenCommand) == 0 {
		return runner.Token{}, fmt.Errorf("%w: set token.command in the configuration, or pass --secret GITHUB_TOKEN", runner.ErrNoToken)
	}
	return c.tokenCommand.IssueToken(ctx, request)
}
