package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/lang/permissions"
)

const (
	tokenCommandTimeout = time.Minute
	// exitTemporaryFailure is EX_TEMPFAIL of sysexits.h. Any other non-zero exit code is a denial.
	exitTemporaryFailure = 75
)

// personalTokenPrefixes identify personal access tokens and OAuth and user access tokens, as `gh auth
// token` prints. Their scopes belong to a user, and cannot have been set by the job's request.
var personalTokenPrefixes = []string{"ghp_", "github_pat_", "gho_", "ghu_"}

// A TokenCommand is the program and arguments of token.command. The program reads a
// [permissions.Request] as JSON on stdin, and prints a token or a [permissions.IssuedToken].
type TokenCommand []string

// IssueToken implements [TokenProvider]. It never retries, because a command that failed may still have issued a token.
func (c TokenCommand) IssueToken(ctx context.Context, request TokenRequest) (Token, error) {
	stdout, err := c.sendRequest(ctx, request.Request)
	if err != nil {
		return Token{}, err
	}
	token := NewToken(stdout)
	if strings.HasPrefix(stdout, "{") {
		token = Token{}
		if json.Unmarshal([]byte(stdout), &token.IssuedToken) != nil { // the decoder's error could quote the token
			return Token{}, fmt.Errorf("%w: token.command printed JSON that does not describe a token", ErrNoToken)
		}
	}
	if token.Token == "" || strings.ContainsAny(token.Token, " \t\r\n") {
		return Token{}, fmt.Errorf("%w: token.command must print one token and nothing else", ErrNoToken)
	}
	token.Unscoped = slices.ContainsFunc(personalTokenPrefixes, func(prefix string) bool { return strings.HasPrefix(token.Token, prefix) })
	if token.Revocable {
		token.Revoke = func(ctx context.Context) error {
			_, err := c.sendRequest(ctx, permissions.Revocation{Revoke: token.Token})
			return err
		}
	}
	return token, nil
}

// sendRequest runs the command with request as JSON on stdin, and returns its trimmed stdout.
func (c TokenCommand) sendRequest(ctx context.Context, request any) (string, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, tokenCommandTimeout, fmt.Errorf("timed out after %v", tokenCommandTimeout))
	defer cancel()
	command := exec.CommandContext(ctx, c[0], c[1:]...)
	command.Stdin = bytes.NewReader(input)
	command.WaitDelay = time.Second
	output, err := command.Output()
	stdout := strings.TrimSpace(string(output))

	exitErr, isExitErr := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("token.command: %w", context.Cause(ctx))
	case isExitErr && exitErr.Exited() && exitErr.ExitCode() != exitTemporaryFailure:
		return "", fmt.Errorf("%w: token.command: %w%s", ErrNoToken, err, formatStderrSuffix(exitErr.Stderr, stdout))
	case isExitErr:
		return "", fmt.Errorf("token.command: %w%s", err, formatStderrSuffix(exitErr.Stderr, stdout))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("%w: token.command: %w", ErrNoToken, err)
	}
	return stdout, nil
}

// formatStderrSuffix returns ": " and the last line of stderr, with any token in stdout masked, or "" if stderr is blank.
func formatStderrSuffix(stderr []byte, stdout string) string {
	var masker mask.Masker
	masker.Add(stdout)
	var response struct{ Token string }
	if json.Unmarshal([]byte(stdout), &response) == nil {
		masker.Add(response.Token)
	}
	text := strings.TrimSpace(masker.MaskOutput(string(stderr)))
	if text == "" {
		return ""
	}
	return ": " + text[strings.LastIndexByte(text, '\n')+1:]
}
