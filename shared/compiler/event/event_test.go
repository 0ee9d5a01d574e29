package event_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/githubcontext"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestScripts(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "mona")
				env.Setenv("GIT_"+role+"_EMAIL", "mona@example.com")
				env.Setenv("GIT_"+role+"_DATE", "2024-05-06T07:08:09+02:00")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"event": runEventCommand, "repo": runRepoCommand},
	})
}

// runRepoCommand commits the script's files to a new repository, and sets $SHA.
func runRepoCommand(ts *testscript.TestScript, _ bool, _ []string) {
	for _, args := range []string{"init -q -b main", "remote add origin https://x:hunter2@github.com/acme/widgets.git", "add -A", "commit -qm First", "rev-parse HEAD"} {
		ts.Check(ts.Exec("git", strings.Fields(args)...))
	}
	ts.Setenv("SHA", strings.TrimSpace(ts.ReadFile("stdout")))
}

// runEventCommand runs the stage on the workflows named, or on *.yml. It prints a line for each:
// why it is not triggered, or else "runs" and the value of each -show expression.
func runEventCommand(ts *testscript.TestScript, expectsError bool, args []string) {
	opts, show := event.Options{Inputs: map[string]string{}, Variables: map[string]string{}}, []string{}
	flags := flag.NewFlagSet("event", flag.ContinueOnError)
	for name, target := range map[string]*string{"name": &opts.Name, "path": &opts.Path, "base": &opts.Base, "ref": &opts.Ref, "activity": &opts.Activity, "schedule": &opts.Schedule} {
		flags.StringVar(target, name, "", "")
	}
	for name, target := range map[string]map[string]string{"input": opts.Inputs, "var": opts.Variables} {
		flags.Func(name, "", func(pair string) error {
			key, value, _ := strings.Cut(pair, "=")
			target[key] = value
			return nil
		})
	}
	flags.BoolVar(&opts.Any, "any", false, "")
	flags.BoolVar(&opts.Lenient, "lenient", false, "")
	flags.Func("show", "", func(names string) error { show = append(show, strings.Fields(names)...); return nil })
	ts.Check(flags.Parse(args))
	if opts.Path != "" {
		opts.Path = ts.MkAbs(opts.Path)
	}

	s, err := loadWorkflows(ts.MkAbs("."), flags.Args()...)
	ts.Check(err)
	err = event.Run(context.Background(), s, opts)
	if _, ok := errors.AsType[*event.UsageError](err); ok {
		fmt.Fprintln(ts.Stderr(), "usage:", err)
	} else if err != nil {
		fmt.Fprintln(ts.Stderr(), "error:", err)
	} else {
		ts.Check(printWorkflows(ts.Stdout(), s, show))
	}
	for _, d := range s.Diagnostics {
		fmt.Fprintf(ts.Stderr(), "%s[%s] %v; %s\n", d.Severity, d.Code, d, d.Help)
	}
	if failed := err != nil || s.Diagnostics.HasErrors(); failed != expectsError {
		ts.Fatalf("expected failure to be %t, got %t", expectsError, failed)
	}
}

func loadWorkflows(dir string, files ...string) (*stream.Stream, error) {
	if len(files) == 0 {
		matches, _ := filepath.Glob(filepath.Join(dir, "*.yml"))
		for _, match := range matches {
			files = append(files, filepath.Base(match))
		}
	}
	s := stream.New(dir)
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return nil, err
		}
		w := &stream.Workflow{Root: filepath.Dir(file), Path: filepath.Base(file), Text: string(text) + "jobs: {a: {runs-on: x, steps: [run: a]}}\n"}
		var diagnostics diag.List
		if w.Definition, diagnostics = workflow.Parse(w.File()); diagnostics.HasErrors() {
			return nil, diagnostics[0]
		}
		s.Workflows = append(s.Workflows, w)
	}
	return s, nil
}

func printWorkflows(out io.Writer, s *stream.Stream, show []string) error {
	for _, w := range s.Workflows {
		if w.Untriggered != "" {
			fmt.Fprintf(out, "%s: %s\n", w.Name(), w.Untriggered)
			continue
		}
		fmt.Fprintf(out, "%s: runs", w.Name())
		for _, e := range s.Events {
			if e.Root != w.Root {
				continue
			}
			file, err := expr.ParseJSON(githubcontext.BuildPayload(e, w, w.Inputs))
			if err != nil {
				return err
			}
			contexts := expr.NewObject().Set("github", githubcontext.BuildContext(e, w, w.Inputs)).Set("inputs", w.Inputs.ToObject()).Set("file", file)
			for _, path := range show {
				if v := contexts.Get(strings.Split(path, ".")...); expr.IsKnown(v) {
					fmt.Fprint(out, " ", strings.Join(strings.Fields(expr.ToJSON(v)), " "))
				} else {
					fmt.Fprint(out, " unknown")
				}
			}
		}
		fmt.Fprintln(out)
	}
	return nil
}

