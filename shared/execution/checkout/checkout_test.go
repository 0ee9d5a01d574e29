//go:build unix

package checkout_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/execution/checkout"
	"github.com/gha-project/gha/shared/lang/checkoutspec"
	"github.com/gha-project/gha/shared/model/stream"
)

// TestScripts runs testdata/*.txtar with the commands in testdata/bin, and these:
//
//	checkout [INPUT=VALUE]...   into $WORK/ws; the variables in buildRequest set the rest
//	post                        the last checkout's cleanup
//	sh COMMAND...               a shell command, which must succeed
func TestScripts(t *testing.T) {
	tools := checkout.FindTools(os.Getenv("PATH"))
	binDir, err := filepath.Abs("testdata/bin")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			err := errors.Join(startServer(env, "SERVER", tools.Git), startServer(env, "OTHER", tools.Git))
			for _, dir := range []string{"ws", "temp", "home"} {
				err = errors.Join(err, os.MkdirAll(filepath.Join(env.WorkDir, dir), 0o755))
			}
			env.Vars = append(env.Vars, "BIN="+binDir, "PATH="+binDir+":"+env.Getenv("PATH"), "HOME="+env.WorkDir+"/home", "GIT_CONFIG_NOSYSTEM=1",
				"REPO=acme/app", "REF=refs/heads/main", "EVENT_SERVER="+env.Getenv("SERVER"))
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Vars = append(env.Vars, "GIT_"+role+"_NAME=test", "GIT_"+role+"_EMAIL=test@example.invalid")
			}
			env.Values["state"] = &scriptState{tools: tools}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"checkout": func(ts *testscript.TestScript, neg bool, args []string) {
				ts.Value("state").(*scriptState).runCheckout(t, ts, neg, args)
			},
			"post": func(ts *testscript.TestScript, _ bool, _ []string) {
				ts.Check(ts.Value("state").(*scriptState).cleanup())
			},
			"sh": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("sh", "-ec", strings.Join(args, " ")))
			},
		},
	})
}

type scriptState struct {
	tools   checkout.Tools
	cleanup func() error
}

func (s *scriptState) runCheckout(t *testing.T, ts *testscript.TestScript, expectsFailure bool, args []string) {
	with := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		with[name] = strings.ReplaceAll(value, `\n`, "\n")
	}
	request := buildRequest(ts)
	request.Inputs, request.Tools = checkoutspec.ParseInputs(with), s.tools
	if git := ts.Getenv("GIT"); git != "" {
		request.Tools.Git = git
	}
	if ssh := ts.Getenv("SSH"); ssh != "" {
		request.Tools.SSH, request.AllowSSHKey = ssh, true
	}
	outputs, cleanup, err := checkout.Run(t.Context(), request)
	s.cleanup = cleanup
	ts.Setenv("COMMIT", outputs.Commit)
	fmt.Fprintf(ts.Stdout(), "ref=%s\ncommit=%s\n", outputs.Ref, outputs.Commit)
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
	if (err != nil) != expectsFailure {
		ts.Fatalf("expected failure: %t, got error %v", expectsFailure, err)
	}
}

func buildRequest(ts *testscript.TestScript) checkout.Request {
	getenv := ts.Getenv
	request := checkout.Request{
		Event:     checkout.Event{Name: getenv("EVENT"), Repository: getenv("REPO"), Ref: getenv("REF"), SHA: getenv("SHA"), ServerURL: getenv("EVENT_SERVER")},
		Workspace: getenv("WORK") + "/ws", TempDir: getenv("WORK") + "/temp", Home: getenv("HOME"),
		Log:              ts.Stderr(),
		Mask:             func(secret string) { fmt.Fprintln(ts.Stdout(), "mask", secret) },
		CredentialHelper: filepath.SplitList(getenv("HELPER")), Mirror: getenv("MIRROR"), Offline: getenv("OFFLINE") != "",
	}
	if request.Event.Name != "" {
		request.Event.Payload = []byte(ts.ReadFile(request.Event.Name + ".json"))
	}
	if request.Event.SHA == "" {
		head, _ := os.ReadFile(getenv("WORK") + "/head")
		request.Event.SHA = strings.TrimSpace(string(head))
	}
	for _, name := range append(strings.Fields(getenv("AMBIENT")), "PATH", "HOME", "SSL_CERT_FILE", "WORK") {
		request.Env = append(request.Env, name+"="+getenv(name))
	}
	if dir := getenv("LOCAL"); dir != "" { // each checkout is a new run
		store := snapshot.NewStore("", request.Env)
		ts.Defer(store.Close)
		var err error
		request.Snapshot, err = store.Get(context.Background(), stream.New(dir), ".")
		ts.Check(err)
	}
	return request
}
