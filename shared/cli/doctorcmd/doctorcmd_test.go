//go:build linux

package doctorcmd_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/doctorcmd"
	"github.com/gha-project/gha/shared/model/config"
)

// runDoctor runs command with nothing on PATH but a fake Git of gitVersion, so that containers are unavailable.
func runDoctor(t *testing.T, command doctorcmd.Command, gitVersion, configText string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\necho git version "+gitVersion+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(name, dir)
	}
	t.Setenv("CONTAINER_HOST", "unix://"+filepath.Join(dir, "missing.sock"))
	t.Setenv("BUILDKITE_COMPUTE_TYPE", "")
	settings, err := config.Parse(configText)
	if err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	err = command.Run(t.Context(), &cli.Env{Stdout: &stdout, Config: settings})
	return stdout.String(), err
}

func TestRun_FailsOnlyForRequiredChecks(t *testing.T) {
	const containerFailure = `(?m)^ok +git: 2\.50\.0$(?s:.*)^FAILED +.*(?i:container|podman)`
	for name, test := range map[string]struct {
		command            doctorcmd.Command
		gitVersion, config string
		expectedErr        error
		expectedOutput     string
	}{
		"optional tool is missing":  {doctorcmd.Command{}, "2.50.0", "", nil, `(?m)^missing +bash: .*\n {9}install Bash`},
		"Git is too old":            {doctorcmd.Command{}, "2.20.0", "", cli.ErrReported, `(?m)^FAILED +git: 2\.20\.0 is too old\n {9}install Git`},
		"--containers":              {doctorcmd.Command{Containers: true}, "2.50.0", "", cli.ErrReported, containerFailure},
		"--isolate":                 {doctorcmd.Command{Isolate: true}, "2.50.0", "", cli.ErrReported, containerFailure},
		"policy requires isolation": {doctorcmd.Command{}, "2.50.0", "policy.isolate = 'always'", cli.ErrReported, containerFailure},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := runDoctor(t, test.command, test.gitVersion, test.config)
			if !errors.Is(err, test.expectedErr) || !regexp.MustCompile(test.expectedOutput).MatchString(output) {
				t.Errorf("expected error %v and output matching %s, got %v:\n%s", test.expectedErr, test.expectedOutput, err, output)
			}
		})
	}
}