// runStage runs the stage in a new directory, on one workflow and, if it is not nil, an event file.
func runStage(t testing.TB, on string, file []byte, opts event.Options) (*stream.Stream, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "widgets")
	if file != nil {
		opts.Path = filepath.Join(dir, "event.json")
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "a.yml"), []byte("on: "+on+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "event.json"), file, 0o600)); err != nil {
		t.Fatal(err)
	}
	s, err := loadWorkflows(dir)
	if err != nil {
		t.Fatal(err)
	}
	return s, event.Run(t.Context(), s, opts)
}

func TestRun_EveryEventTriggersItsWorkflowDeterministically(t *testing.T) {
	for _, name := range workflow.ListEvents() {
		on := map[string]string{"schedule": "{schedule: [cron: 0 0 * * *]}", "workflow_run": "{workflow_run: {workflows: [CI]}}"}[name]
		if on == "" {
			on = name
		}
		var digests [2]stream.Digest
		for i := range digests {
			s, err := runStage(t, on, nil, event.Options{Name: name})
			if err != nil || len(s.ListRunnableWorkflows()) != 1 {
				t.Fatalf("%s: error %v, untriggered %q", name, err, s.Workflows[0].Untriggered)
			}
			digests[i] = s.Events[0].Digest
		}
		if digests[0] != digests[1] {
			t.Errorf("%s: the same input gave two events", name)
		}
	}
}

func TestRun_DecodesEventFileEncodings(t *testing.T) {
	const clean = "{\n  \"ref\": \"refs/heads/é\",\n  \"size\": 1.50\n}\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for name, file := range map[string][]byte{
		"clean": []byte(clean), "BOM": []byte("\ufeff" + clean), "CRLF": []byte(strings.ReplaceAll(clean, "\n", "\r\n")), "UTF-16": utf16,
	} {
		s, err := runStage(t, "push", file, event.Options{Name: "push"})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(clean, githubcontext.BuildPayload(s.Events[0], s.Workflows[0], nil)); diff != "" {
			t.Errorf("%s: payload (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestPayload_UnchangedDispatchKeepsItsBytes(t *testing.T) {
	const body = `{"inputs":{"n":"1.10"},"workflow":"a.yml"}`
	s, err := runStage(t, "{workflow_dispatch: {inputs: {n: {type: number}}}}", []byte(body), event.Options{Name: "workflow_dispatch"})
	if err != nil {
		t.Fatal(err)
	}
	if actual := githubcontext.BuildPayload(s.Events[0], s.Workflows[0], s.Workflows[0].Inputs); actual != body {
		t.Errorf("expected the payload %s, got %s", body, actual)
	}
}

func TestContext_SharesTheParsedPayload(t *testing.T) {
	s, err := runStage(t, "push", nil, event.Options{})
	if err != nil {
		t.Fatal(err)
	}
	getBody := func() expr.Value { return githubcontext.BuildContext(s.Events[0], s.Workflows[0], nil).Get("event") }
	if first, second := getBody(), getBody(); first != second {
		t.Error("two contexts have two copies of the payload")
	}
}

func TestRun_UppercasesVariableNames(t *testing.T) {
	s, err := runStage(t, "push", nil, event.Options{Variables: map[string]string{"Region": "eu"}})
	if err != nil {
		t.Fatal(err)
	}
	expected := stream.SetDigest(&stream.Facts{Root: ".", Variables: map[string]string{"REGION": "eu"}})
	if diff := cmp.Diff([]*stream.Facts{expected}, s.Facts); diff != "" {
		t.Errorf("facts (-expected +actual):\n%s", diff)
	}
}

func TestRun_RejectsOversizedFile(t *testing.T) {
	_, err := runStage(t, "push", []byte("{}"+strings.Repeat(" ", event.MaxSize)), event.Options{Name: "push"})
	if err == nil || !strings.Contains(err.Error(), "event.json: the file is larger than the limit of 25 MiB") {
		t.Errorf("expected the size limit error, got %v", err)
	}
}

func FuzzEventFile(f *testing.F) {
	f.Add([]byte(`{"provider":"github","event":"push","repository":{"owner":"a","name":"b"},"ref":"refs/heads/c","sha":"d","actor":"e","payload":{}}`))
	f.Add([]byte(`{"ref":"refs/tags/v1","repository":{"html_url":"https://a.b/c/d"}}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		if s, err := runStage(t, "push", append([]byte{}, file...), event.Options{Name: "push"}); err == nil && s.Events[0].ParsePayload() == nil {
			t.Errorf("accepted a payload that is no object: %q", s.Events[0].Payload)
		}
	})
}

// BenchmarkRun_SynthesizePush synthesizes a push from the repository that holds this test.
func BenchmarkRun_SynthesizePush(b *testing.B) {
	s, err := runStage(b, "push", nil, event.Options{})
	if err == nil {
		s.Begin.Dir, err = os.Getwd()
	}
	for err == nil && b.Loop() {
		s.Events, s.Facts = nil, nil
		err = event.Run(b.Context(), s, event.Options{})
	}
	if err != nil {
		b.Fatal(err)
	}
}
