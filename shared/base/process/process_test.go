//go:build linux || darwin

package process_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/process"
)

func TestMain(m *testing.M) {
	// Steps would otherwise inherit an ignored SIGINT from a test run in the background.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	if script := os.Getenv("NESTED_SCRIPT"); script != "" {
		// A gha inside a job, which dies without closing its group.
		_, _ = process.NewGroup().Run(context.Background(), newBashCommand(script, os.Stdout))
		os.Exit(0)
	}
	os.Exit(m.Run())
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *syncBuffer) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *syncBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// waitForPID waits for the first line, which is a process id.
func (l *syncBuffer) waitForPID(t *testing.T) int {
	t.Helper()
	waitUntil(t, "a line of output", func() bool { return strings.Contains(l.String(), "\n") })
	line, _, _ := strings.Cut(l.String(), "\n")
	pid, err := strconv.Atoi(line)
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func newBashCommand(script string, out io.Writer) process.Command {
	return process.Command{Args: []string{"bash", "-ec", script}, Env: []string{"PATH=" + os.Getenv("PATH")}, Stdout: out, Stderr: out}
}

func newGroup(t testing.TB) *process.Group {
	g := process.NewGroup()
	t.Cleanup(func() { closeGroup(t, g) })
	return g
}

func closeGroup(t testing.TB, g *process.Group) {
	if err := g.Close(); err != nil {
		t.Error(err)
	}
}

func runCommand(t testing.TB, g *process.Group, c process.Command) {
	t.Helper()
	if code, err := g.Run(t.Context(), c); code != 0 || err != nil {
		t.Errorf("%q: exit code %d, error %v", c.Args, code, err)
	}
}

// startScript runs a script in the background; wait returns the result of Run.
func startScript(ctx context.Context, g *process.Group, script string, out io.Writer) (wait func() (int, error)) {
	var wg sync.WaitGroup
	var code int
	var err error
	wg.Go(func() { code, err = g.Run(ctx, newBashCommand(script, out)) })
	return func() (int, error) {
		wg.Wait()
		return code, err
	}
}

func waitUntil(t *testing.T, description string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", description)
		}
	}
}

// processExists is true of zombies too.
func processExists(pid int) bool { return syscall.Kill(pid, 0) == nil }

func requireLinux(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux adopts orphans")
	}
}

func TestRun_ReturnsExitCodeAndOutput(t *testing.T) {
	type result struct {
		Code           int
		Stdout, Stderr string
	}
	for script, expected := range map[string]result{
		"echo a; printf b >&2; exit 3":                {3, "a\n", "b"},
		"kill -TERM $$":                               {143, "", ""},
		"cat; (: </dev/tty) 2>/dev/null || echo none": {0, "none\n", ""},
		"exec >&- 2>&-; sleep 0.1; exit 4":            {4, "", ""},
		"echo a >/dev/stdout; echo b >/dev/stderr":    {0, "a\n", "b\n"},
		"head -c 3000000 /dev/zero >&2":               {0, "", strings.Repeat("\x00", 3000000)},
	} {
		var stdout, stderr syncBuffer
		c := newBashCommand(script, &stdout)
		c.Stderr = &stderr
		code, err := newGroup(t).Run(t.Context(), c)
		if diff := cmp.Diff(expected, result{code, stdout.String(), stderr.String()}); diff != "" || err != nil {
			t.Errorf("%s: %v\n%.500s", script, err, diff)
		}
	}
}

func TestRun_DeliversStdoutBeforeLaterStderr(t *testing.T) {
	var out syncBuffer
	runCommand(t, newGroup(t), newBashCommand(`for ((i = 0; i < 20000; i++)); do echo o; echo e >&2; done`, &out))
	ahead := 0
	for line := range strings.Lines(out.String()) {
		if line == "o\n" {
			ahead++
		} else if ahead--; ahead < 0 {
			t.Fatal("stderr overtook stdout")
		}
	}
	if actual := len(out.String()); actual != 80000 {
		t.Errorf("got %d bytes, expected 80000", actual)
	}
}

