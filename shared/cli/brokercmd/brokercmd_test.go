package brokercmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/app/broker"
	"github.com/gha-project/gha/shared/cli"
)

func TestCommands_RejectInvalidUsage(t *testing.T) {
	for name, test := range map[string]struct {
		command   cli.Command
		isOffline bool
		expected  string
	}{
		"serve offline":         {&Serve{}, true, "does not support --offline"},
		"token offline":         {&Token{}, true, "does not support --offline"},
		"git offline":           {&Git{}, true, "does not support --offline"},
		"missing configuration": {&Serve{File: filepath.Join(t.TempDir(), "missing.toml")}, false, "missing.toml"},
		"malformed request":     {&Token{}, false, "reading the request on stdin"},
	} {
		err := test.command.Run(t.Context(), &cli.Env{Offline: test.isOffline, Stdin: strings.NewReader("{")})
		if !cli.IsUsageError(err) || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: expected a usage error with %q, got %v", name, test.expected, err)
		}
	}
}

func TestGit_IgnoresOtherRequests(t *testing.T) {
	for _, test := range []struct{ operation, protocol, host string }{
		{"store", "https", "github.com"}, {"get", "http", "github.com"}, {"get", "https", "github.com.invalid"},
	} {
		var stdout strings.Builder
		stdin := strings.NewReader(fmt.Sprintf("protocol=%s\nhost=%s\npath=acme/widgets.git\n\n", test.protocol, test.host))
		if err := (&Git{Operation: test.operation}).Run(t.Context(), &cli.Env{Stdin: stdin, Stdout: &stdout}); err != nil || stdout.Len() > 0 {
			t.Errorf("%+v: expected no output and no error, got %q and %v", test, &stdout, err)
		}
	}
}

func TestGit_RequiresRepositoryPath(t *testing.T) {
	err := (&Git{Operation: "get"}).Run(t.Context(), &cli.Env{Stdin: strings.NewReader("protocol=https\nhost=GitHub.com\n\n")})
	if err == nil || err.Error() != "the credential request has no repository path" {
		t.Errorf("expected an error about the repository path, got %v", err)
	}
}

func TestSetExitStatus_MarksOnlyOutages(t *testing.T) {
	denial, outage := fmt.Errorf("request token: %w", &broker.DeniedError{Reason: "fork"}), errors.New("connection refused")
	for _, test := range []struct{ err, expected error }{{nil, nil}, {denial, denial}, {outage, cli.WithExitStatus(75, outage)}} {
		if actual := setExitStatus(test.err); !reflect.DeepEqual(actual, test.expected) {
			t.Errorf("expected %#v, got %#v", test.expected, actual)
		}
	}
}
