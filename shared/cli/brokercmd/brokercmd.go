// Package brokercmd is the command line of gha-broker.
package brokercmd

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/gha-project/gha/shared/app/broker"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/lang/permissions"
)

// exitTemporaryFailure (EX_TEMPFAIL) reports an outage to gha-exec.
const exitTemporaryFailure = 75

var errOffline = cli.NewUsageError(errors.New("gha-broker does not support --offline"))

// Serve is `gha-broker serve`.
type Serve struct {
	File string `arg:"" help:"The broker's own configuration."`
}

// GetUsage implements [cli.Command].
func (*Serve) GetUsage() (about, examples string) {
	return `Run the service.

It needs a token with read_builds in BUILDKITE_API_TOKEN, and writes a line of JSON to stdout for each decision.`,
		"gha-broker serve /etc/gha/broker.toml"
}

// Run implements [cli.Command].
func (s *Serve) Run(ctx context.Context, env *cli.Env) error {
	if env.Offline {
		return errOffline
	}
	config, err := broker.LoadConfig(s.File)
	if err != nil {
		return cli.WithHint(cli.NewUsageError(err), "docs/reference/broker-configuration.md lists the keys")
	}
	apiToken := strings.TrimSpace(os.Getenv("BUILDKITE_API_TOKEN"))
	if apiToken == "" {
		return cli.NewUsageError(errors.New("BUILDKITE_API_TOKEN is not set"))
	}
	service, err := broker.New(config, apiToken, slog.New(slog.NewJSONHandler(env.Stdout, nil)))
	if err != nil {
		return cli.NewUsageError(err)
	}
	ctx, _, stop := cli.NotifyInterrupts(ctx)
	context.AfterFunc(ctx, stop) // a second signal terminates the process
	return service.Serve(ctx)
}

// ClientFlags select the broker to which a job sends its request.
type ClientFlags struct {
	URL string `required:"" placeholder:"URL" help:"The broker's address, as in its configuration."`
}

// setExitStatus gives every error except a denial the status exitTemporaryFailure.
func setExitStatus(err error) error {
	if _, isDenied := errors.AsType[*broker.DeniedError](err); isDenied || err == nil {
		return err
	}
	return cli.WithExitStatus(exitTemporaryFailure, err)
}

// Token is `gha-broker token`.
type Token struct{ ClientFlags }

// GetUsage implements [cli.Command].
func (*Token) GetUsage() (about, examples string) {
	return `Request a job's GITHUB_TOKEN, as token.command.

It reads a request or a revocation on stdin, and prints the token and its expiry as JSON. It exits 1 for a refusal and 75 for an outage.`,
		`command = ["gha-broker", "token", "--url", "https://broker.example.com"]`
}

// Run implements [cli.Command].
func (t *Token) Run(ctx context.Context, env *cli.Env) error {
	if env.Offline {
		return errOffline
	}
	var input struct {
		permissions.Request
		permissions.Revocation
	}
	if err := json.NewDecoder(env.Stdin).Decode(&input); err != nil {
		return cli.NewUsageError(fmt.Errorf("reading the request on stdin: %w", err))
	}
	if input.Revoke != "" {
		return setExitStatus(broker.RevokeToken(ctx, input.Revoke))
	}
	client, err := broker.NewClient(t.URL)
	if err != nil {
		return err
	}
	issued, err := client.RequestToken(ctx, input.Request)
	if err != nil {
		return setExitStatus(err)
	}
	return json.NewEncoder(env.Stdout).Encode(issued)
}

// Git is `gha-broker git`.
type Git struct {
	ClientFlags
	Operation string `arg:"" help:"The credential helper operation. Operations other than get are ignored."`
}

// GetUsage implements [cli.Command].
func (*Git) GetUsage() (about, examples string) {
	return `Give Git a read-only credential, as token.git-helper.

It responds only for https://github.com, and needs credential.useHttpPath.`,
		`git-helper = ["gha-broker", "git", "--url", "https://broker.example.com"]`
}

// Run implements [cli.Command].
func (g *Git) Run(ctx context.Context, env *cli.Env) error {
	if env.Offline {
		return errOffline
	}
	attributes := map[string]string{}
	for lines := bufio.NewScanner(env.Stdin); lines.Scan() && lines.Text() != ""; {
		key, value, _ := strings.Cut(lines.Text(), "=")
		attributes[key] = value
	}
	if g.Operation != "get" || attributes["protocol"] != "https" || !strings.EqualFold(attributes["host"], "github.com") {
		return nil
	}
	// Git LFS adds its own endpoint to the path.
	owner, rest, ok := strings.Cut(attributes["path"], "/")
	name, _, _ := strings.Cut(rest, "/")
	if !ok {
		return cli.WithHint(errors.New("the credential request has no repository path"), "set Git's credential.useHttpPath to true")
	}
	client, err := broker.NewClient(g.URL)
	if err != nil {
		return err
	}
	issued, err := client.RequestCheckoutToken(ctx, owner+"/"+strings.TrimSuffix(name, ".git"))
	if err != nil {
		return setExitStatus(err)
	}
	_, err = fmt.Fprintf(env.Stdout, "username=x-access-token\npassword=%s\n", issued.Token)
	return err
}
