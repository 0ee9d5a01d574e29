//go:build unix

package envfile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/envfile"
)

func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runStep checks that the step's files are empty, and runs script with them.
func runStep(t *testing.T, pool *envfile.Pool, script string) (envfile.Effects, error) {
	t.Helper()
	files := mustSucceed(pool.AcquireFiles())
	path := mustSucceed(files.WriteScript(".sh", script))
	cmd := exec.Command("sh", "-e", path)
	cmd.Dir, cmd.Env = t.TempDir(), os.Environ()
	for _, k := range envfile.Kinds {
		if info := mustSucceed(os.Lstat(files.Path(k))); info.Size() != 0 || !info.Mode().IsRegular() || info.Mode()&0o600 != 0o600 {
			t.Fatalf("%s is not an empty file", k.Variable())
		}
		cmd.Env = append(cmd.Env, k.Variable()+"="+files.Path(k))
	}
	if entries := mustSucceed(os.ReadDir(filepath.Dir(path))); len(entries) != len(envfile.Kinds)+1 {
		t.Errorf("the step's directory holds %v", entries)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return files.CollectEffects()
}

func TestFiles_Collect(t *testing.T) {
	one := []envvar.Var{{Name: "A", Value: "1"}}
	for script, tc := range map[string]struct {
		expected                       envfile.Effects
		expectedError, expectedWarning string
	}{
		`echo A=1 | tee $GITHUB_ENV $GITHUB_OUTPUT $GITHUB_STATE $GITHUB_STEP_SUMMARY`: {expected: envfile.Effects{Env: one, Output: one, State: one, Summary: "A=1\n"}},

		`printf '/a\r\n\n/b\n/a' >$GITHUB_PATH`:                   {expected: envfile.Effects{Path: []string{"/a", "/b", "/a"}}},
		`printf '\357\273\277A=1\n' >$GITHUB_ENV`:                 {expected: envfile.Effects{Env: one}},
		`printf '\377\376A\000=\0001\000\n\000' >$GITHUB_ENV`:     {expected: envfile.Effects{Env: one}},
		`printf 'node_options=x\nA=1\n' >$GITHUB_ENV`:             {expected: envfile.Effects{Env: one}, expectedWarning: "NODE_OPTIONS"},
		`printf 'A=1\nb\n' >$GITHUB_ENV; echo A=1 >$GITHUB_STATE`: {expected: envfile.Effects{Env: one, State: one}, expectedError: "$GITHUB_ENV: line 2"},
		`echo A=1 >new; mv new $GITHUB_OUTPUT`:                    {expected: envfile.Effects{Output: one}},
		`echo =1 >$GITHUB_OUTPUT`:                                 {expectedError: "has no name"},
		`rm $GITHUB_ENV; touch $GITHUB_ENV.tmp`:                   {},
		`rm -r "$(dirname $GITHUB_ENV)"`:                          {},
		`chmod 400 $GITHUB_ENV $0`:                                {},
		`rm $GITHUB_ENV; mkfifo $GITHUB_ENV`:                      {expectedError: "no longer a regular file"},
		`rm $GITHUB_ENV; mkdir $GITHUB_ENV`:                       {expectedError: "no longer a regular file"},
		`echo A=1 >host; ln -sf $PWD/host $GITHUB_ENV`:            {expectedError: "escapes"},
		`echo A=1 >env; d=${0%/*}; rm -r $d; ln -s $PWD $d`:       {},
		`dd of=$GITHUB_ENV bs=1048576 seek=9000 count=0`:          {expectedError: "limit of 16 MiB"},
		`dd of=$GITHUB_STEP_SUMMARY bs=1 seek=1048577 count=0`:    {expectedWarning: "limit of 1 MiB"},
	} {
		dir := t.TempDir()
		pool := envfile.NewPool(dir)
		actual, err := runStep(t, pool, script)
		if (err == nil) != (tc.expectedError == "") || err != nil && !strings.Contains(err.Error(), tc.expectedError) {
			t.Errorf("%s: got error %v, expected %q", script, err, tc.expectedError)
		}
		if (actual.NonFatalErrors == nil) != (tc.expectedWarning == "") || actual.NonFatalErrors != nil && !strings.Contains(actual.NonFatalErrors[0].Error(), tc.expectedWarning) {
			t.Errorf("%s: got refusals %v, expected %q", script, actual.NonFatalErrors, tc.expectedWarning)
		}
		actual.NonFatalErrors = nil
		if diff := cmp.Diff(tc.expected, actual, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", script, diff)
		}
		if _, err := runStep(t, pool, ":"); err != nil {
			t.Errorf("%s: the next step: %v", script, err)
		}
		if err := pool.Close(); err != nil || len(mustSucceed(os.ReadDir(dir))) > 0 {
			t.Errorf("%s: Close left files: %v", script, err)
		}
	}
}

func TestPool_IsolatesLaterStepFromBackgroundProcess(t *testing.T) {
	pool := envfile.NewPool(t.TempDir())
	defer pool.Close()
	first := mustSucceed(pool.AcquireFiles())
	script := mustSucceed(os.Open(mustSucceed(first.WriteScript(".sh", "first"))))
	defer script.Close()
	held := mustSucceed(os.OpenFile(first.Path(envfile.Env), os.O_WRONLY|os.O_APPEND, 0))
	defer held.Close()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Link(first.Path(envfile.State), link); err != nil {
		t.Fatal(err)
	}
	mustSucceed(first.CollectEffects())

	second := mustSucceed(pool.AcquireFiles())
	mustSucceed(second.WriteScript(".sh", "other"))
	mustSucceed(held.WriteString("A=1\n"))
	_ = os.WriteFile(first.Path(envfile.Output), []byte("A=1\n"), 0o644)
	_ = os.WriteFile(link, []byte("A=1\n"), 0o644)
	if diff := cmp.Diff(envfile.Effects{}, mustSucceed(second.CollectEffects()), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	text := make([]byte, 5)
	if mustSucceed(script.Read(text)); string(text) != "first" {
		t.Errorf("a script that was still being read became %q", text)
	}
}

func BenchmarkCycle(b *testing.B) {
	for name, output := range map[string]string{"untouched": "", "one output": "a=1\n"} {
		b.Run(name, func(b *testing.B) {
			pool := envfile.NewPool(b.TempDir())
			defer pool.Close()
			for b.Loop() {
				files := mustSucceed(pool.AcquireFiles())
				mustSucceed(files.WriteScript(".sh", "echo hello\n"))
				if output != "" {
					file := mustSucceed(os.OpenFile(files.Path(envfile.Output), os.O_WRONLY|os.O_APPEND, 0))
					mustSucceed(file.WriteString(output))
					file.Close()
				}
				mustSucceed(files.CollectEffects())
			}
		})
	}
}