func TestRun_ExplainsStartErrors(t *testing.T) {
	g := newGroup(t)
	_, err := g.Run(t.Context(), process.Command{Args: []string{"bash"}, Env: []string{"PATH=" + t.TempDir()}})
	if _, ok := errors.AsType[*process.NotFoundError](err); !ok {
		t.Errorf("got %v, expected a NotFoundError", err)
	}
	noDir, nul := newBashCommand(":", nil), newBashCommand(":", nil)
	noDir.Dir = filepath.Join(t.TempDir(), "gone")
	nul.Env = append(nul.Env, "BAD=a\x00b")
	for expected, c := range map[string]process.Command{"working directory " + noDir.Dir: noDir, `"BAD" contains a NUL`: nul} {
		if _, err := g.Run(t.Context(), c); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %s", err, expected)
		}
	}
}

func TestRun_RetriesBusyExecutable(t *testing.T) {
	dir := t.TempDir()
	file, err := os.OpenFile(filepath.Join(dir, "tool"), os.O_WRONLY|os.O_CREATE, 0o755)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(file, "#!/bin/sh")
	time.AfterFunc(20*time.Millisecond, func() { file.Close() })
	runCommand(t, newGroup(t), process.Command{Args: []string{"./tool"}, Dir: dir})
}

func TestClose_KillsBackgroundProcesses(t *testing.T) {
	requireLinux(t)
	for name, script := range map[string]string{
		"plain":    `sleep 300 & echo $!`,
		"flood":    `yes >&2 & echo $!`,
		"daemon":   `(env -i setsid sh -c 'echo $$; exec sleep 300 >&- 2>&-' &)`,
		"no tag":   `ulimit -Sx 9; sleep 300 & echo $!`,
		"in a gha": `ulimit -m 9999999; NESTED_SCRIPT='env -i setsid sleep 300 & echo $!' '` + os.Args[0] + `'`, // the limit disables its watchdog
	} {
		t.Run(name, func(t *testing.T) {
			var out, otherOut syncBuffer
			g := newGroup(t)
			c := newBashCommand(script, &out)
			c.Stderr = nil
			runCommand(t, g, c)
			runCommand(t, newGroup(t), newBashCommand(`(env -i setsid sleep 300 & echo $!)`, &otherOut))
			pid := out.waitForPID(t)
			runCommand(t, g, newBashCommand(fmt.Sprint("kill -0 ", pid), nil))
			closeGroup(t, g)
			if processExists(pid) {
				t.Error("the process outlived its job")
			}
			if !processExists(otherOut.waitForPID(t)) {
				t.Error("another job's process was ended")
			}
		})
	}
}

func TestRun_RelaysBackgroundOutput(t *testing.T) {
	var out syncBuffer
	g := newGroup(t)
	c := newBashCommand(`(until [ -e go ]; do sleep 0.01; done; echo late) &`, &out)
	c.Dir = t.TempDir()
	runCommand(t, g, c)
	runCommand(t, g, newBashCommand("touch '"+c.Dir+"/go'", nil))
	waitUntil(t, "late output", func() bool { return out.String() == "late\n" })
}

func TestGroup_ReapsOnlyOrphans(t *testing.T) {
	other := exec.Command("false")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	var out syncBuffer
	runCommand(t, newGroup(t), newBashCommand(`(sleep 0.05 & echo $!)`, &out))
	waitUntil(t, "the orphan to exit", func() bool { return !processExists(out.waitForPID(t)) })
	if err := other.Wait(); other.ProcessState.ExitCode() != 1 {
		t.Errorf("os/exec lost its child: %v", err)
	}
}

