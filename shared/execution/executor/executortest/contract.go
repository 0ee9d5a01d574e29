// Package executortest has the contract tests that every [executor.Executor] must pass.
package executortest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/hashfiles"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
)

// RunContractTests tests the executor that [executor.New] selects for spec, which needs a POSIX shell.
// It sets spec.Dirs, spec.HostPorts and spec.MaskSecret, and adds a credential to spec.Environ.
func RunContractTests(t *testing.T, spec executor.Spec) {
	shared := startFixture(t, spec)
	for name, test := range map[string]func(*testing.T, *fixture){
		"Run_ReturnsExitCodeAndSeparatesStreams": testRunOutput,
		"Run_UsesJobDirectoriesAtHostPaths":      testJobDirs,
		"Run_ReportsMissingProgram":              testMissingProgram,
		"Run_CancellationStopsOnlyThatCommand":   testCancellation,
		"Run_ReachesHostPorts":                   testHostPorts,
		"BaseEnv_HasHomeAndNoCredentials":        testBaseEnv,
		"LookPath_SearchesPathList":              testLookPath,
		"HashFiles_MatchesHost":                  testHashFiles,
		"OpenFile_ReadsFileThatJobNames":         testOpenFile,
		"Properties_NameUsableDirectories":       testProperties,
	} {
		t.Run(name, func(t *testing.T) { test(t, shared) })
	}
	// Last, because no command can start afterwards.
	t.Run("Kill_StopsCurrentAndLaterCommands", func(t *testing.T) { testKill(t, shared) })
}

type fixture struct {
	executor executor.Executor
	spec     executor.Spec
}

const credentialName = "BUILDKITE_AGENT_ACCESS_TOKEN"

func startFixture(t *testing.T, spec executor.Spec) *fixture {
	root, err := filepath.EvalSymlinks(t.TempDir())
	requireNoError(t, err)
	spec.Dirs = executor.NewDirs(root, "repository", filepath.Join(root, "tool-cache"))
	requireNoError(t, spec.Dirs.Create())
	requireNoError(t, os.WriteFile(spec.Dirs.EventFile(), []byte("{}"), 0o600))
	masker := &mask.Masker{}
	spec.MaskSecret = masker.Add
	spec.Environ = append(slices.Clip(spec.Environ), credentialName+"=secret")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "from-host") }))
	t.Cleanup(server.Close)
	spec.HostPorts = []int{server.Listener.Addr().(*net.TCPAddr).Port}

	// Not t.Context, which is cancelled before the cleanup functions run.
	containers := executor.NewContainerSet(context.Background(), spec)
	t.Cleanup(func() { requireNoError(t, containers.Close()) })
	log := joblog.New(joblog.Options{Masker: masker, Sink: discardSink{}})
	started, err := executor.New(t.Context(), spec, containers, log.StartStep(joblog.StepOptions{Name: "Set up job"}))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, started.Close()) })
	return &fixture{executor: started, spec: spec}
}

