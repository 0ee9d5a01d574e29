package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A fixture runs a workflow's only job on a fakeExecutor and a fakeBackend.
type fixture struct {
	t        *testing.T
	files    map[string]string // the repository
	executor *fakeExecutor
	backend  *fakeBackend
	runner   *Runner
	task     Task
	log      *fakeSink
	// cancel cancels the job, and kill kills it.
	ctx          context.Context
	cancel, kill context.CancelFunc
}

const eventPayload = `{"ref": "refs/heads/main", "unmentioned": {"key": "value"}}`

// newFixture returns a fixture whose job has the keys in jobYAML, which is not indented.
func newFixture(t *testing.T, jobYAML string) *fixture {
	f := &fixture{
		t: t, log: &fakeSink{}, backend: &fakeBackend{dir: t.TempDir()},
		executor: &fakeExecutor{handlers: map[string]handler{}},
		files: map[string]string{
			"event.json": eventPayload,
			"ci.yml":     "on: push\njobs:\n  job:\n    runs-on: ubuntu-latest" + strings.ReplaceAll("\n"+jobYAML, "\n", "\n    "),
		},
	}
	settings := &config.Config{}
	settings.Run.WorkDir = t.TempDir()
	settings.Run.ToolCache = t.TempDir()
	store := source.NewStore(source.Options{CacheDir: t.TempDir(), Offline: true})
	t.Cleanup(func() { store.Close() })
	f.runner = New(
		Dependencies{Secrets: f.backend, Tokens: f.backend, Approver: f.backend, Storage: f.backend, OIDC: f.backend, Redactor: f.backend},
		Options{Config: settings, Sources: store, Offline: true},
	)
	f.runner.newExecutor = func(_ context.Context, spec executor.Spec, _ *executor.ContainerSet, _ *joblog.Step) (executor.Executor, error) {
		f.executor.spec = spec
		return f.executor, f.executor.startErr
	}
	f.ctx, f.cancel = context.WithCancel(t.Context())
	f.task.Kill, f.kill = context.WithCancel(t.Context())
	f.task.Log = f.log
	return f
}

// addJavaScriptAction adds $/name. Each of phases runs as the command "name-phase".
func (f *fixture) addJavaScriptAction(name, inputsYAML string, phases ...string) {
	metadata := fmt.Sprintf("inputs: {%s}\nruns:\n  using: node24\n", inputsYAML)
	for _, phase := range append(phases, "main") {
		metadata += fmt.Sprintf("  %s: %s-%s\n", phase, name, phase)
		f.files[fmt.Sprintf("%s/%s-%s", name, name, phase)] = ""
	}
	f.files[name+"/action.yml"] = metadata
}

// runJob compiles the workflow and runs its job.
func (f *fixture) runJob() *stream.Result {
	f.t.Helper()
	dir := f.t.TempDir()
	for name, content := range f.files {
		path := filepath.Join(dir, name)
		requireNoError(f.t, os.MkdirAll(filepath.Dir(path), 0o755))
		requireNoError(f.t, os.WriteFile(path, []byte(content), 0o644))
	}
	s := stream.New(dir)
	options := &f.runner.options
	var err error
	options.Policy, err = options.Config.ResolvePolicy("local")
	requireNoError(f.t, err)
	snapshots := snapshot.NewStore("", os.Environ())
	defer snapshots.Close()
	requireNoError(f.t, compiler.Compile(f.t.Context(), s, compiler.Options{
		Targets: parse.FindTargets(dir, []string{"ci.yml"}),
		Config:  options.Config, Event: event.Options{Name: "push", Path: filepath.Join(dir, "event.json")},
		Lock:   lock.Options{Resolve: true, Store: options.Sources, Snapshots: snapshots},
		Policy: policy.NewOptions("local", options.Policy, options.Config),
	}))
	if s.Diagnostics.HasErrors() {
		f.t.Fatalf("invalid workflow: %v", s.Diagnostics)
	}
	graph, err := plan.Load(s)
	requireNoError(f.t, err)
	f.task.Node = graph.Workflows[0].Nodes[0]
	f.task.Plan = f.task.Node.Plans[0]
	root := f.task.Node.Workflow.TopLevel.Root
	opened, err := snapshots.Get(f.t.Context(), s, root)
	requireNoError(f.t, err)
	options.Snapshots = map[string]*snapshot.Snapshot{root: opened}
	options.WorkingTree = func(string) string { return dir }
	result := f.runner.Run(f.ctx, f.task)
	f.t.Logf("result: %+v\nlog:\n%s", result, f.log)
	return result
}

func (f *fixture) assertCommands(expected ...string) {
	f.t.Helper()
	assertEqual(f.t, "commands", expected, f.executor.commands)
}

func assertStatus(t *testing.T, result *stream.Result, status stream.Status, reason stream.Reason) {
	t.Helper()
	if result.Result != status || result.Reason != reason {
		t.Errorf("expected %s (%s), got %s (%s): %s", status, reason, result.Result, result.Reason, result.Message)
	}
}

