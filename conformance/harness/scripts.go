package harness

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// Commands are script commands, by name.
type Commands = map[string]func(ts *testscript.TestScript, negated bool, args []string)

// A Fixture is per-script state, such as a fake server, and the commands that control it.
type Fixture struct {
	Setup    func(*testscript.Env) error
	Commands Commands
}

// RunScripts runs the testscript files that params name, each in the environment of
// [BuildEnviron]. Besides testscript's own commands and those of the fixtures and params, there are:
//
//	commit            make the current directory the repository acme/widgets, with every file committed
//	sh 'LINE'         run a bash command line, which fails if any stage of a pipe does
//	status N 'LINE'   run a bash command line whose last stage must exit with N
//	wait-for-file FILE wait until a file is non-empty
//	assert-exited FILE check that none of the process IDs in a file is running
//
// A command that is expected to fail (`status` with a non-zero N, `! exec` or `! sh`) requires a
// pattern for its failure: a stdout, stderr, grep or cmp assertion before the next command.
//
// The condition [missing:PROGRAM] is true if a script has to be skipped because
// PROGRAM is not on PATH; with GHA_REQUIRE=1 it fails instead.
func RunScripts(t *testing.T, params testscript.Params, fixtures ...Fixture) {
	t.Helper()
	requireFailureAssertions(t, params.Dir)
	fixtures = append(fixtures, Fixture{params.Setup, params.Cmds})
	params.RequireExplicitExec, params.RequireUniqueNames = true, true
	params.Setup = func(env *testscript.Env) error {
		env.Vars = append(env.Vars, BuildEnviron(t, env.WorkDir)...)
		for _, fixture := range fixtures {
			if fixture.Setup == nil {
				continue
			}
			if err := fixture.Setup(env); err != nil {
				return err
			}
		}
		return nil
	}
	if params.Condition == nil {
		params.Condition = evaluateMissingCondition
	}
	params.Cmds = Commands{"commit": commitWorkDir, "sh": runShellCommand, "status": assertExitStatus, "wait-for-file": waitForFile, "assert-exited": assertExited}
	for _, fixture := range fixtures {
		maps.Copy(params.Cmds, fixture.Commands)
	}
	testscript.Run(t, params)
}

func evaluateMissingCondition(condition string) (bool, error) {
	program, ok := strings.CutPrefix(condition, "missing:")
	if !ok {
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	_, err := exec.LookPath(program)
	if os.Getenv("GHA_REQUIRE") == "1" {
		return false, err
	}
	return err != nil, nil
}

func commitWorkDir(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("bash", "-ec", CommitScript))
}

func runShellCommand(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: sh 'LINE'")
	}
	if err := ts.Exec("bash", "-eo", "pipefail", "-c", args[0]); (err != nil) != negated {
		ts.Fatalf("unexpected error value: %v", err)
	}
}

func assertExitStatus(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) != 2 || negated {
		ts.Fatalf("usage: status N 'LINE'")
	}
	actual, err := 0, ts.Exec("bash", "-c", args[1])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		actual, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(actual) != args[0] {
		ts.Fatalf("expected exit status %s, got %d", args[0], actual)
	}
}

func waitForFile(ts *testscript.TestScript, _ bool, args []string) {
	for range 6000 {
		if info, err := os.Stat(ts.MkAbs(args[0])); err == nil && info.Size() > 0 {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	ts.Fatalf("timed out waiting for %s to be non-empty", args[0])
}

func assertExited(ts *testscript.TestScript, _ bool, args []string) {
	ids := strings.Fields(ts.ReadFile(args[0]))
	if len(ids) == 0 {
		ts.Fatalf("%s contains no process ID", args[0])
	}
	for _, id := range ids {
		if exec.Command("bash", "-c", `kill -0 "$0"`, id).Run() == nil {
			ts.Fatalf("process %s is still running", id)
		}
	}
}
