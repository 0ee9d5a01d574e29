package container_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/client/container/server/backendtest"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// TestMain acts as gha-container, with a fake backend, when it is started under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "gha-container" {
		os.Exit(m.Run())
	}
	if err := server.Serve(backendtest.NewFake().Connect, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSession(t *testing.T) container.Session {
	return container.Session{FindTool: func(name string) (string, error) {
		self, err := os.Executable()
		link := filepath.Join(t.TempDir(), name)
		return link, errors.Join(err, os.Symlink(self, link))
	}}
}

func openEngine(t *testing.T) *container.Engine {
	engine, err := container.Open(t.Context(), newSession(t))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, engine.Close()) })
	return engine
}

func TestOpen_ReturnsServerError(t *testing.T) {
	session := newSession(t)
	session.Limits.CPUs = 1
	if _, err := container.Open(t.Context(), session); !strings.Contains(fmt.Sprint(err), "cannot enforce the configured limit on cpu") {
		t.Errorf("expected an error about the CPU limit, got %v", err)
	}
}

func TestOpen_ReportsExitOfServer(t *testing.T) {
	session := container.Session{FindTool: func(string) (string, error) { return "false", nil }}
	if _, err := container.Open(t.Context(), session); !strings.Contains(fmt.Sprint(err), "gha-container ended (exit status 1)") {
		t.Errorf("expected the exit status, got %v", err)
	}
}

func TestEngine_RunsContainer(t *testing.T) {
	engine := openEngine(t)
	var output strings.Builder
	image, err := engine.PullImage(t.Context(), container.Pull{Image: backendtest.FakeImage}, &output)
	requireNoError(t, err)
	started, err := engine.StartContainer(t.Context(), container.Start{Spec: &containerspec.Spec{Image: image.ID, Command: []string{"echo", "hello"}}})
	requireNoError(t, err)
	requireNoError(t, engine.WaitUntilHealthy(t.Context(), started.ID))
	requireNoError(t, engine.WaitForExit(t.Context(), started.ID))
	requireNoError(t, engine.CopyLogs(t.Context(), started.ID, &output))
	requireNoError(t, engine.RemoveContainer(started.ID))
	if expected := "pulled " + backendtest.FakeImage + "\nhello\n"; output.String() != expected {
		t.Errorf("expected %q, got %q", expected, output.String())
	}
}

func TestEngine_ReturnsCauseOfCancellation(t *testing.T) {
	engine := openEngine(t)
	started, err := engine.StartContainer(t.Context(), container.Start{Spec: &containerspec.Spec{Command: []string{"sleep"}}})
	requireNoError(t, err)
	cause := errors.New("job timeout")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(cause)
	if err := engine.WaitForExit(ctx, started.ID); !errors.Is(err, cause) {
		t.Errorf("expected %v, got %v", cause, err)
	}
}

func TestEngine_BuildChecksImages(t *testing.T) {
	engine := openEngine(t)
	root := t.TempDir()
	writeDockerfile := func(image string) error {
		return os.WriteFile(filepath.Join(root, "Dockerfile"), []byte("\nFROM "+image), 0o600)
	}
	for expected, checkImage := range map[string]func(string) error{
		"<nil>":                      func(string) error { return nil },
		"Dockerfile: line 2: denied": func(string) error { return errors.New("denied") },
		`image "replaced" was not checked against the policy`: func(string) error { return writeDockerfile("replaced") },
	} {
		requireNoError(t, writeDockerfile(backendtest.FakeImage))
		_, err := engine.BuildImage(t.Context(), container.Build{Root: root, Dockerfile: "Dockerfile", CheckImage: checkImage}, nil)
		if fmt.Sprint(err) != expected {
			t.Errorf("expected %s, got %v", expected, err)
		}
	}
}
