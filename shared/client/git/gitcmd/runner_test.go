//go:build unix

package gitcmd_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

func newRunner(t *testing.T, policy gitcmd.EnvPolicy, env ...string) gitcmd.Runner {
	return gitcmd.New(policy, append(env, "PATH="+os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1")).WithDir(t.TempDir())
}

func TestNew_FiltersEnvironmentByPolicy(t *testing.T) {
	environ := []string{"GIT_CONFIG_GLOBAL=/g", "GIT_DIR=/d", "GIT_SSL_CAINFO=/c", "GIT_SSL_NO_VERIFY=1", "HOME=/h", "HTTPS_PROXY=p", "SSH_AUTH_SOCK=/s"}
	for policy, expected := range map[gitcmd.EnvPolicy][]string{
		gitcmd.InheritAll: environ,
		gitcmd.UserConfig: {"GIT_CONFIG_GLOBAL=/g", "GIT_SSL_CAINFO=/c", "HOME=/h", "HTTPS_PROXY=p", "SSH_AUTH_SOCK=/s"},
		gitcmd.Isolated:   {"GIT_SSL_CAINFO=/c", "HTTPS_PROXY=p"},
	} {
		env := gitcmd.New(policy, environ).Command(t.Context()).Env
		actual := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool { return !slices.Contains(env, entry) })
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("policy %d (-expected +actual):\n%s", policy, diff)
		}
		if !slices.Contains(env, "GIT_TERMINAL_PROMPT=0") {
			t.Errorf("policy %d allows prompts", policy)
		}
	}
}

func TestWithConfig_OverridesInheritedSettings(t *testing.T) {
	for name, env := range map[string][]string{
		"GIT_CONFIG_COUNT":      {"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=test.key", "GIT_CONFIG_VALUE_0=inherited"},
		"GIT_CONFIG_PARAMETERS": {"GIT_CONFIG_PARAMETERS='test.key'='inherited'"},
	} {
		actual, err := newRunner(t, gitcmd.UserConfig, env...).WithConfig(gitcmd.NewSetting("test.key", "it's new")).Output(t.Context(), "config", "--get-all", "test.key")
		if expected := "inherited\nit's new"; actual != expected || err != nil {
			t.Errorf("%s: expected %q, got %q and error %v", name, expected, actual, err)
		}
	}
}

func TestRunner_ReportsFailures(t *testing.T) {
	git := newRunner(t, gitcmd.Isolated)
	err := git.Run(t.Context(), "--no-pager", "ls-remote", "https://user:password@example.invalid/a")
	if !gitcmd.HasExitCode(err, 128) || !strings.HasPrefix(err.Error(), "git ls-remote: fatal: transport 'https' not allowed") {
		t.Errorf("expected the transport to be denied, got %v", err)
	}
	if output, err := git.Query(t.Context(), "config", "absent.key"); output != "" || err != nil {
		t.Errorf("expected no output and no error for a missing key, got %q and %v", output, err)
	}
	cause := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if err := git.Run(ctx, "version"); !errors.Is(err, cause) {
		t.Errorf("expected the context's cause, got %v", err)
	}
}

func TestAppendConfig_RoundTripsThroughGit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	expected := []gitcmd.Setting{{Key: "core.eol", Value: "lf"}, {Key: `url.a "b".c\.insteadof`, Value: "line\n[section] \"quoted\" \\ # text"}}
	if err := gitcmd.AppendConfig(path, expected...); err != nil {
		t.Fatal(err)
	}
	output, err := newRunner(t, gitcmd.Isolated).Output(t.Context(), "config", "--file", path, "-z", "--list")
	if diff := cmp.Diff(expected, gitcmd.ParseSettings(output)); diff != "" || err != nil {
		t.Errorf("error %v, settings (-expected +actual):\n%s", err, diff)
	}
}

func TestFindMirror_IgnoresCase(t *testing.T) {
	mirror := t.TempDir()
	repository := filepath.Join(mirror, "Acme", "Tool.git")
	if err := os.MkdirAll(repository, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"acme/tool": repository, "acme/absent": ""} {
		if actual, err := gitcmd.FindMirror(mirror, name); !strings.EqualFold(actual, expected) || err != nil {
			t.Errorf("%s: expected %q, got %q and error %v", name, expected, actual, err)
		}
	}
}