func (f *fixture) newCommand(script string) process.Command {
	env := map[string]string{}
	for _, v := range f.executor.BaseEnv() {
		env[v.Name] = v.Value
	}
	command := process.Command{Args: []string{"sh", "-ec", script}, Dir: f.spec.Dirs.Workspace}
	for name, value := range env {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

// runScript returns the standard output of script, which must succeed.
func (f *fixture) runScript(t *testing.T, script string, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	command := f.newCommand(script)
	command.Args = slices.Concat(command.Args, []string{"sh"}, args)
	command.Stdout, command.Stderr = &stdout, &stderr
	if exitCode, err := f.executor.Run(t.Context(), command); exitCode != 0 || err != nil {
		t.Fatalf("%s: exit code %d, error %v, stderr %q", script, exitCode, err, stderr.String())
	}
	return strings.TrimSpace(stdout.String())
}

func testRunOutput(t *testing.T, f *fixture) {
	var stdout, stderr strings.Builder
	command := f.newCommand(`printf %s "$VALUE"; printf error >&2; exit 3`)
	command.Env = append(command.Env, "VALUE=\xff\n")
	command.Stdout, command.Stderr = &stdout, &stderr
	exitCode, err := f.executor.Run(t.Context(), command)
	requireNoError(t, err)
	assertEqual(t, "exit code", 3, exitCode)
	assertEqual(t, "stdout", "\xff\n", stdout.String())
	assertEqual(t, "stderr", "error", stderr.String())
}

func testJobDirs(t *testing.T, f *fixture) {
	dirs := f.spec.Dirs
	assertEqual(t, "working directory", dirs.Workspace, f.runScript(t, "pwd"))
	assertEqual(t, "event file", "{}", f.runScript(t, `cat "$1"`, dirs.EventFile()))
	for _, dir := range []string{dirs.Workspace, dirs.Home, dirs.Temp, dirs.Steps} {
		path := filepath.Join(dir, "written")
		f.runScript(t, `printf content > "$1"`, path)
		content, err := os.ReadFile(path)
		requireNoError(t, err)
		assertEqual(t, path, "content", string(content))
	}
}

func testMissingProgram(t *testing.T, f *fixture) {
	exitCode, err := f.executor.Run(t.Context(), process.Command{Args: []string{"no-such-program"}})
	if _, ok := errors.AsType[*process.NotFoundError](err); !ok || exitCode != -1 {
		t.Errorf("expected -1 and a NotFoundError, got %d and %v", exitCode, err)
	}
}

func testCancellation(t *testing.T, f *fixture) {
	backgroundPID := f.runScript(t, "sleep 600 >/dev/null 2>&1 & echo $!")
	cause := errors.New("timeout")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	command := f.newCommand("echo started; exec sleep 600")
	command.Stdout = callbackWriter(func() { cancel(cause) })
	if _, err := f.executor.Run(ctx, command); !errors.Is(err, cause) {
		t.Errorf("expected the cancellation cause, got %v", err)
	}
	f.runScript(t, `kill -0 "$1"`, backgroundPID)
}

func testHostPorts(t *testing.T, f *fixture) {
	const script = `exec 3<>"/dev/tcp/127.0.0.1/$0"; printf 'GET / HTTP/1.0\r\n\r\n' >&3; tail -n 1 <&3`
	assertEqual(t, "response body", "from-host", f.runScript(t, `bash -c "$1" "$2"`, script, fmt.Sprint(f.spec.HostPorts[0])))
}

func testBaseEnv(t *testing.T, f *fixture) {
	environ := envvar.FormatEnviron(f.executor.BaseEnv())
	assertEqual(t, "CI", "true", process.Getenv(environ, "CI"))
	assertEqual(t, "GITHUB_ACTIONS", "true", process.Getenv(environ, "GITHUB_ACTIONS"))
	assertEqual(t, credentialName, "", process.Getenv(environ, credentialName))
	f.runScript(t, `touch "$HOME/file"`)
}

func testLookPath(t *testing.T, f *fixture) {
	dir := filepath.Join(f.spec.Dirs.Temp, "bin")
	f.runScript(t, `mkdir "$1"; touch "$1/tool"; chmod +x "$1/tool"`, dir)
	path, err := f.executor.LookPath("tool", "/no-such-dir:"+dir)
	requireNoError(t, err)
	assertEqual(t, "path", filepath.Join(dir, "tool"), path)
	_, err = f.executor.LookPath("sh", dir)
	if _, ok := errors.AsType[*process.NotFoundError](err); !ok {
		t.Errorf("expected a NotFoundError, got %v", err)
	}
}

func testHashFiles(t *testing.T, f *fixture) {
	f.runScript(t, "echo content > package.lock")
	patterns := []string{"*.lock"}
	expected, err := hashfiles.ComputeHash(t.Context(), f.spec.Dirs.Workspace, patterns)
	requireNoError(t, err)
	actual, err := f.executor.HashFiles(t.Context(), patterns)
	requireNoError(t, err)
	assertEqual(t, "digest length", 64, len(actual))
	assertEqual(t, "digest", expected, actual)
}

func testOpenFile(t *testing.T, f *fixture) {
	path := f.runScript(t, `printf matcher > matcher.json; echo "$PWD/matcher.json"`)
	file, err := f.executor.OpenFile(f.executor.HostPath(path))
	requireNoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	requireNoError(t, err)
	assertEqual(t, "content", "matcher", string(content))

	link := filepath.Join(f.spec.Dirs.Workspace, "link")
	f.runScript(t, `ln -s "$1" "$2"`, f.spec.Dirs.EventFile(), link)
	linked, err := f.executor.OpenFile(link)
	if err == nil {
		linked.Close()
	}
	assertEqual(t, "a link out of the workspace is refused", f.spec.Isolated, err != nil)
}

func testProperties(t *testing.T, f *fixture) {
	properties := f.executor.Properties()
	f.runScript(t, `touch "$1/tool"`, properties.ToolCache)
	credentials := filepath.Join(properties.Checkout.Temp, "credentials")
	requireNoError(t, os.WriteFile(credentials, []byte("persisted"), 0o600))
	assertEqual(t, "checkout's credentials", "persisted", f.runScript(t, `cat "$1"`, credentials))
}

func testKill(t *testing.T, f *fixture) {
	command := f.newCommand("echo started; exec sleep 600")
	command.Stdout = callbackWriter(func() { go f.executor.Kill() }) // Kill waits for pending writes
	for _, description := range []string{"current command", "later command"} {
		if _, err := f.executor.Run(t.Context(), command); !errors.Is(err, process.ErrKilled) {
			t.Errorf("%s: expected ErrKilled, got %v", description, err)
		}
	}
}

// A callbackWriter is called on each write.
type callbackWriter func()

func (w callbackWriter) Write(p []byte) (int, error) {
	w()
	return len(p), nil
}

type discardSink struct{}

func (discardSink) WriteOutput(*joblog.StepInfo, []byte)    {}
func (discardSink) WriteNote(*joblog.StepInfo, joblog.Note) {}

func assertEqual[T comparable](t *testing.T, description string, expected, actual T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: expected %#v, got %#v", description, expected, actual)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