func assertEqual[T any](t *testing.T, description string, expected, actual T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(expected, actual, options...); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

func assertContains(t *testing.T, text, expected string) {
	t.Helper()
	if !strings.Contains(text, expected) {
		t.Errorf("expected %q in %q", expected, text)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A handler simulates a process, and returns its exit code.
type handler func(ctx context.Context, command process.Command) int

// A fakeExecutor starts no process. A command is the text of a script, or the file name of an action's
// entry point. Unless handlers has it, "fail" exits with 3, "write VARIABLE LINE" appends LINE to the
// file that VARIABLE names, "print TEXT" prints TEXT, and any other command succeeds.
type fakeExecutor struct {
	spec     executor.Spec
	handlers map[string]handler
	startErr error
	closeErr error

	mu       sync.Mutex
	commands []string
	environs map[string][]string // by command
	isClosed bool
}

func (e *fakeExecutor) Run(ctx context.Context, command process.Command) (int, error) {
	path := command.Args[len(command.Args)-1]
	text := filepath.Base(path)
	if command.Args[0] != "node" {
		script, err := os.ReadFile(path)
		if err != nil {
			return -1, err
		}
		text = string(script)
	}
	e.mu.Lock()
	e.commands = append(e.commands, text)
	if e.environs == nil {
		e.environs = map[string][]string{}
	}
	e.environs[text] = command.Env
	e.mu.Unlock()

	if handle := e.handlers[text]; handle != nil {
		return handle(ctx, command), nil
	}
	switch verb, arguments, _ := strings.Cut(text, " "); verb {
	case "fail":
		return 3, nil
	case "write":
		variable, line, _ := strings.Cut(arguments, " ")
		return 0, os.WriteFile(process.Getenv(command.Env, variable), []byte(line+"\n"), 0o644)
	case "print":
		_, err := io.WriteString(command.Stdout, arguments+"\n")
		return 0, err
	}
	return 0, nil
}

// getEnv returns the value that the variable name had for command.
func (e *fakeExecutor) getEnv(command, name string) string {
	environ, hasRun := e.environs[command]
	if !hasRun {
		return "(" + command + " did not run)"
	}
	return process.Getenv(environ, name)
}

func (e *fakeExecutor) LookPath(name, _ string) (string, error) { return name, nil }
func (e *fakeExecutor) BaseEnv() []envvar.Var                   { return []envvar.Var{{Name: "PATH", Value: "base"}} }
func (e *fakeExecutor) HostPath(path string) string             { return path }
func (e *fakeExecutor) OpenFile(path string) (*os.File, error)  { return os.Open(path) }
func (e *fakeExecutor) Kill()                                   {}

func (e *fakeExecutor) FindNode(context.Context, string, string) (string, error) { return "node", nil }

func (e *fakeExecutor) HashFiles(_ context.Context, patterns []string) (string, error) {
	return "hash-of-" + strings.Join(patterns, "+"), nil
}

func (e *fakeExecutor) Properties() executor.Properties {
	return executor.Properties{ToolCache: "fake-tools", Checkout: executor.CheckoutDirs{Temp: e.spec.Dirs.Temp}}
}

func (e *fakeExecutor) Close() error {
	e.isClosed = true
	return e.closeErr
}

// A fakeBackend implements all of [Dependencies]. It issues "token-1", "token-2" and so on.
type fakeBackend struct {
	dir string
	// tokenTTLs are the lifetimes of the first tokens. Later tokens do not expire.
	tokenTTLs       []time.Duration
	tokenErrors     map[int]error // by the number of the token
	isTokenUnscoped bool
	redactErr       error
	approvalErr     error

	mu            sync.Mutex
	tokenCount    int
	revokedTokens []string
}

func (b *fakeBackend) IssueToken(context.Context, TokenRequest) (Token, error) {
	b.tokenCount++
	token := NewToken(fmt.Sprint("token-", b.tokenCount))
	token.Unscoped = b.isTokenUnscoped
	if b.tokenCount <= len(b.tokenTTLs) {
		token.Expires = time.Now().Add(b.tokenTTLs[b.tokenCount-1])
	}
	token.Revoke = func(context.Context) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.revokedTokens = append(b.revokedTokens, token.Token)
		return nil
	}
	return token, b.tokenErrors[b.tokenCount]
}

func (b *fakeBackend) FetchSecrets(_ context.Context, names []string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		values[name] = "value-of-" + name
	}
	return values, nil
}

func (b *fakeBackend) MissingSecretHint(string) string      { return "" }
func (b *fakeBackend) Redact(context.Context, string) error { return b.redactErr }

func (b *fakeBackend) WaitForApproval(context.Context, *stream.Environment, *stream.Event, func(string)) error {
	return b.approvalErr
}

func (b *fakeBackend) IssueIdentityToken(context.Context, string, config.OIDC) (string, error) {
	return "identity-token", nil
}

func (b *fakeBackend) Artifacts(workflow string) (*artifact.Set, error) {
	return artifact.NewSet(artifact.NewDir(b.dir, workflow, time.Hour), nil)
}

func (b *fakeBackend) Cache(access cache.Access) cache.Store {
	return cache.NewDir(b.dir, 1<<20, access)
}

// A fakeSink keeps a job's output and annotations.
type fakeSink struct{ strings.Builder }

func (s *fakeSink) WriteOutput(_ *joblog.StepInfo, output []byte) { s.Write(output) }

func (s *fakeSink) WriteNote(_ *joblog.StepInfo, note joblog.Note) {
	if annotation, ok := note.(joblog.Annotation); ok {
		fmt.Fprintf(s, "%s: %s\n", annotation.Level, annotation.Message)
	}
}