func TestRun_TerminatesOnCancellation(t *testing.T) {
	requireLinux(t)
	const loop = `while :; do sleep 0.01 || :; done`
	for name, tc := range map[string]struct {
		script, expectedOutput string
		code                   int
	}{
		"trap runs":             {`trap 'echo bye; exit 7' INT; echo $$; ` + loop, "bye", 7},
		"daemon":                {`trap 'exit 7' INT; (env -i setsid sh -c 'echo $$; exec sleep 300' &); ` + loop, "", 7},
		"child ignores signals": {`trap 'exit 7' INT; sh -c 'trap "" INT TERM; echo $$; exec sleep 300' & ` + loop, "", 7},
		"needs SIGTERM":         {`trap '' INT; echo $$; exec sleep 300`, "", 143},
		"needs SIGKILL":         {`trap '' INT TERM; echo $$; exec sleep 300`, "", 137},
		"child cleans up":       {`trap 'exit 7' INT; sh -c 'trap "echo bye; exit" TERM; echo $$; ` + loop + `' & ` + loop, "bye", 7},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && tc.code > 128 {
				t.Skip("waits out the grace periods")
			}
			t.Parallel()
			var earlier, out syncBuffer
			g := newGroup(t)
			runCommand(t, g, newBashCommand(`sleep 300 & echo $!`, &earlier))
			ctx, cancel := context.WithCancelCause(t.Context())
			wait := startScript(ctx, g, tc.script, &out)
			pid, cause := out.waitForPID(t), errors.New("timed out")
			cancel(cause)
			if code, err := wait(); code != tc.code || !errors.Is(err, cause) {
				t.Errorf("got %d and %v, expected %d and the cause", code, err, tc.code)
			}
			if processExists(pid) || !processExists(earlier.waitForPID(t)) || !strings.Contains(out.String(), tc.expectedOutput) {
				t.Errorf("this step's process exists: %v; the earlier one: %v; output %q", processExists(pid), processExists(earlier.waitForPID(t)), out.String())
			}
		})
	}
}

func TestKill_StopsRunningAndLaterCommands(t *testing.T) {
	var out syncBuffer
	g := newGroup(t)
	wait := startScript(t.Context(), g, `trap '' INT TERM; echo $$; sleep 300`, &out)
	out.waitForPID(t)
	g.Kill()
	if code, err := wait(); code != 137 || !errors.Is(err, process.ErrKilled) {
		t.Errorf("got %d and %v, expected 137 and ErrKilled", code, err)
	}
	if _, err := g.Run(t.Context(), newBashCommand(":", nil)); !errors.Is(err, process.ErrKilled) {
		t.Errorf("a later Run gave %v", err)
	}
}

func BenchmarkStep(b *testing.B) {
	script := filepath.Join(b.TempDir(), "step.sh")
	if err := os.WriteFile(script, []byte(":\n"), 0o644); err != nil {
		b.Fatal(err)
	}
	b.Run("group", func(b *testing.B) {
		g, c := newGroup(b), newBashCommand("", nil)
		c.Args = []string{"bash", "-e", script}
		defer reportCPU(b)()
		for b.Loop() {
			runCommand(b, g, c)
		}
	})
	b.Run("shell loop", func(b *testing.B) {
		defer reportCPU(b)()
		runCommand(b, newGroup(b), newBashCommand(fmt.Sprintf("for ((i = 0; i < %d; i++)); do bash -e '%s'; done", b.N, script), nil))
	})
}

func BenchmarkOutput200MB(b *testing.B) {
	g := newGroup(b)
	defer reportCPU(b)()
	for b.Loop() {
		runCommand(b, g, newBashCommand("dd if=/dev/zero bs=125000 count=1600", io.Discard))
	}
}

func reportCPU(b *testing.B) (stop func()) {
	getCPUTime := func(who int) float64 {
		var u syscall.Rusage
		_ = syscall.Getrusage(who, &u)
		return float64(u.Utime.Nano()+u.Stime.Nano()) / 1e3
	}
	self, children := getCPUTime(syscall.RUSAGE_SELF), getCPUTime(syscall.RUSAGE_CHILDREN)
	return func() {
		b.ReportMetric((getCPUTime(syscall.RUSAGE_SELF)-self)/float64(b.N), "own-cpu-µs/op")
		b.ReportMetric((getCPUTime(syscall.RUSAGE_CHILDREN)-children)/float64(b.N), "child-cpu-µs/op")
	}
}
