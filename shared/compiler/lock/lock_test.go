package lock_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// The scripts have these commands. Remote sources come from $WORK/mirror.
//
//	lock [FLAGS] [PATH...]   prints each lock and diagnostic; fails on an error
//	prepare USES             prints the directory of the action, in a job whose workspace is $WORK/ws
//	resolve-at-runtime USES  loads an unlocked action from that workspace
//	new-job                  starts another job
//	publish OWNER/NAME TAG   commits $WORK/src/OWNER/NAME to the mirror, and moves the tag there
func TestScripts(t *testing.T) {
	wrapCommand := func(run func(*scriptState, *testscript.TestScript, []string) error) func(*testscript.TestScript, bool, []string) {
		return func(ts *testscript.TestScript, expectsError bool, args []string) {
			err := run(ts.Value("session").(*scriptState), ts, args)
			if sourceErr, ok := errors.AsType[*source.Error](err); ok {
				fmt.Fprintf(ts.Stderr(), "%s: %v\nhint: %s\n", sourceErr.Kind, sourceErr, sourceErr.Hint())
			} else if err != nil {
				fmt.Fprintln(ts.Stderr(), err)
			}
			if expectsError != (err != nil) {
				ts.Fatalf("expected an error: %t, got %v", expectsError, err)
			}
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Values["session"] = &scriptState{}
			env.Vars = append(env.Vars, "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.invalid",
				"GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.invalid")
			return os.MkdirAll(filepath.Join(env.WorkDir, "ws"), 0o755)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"lock": wrapCommand((*scriptState).lockWorkflows), "prepare": wrapCommand((*scriptState).prepareAction), "resolve-at-runtime": wrapCommand((*scriptState).resolveAtRuntime),
			"new-job": wrapCommand((*scriptState).newJob), "publish": wrapCommand((*scriptState).publishRepository),
		},
	})
}

type scriptState struct {
	stream   *stream.Stream
	job      *source.Job
	jobCount int
}

func newStore(ts *testscript.TestScript, offline bool) *source.Store {
	workDir := ts.Getenv("WORK")
	store := source.NewStore(source.Options{CacheDir: filepath.Join(workDir, "cache"), Mirror: filepath.Join(workDir, "mirror"), Offline: offline})
	ts.Defer(func() { store.Close() })
	return store
}

func (s *scriptState) lockWorkflows(ts *testscript.TestScript, args []string) error {
	var options lock.Options
	flags := flag.NewFlagSet("lock", flag.ContinueOnError)
	flags.BoolVar(&options.Resolve, "resolve", true, "")
	flags.BoolVar(&options.SkipTrees, "skip-trees", false, "")
	offline := flags.Bool("offline", false, "")
	ts.Check(flags.Parse(args))
	options.Store = newStore(ts, *offline)

	dir := ts.MkAbs(".")
	locked := stream.New(dir)
	parse.Run(locked, parse.FindTargets(dir, flags.Args()))
	if err := lock.Run(context.Background(), locked, options); err != nil {
		return err
	}
	// Writing and reading the stream verifies every digest.
	var encoded bytes.Buffer
	ts.Check(locked.Write(&encoded))
	ts.Check(os.WriteFile(filepath.Join(ts.Getenv("WORK"), "stream.json"), encoded.Bytes(), 0o644))
	var err error
	s.stream, err = stream.Read(&encoded)
	ts.Check(err)
	printLocks(ts, s.stream.Locks)
	for _, d := range s.stream.Diagnostics {
		fmt.Fprintf(ts.Stdout(), "%s: %s %s[%s] %v | %s\n", filepath.Base(d.Workflow), d.Severity, d.Class, d.Code, d, d.Help)
	}
	if s.stream.Diagnostics.HasErrors() {
		return errors.New("refused")
	}
	return s.newJob(ts, nil)
}

// printLocks also checks that each lock appears once, after those that it uses.
func printLocks(ts *testscript.TestScript, locks []*stream.Lock) {
	var seenDigests []stream.Digest
	for _, l := range locks {
		for uses, digest := range l.Locks {
			if !slices.Contains(seenDigests, digest) {
				ts.Fatalf("%s comes before %s, which it uses", l.Uses, uses)
			}
		}
		if slices.Contains(seenDigests, l.Digest) {
			ts.Fatalf("%s appears twice", l.Uses)
		}
		seenDigests = append(seenDigests, l.Digest)
		line := fmt.Sprint(l.Type, " ", l.Uses, " ", l.File().Path)
		if l.Source == "" {
			line = fmt.Sprint(l.Type, " ", l.Uses)
		}
		if l.Files != nil {
			line += fmt.Sprint(" files=", l.Files)
		}
		if len(l.Executables) > 0 {
			line += fmt.Sprint(" executables=", l.Executables)
		}
		fmt.Fprintln(ts.Stdout(), line)
	}
}

func (s *scriptState) newJob(ts *testscript.TestScript, _ []string) error {
	s.jobCount++
	workDir := ts.Getenv("WORK")
	snapshots := snapshot.NewStore("", os.Environ())
	ts.Defer(snapshots.Close)
	current, err := snapshots.Get(context.Background(), stream.New(s.stream.Begin.Dir), s.stream.Workflows[0].Root)
	ts.Check(err)
	s.job = newStore(ts, false).NewJob(source.JobDirs{
		Snapshot: current, Workspace: filepath.Join(workDir, "ws"),
		ActionsDir: filepath.Join(workDir, fmt.Sprint("job", s.jobCount)),
	})
	return nil
}

func (s *scriptState) findLock(ts *testscript.TestScript, uses string) *stream.Lock {
	for _, l := range slices.Backward(s.stream.Locks) {
		if l.Uses == uses {
			return l
		}
	}
	ts.Fatalf("%s is not locked", uses)
	return nil
}

func (s *scriptState) prepareAction(ts *testscript.TestScript, args []string) error {
	dir, err := s.job.PrepareAction(context.Background(), s.findLock(ts, args[0]))
	ts.Setenv("DIR", dir)
	fmt.Fprintln(ts.Stdout(), dir)
	return err
}

func (s *scriptState) resolveAtRuntime(ts *testscript.TestScript, args []string) error {
	action, transitiveLocks, err := lock.ResolveAtRuntime(context.Background(), filepath.Join(ts.Getenv("WORK"), "ws"), s.findLock(ts, args[0]), s.stream.Locks)
	if d, ok := errors.AsType[*diag.Diagnostic](err); ok {
		return fmt.Errorf("[%s] %w", d.Code, d)
	}
	if transitiveLocks[len(transitiveLocks)-1] != action {
		ts.Fatalf("the action is not among its own locks")
	}
	printLocks(ts, transitiveLocks)
	s.stream.Locks = append(s.stream.Locks, transitiveLocks...)
	return nil
}

func (*scriptState) publishRepository(ts *testscript.TestScript, args []string) error {
	workDir := ts.Getenv("WORK")
	gitDir := filepath.Join(workDir, "mirror", args[0]+".git")
	ts.Check(ts.Exec("git", "init", "-q", "--bare", "--initial-branch=main", gitDir))
	for _, command := range []string{"add --all", "commit -q --allow-empty -m change", "tag -f " + args[1], "rev-parse HEAD"} {
		ts.Check(ts.Exec("git", append([]string{"--git-dir", gitDir, "-C", filepath.Join(workDir, "src", args[0]), "--work-tree=."}, strings.Fields(command)...)...))
	}
	ts.Setenv("COMMIT", strings.TrimSpace(ts.ReadFile("stdout")))
	return nil
}
