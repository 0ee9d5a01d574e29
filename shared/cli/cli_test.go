package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestReportError(t *testing.T) {
	cause := errors.New("cause")
	for name, c := range map[string]struct {
		err            error
		expectedStatus int
		expectedOutput string
	}{
		"success":             {nil, 0, ""},
		"failure":             {cause, 1, "gha: cause\n"},
		"reported failure":    {ErrReported, 1, ""},
		"wrapped usage error": {fmt.Errorf("flag: %w", NewUsageError(cause)), 2, "gha: flag: cause\ngha: hint: see gha --help\n"},
		"hint":                {WithHint(NewUsageError(cause), "retry"), 2, "gha: cause\ngha: hint: retry\n"},
		"custom status":       {WithExitStatus(75, cause), 75, "gha: cause\n"},
	} {
		var stderr strings.Builder
		if status := reportError(&stderr, "gha", c.err); status != c.expectedStatus || stderr.String() != c.expectedOutput {
			t.Errorf("%s: expected %d and %q, got %d and %q", name, c.expectedStatus, c.expectedOutput, status, stderr.String())
		}
	}
}

func TestAssignments_LaterSourcesOverrideInAnyCase(t *testing.T) {
	dir := t.TempDir()
	files := []string{filepath.Join(dir, "first"), filepath.Join(dir, "second")}
	if err := errors.Join(os.WriteFile(files[0], []byte("A=1\nB=1\nC=1\n"), 0o600), os.WriteFile(files[1], []byte("b=2\nC=2\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	actual, err := MergeAssignments(files, map[string]string{"c": "3"})
	if diff := cmp.Diff(map[string]string{"A": "1", "b": "2", "c": "3"}, actual); diff != "" || err != nil {
		t.Errorf("error %v; (-expected +actual):\n%s", err, diff)
	}
	if _, err := MergeAssignments([]string{filepath.Join(dir, "absent")}, nil); !IsUsageError(err) || !errors.Is(err, os.ErrNotExist) {
		t.Errorf("expected a usage error for a missing file, got %v", err)
	}
}

func TestEnv_Profile(t *testing.T) {
	for _, c := range []struct{ flag, configured, computeType, expected string }{
		{"", "", "", config.Local},
		{"", "", "unknown", config.Local},
		{"", "", "hosted", config.Hosted},
		{"", "self-hosted", "hosted", config.SelfHosted},
		{"local", "self-hosted", "hosted", config.Local},
		{"hosted-tokenless", "", "", config.Hosted},
	} {
		t.Setenv("BUILDKITE_COMPUTE_TYPE", c.computeType)
		env := &Env{Config: &config.Config{Profile: c.configured}}
		if actual := env.ResolveProfile(c.flag); actual != c.expected {
			t.Errorf("%+v: got %q", c, actual)
		}
	}
}

type stageFunc func(*stream.Stream)

func (f stageFunc) Apply(_ context.Context, _ *Env, s *stream.Stream) error {
	f(s)
	return nil
}

func TestEnv_ProducePrintsEachNewDiagnosticOnce(t *testing.T) {
	var stdout, stderr strings.Builder
	env := &Env{Stdout: &stdout, Stderr: &stderr}
	s := stream.New(t.TempDir())
	s.Diagnostics = diag.List{{Severity: diag.Error, Code: "earlier", Path: "a.yml"}}
	err := env.ProduceStream(t.Context(), s, stageFunc(func(s *stream.Stream) {
		for _, caller := range []string{"a.yml", "b.yml"} {
			s.Diagnostics = append(s.Diagnostics, &diag.Diagnostic{Severity: diag.Error, Code: "added", Path: "called.yml", Workflow: caller})
		}
	}))
	if !errors.Is(err, ErrReported) || !strings.Contains(stdout.String(), `"kind":"end"`) {
		t.Errorf("expected ErrReported and a complete stream, got %v and %q", err, stdout.String())
	}
	if output := stderr.String(); strings.Count(output, "[added]") != 1 || strings.Contains(output, "[earlier]") {
		t.Errorf("expected only the added diagnostic, once, got %q", output)
	}
}

func TestEnv_FilterRejectsEmptyStream(t *testing.T) {
	env := &Env{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard}
	if err := env.FilterStream(t.Context()); !errors.Is(err, stream.ErrEmpty) {
		t.Errorf("expected %v, got %v", stream.ErrEmpty, err)
	}
}

func TestRootCommand_ExplainsInvalidCommandLines(t *testing.T) {
	for args, expected := range map[string]string{
		"":              "name a command: run, validate",
		"--offline run": "the command comes first: put the flags after run",
		"valdate":       `"valdate" is not a command: did you mean "validate"?`,
		"ci.yml":        `"ci.yml" is not a command: the first argument must be one of run, validate`,
	} {
		root := &rootCommand{Args: strings.Fields(args), commands: []Subcommand{{Name: "run"}, {Name: "validate"}}}
		if err := root.Run(t.Context(), nil); !IsUsageError(err) || err.Error() != expected {
			t.Errorf("%q: expected the usage error %q, got %v", args, expected, err)
		}
	}
}
