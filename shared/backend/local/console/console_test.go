package console

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/execution/mask"
	"github.com/gha-project/gha/shared/model/stream"
)

func newResult(name string, status stream.Status, reason stream.Reason) *stream.Result {
	return &stream.Result{Node: name, Name: name, Result: status, Reason: reason}
}

func getJobKey(name string) string { return newResult(name, "", "").Key() }

func startJobLog(c *Console, name string) *joblog.Log {
	return joblog.New(joblog.Options{Sink: c.StartJob(getJobKey(name), name)})
}

func runStep(log *joblog.Log, opts joblog.StepOptions, output string, outcome joblog.Outcome) {
	step := log.StartStep(opts)
	fmt.Fprint(step.Stdout(), output)
	step.Close()
	step.ReportOutcome(outcome)
}

func assertGolden(t *testing.T, name, actual string) {
	t.Helper()
	expected, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(expected), actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", name, diff)
	}
}

// simulateRun leaves a run with a job in each state.
func simulateRun(c *Console) {
	for _, name := range []string{"lint", "test (漢字, 1)", "docs", "deploy", "later"} {
		c.AddPendingJob(getJobKey(name), name, 0)
	}
	lint := startJobLog(c, "lint").StartStep(joblog.StepOptions{Name: "Run vet"})
	lint.AddGroup("Run vet", "shell: bash")
	fmt.Fprint(lint.Stdout(), "::group::Files\n::warning file=a.go,line=3,title=Style::too long\n")
	lint.AddSummary("# Lint\nAll good")
	time.Sleep(2500 * time.Millisecond)
	lint.ReportOutcome(joblog.Success)
	linted := newResult("lint", stream.Success, stream.ReasonCompleted)
	linted.DurationMS = 2500
	c.FinishJob(linted)

	test := startJobLog(c, "test (漢字, 1)")
	action := test.StartStep(joblog.StepOptions{Name: "Flaky action"})
	runStep(test, joblog.StepOptions{Name: "Inner", Depth: 1}, "excused\n", joblog.Failure)
	action.ReportOutcome(joblog.Tolerated)
	runStep(test, joblog.StepOptions{Name: "Test"}, "ok a\n\x1b[31mFAIL\x1b[0m b\n::error::one failed\n", joblog.Failure)
	runStep(test, joblog.StepOptions{Name: "Upload"}, "", joblog.Skipped)
	tested := newResult("test (漢字, 1)", stream.Failure, stream.ReasonStepFailed)
	tested.Step, tested.ExitCode, tested.DurationMS = "Test", 2, 61_000
	c.FinishJob(tested)

	c.FinishJob(newResult("deploy", stream.Skipped, stream.ReasonCondition))
	c.FinishJob(newResult("windows", stream.Skipped, stream.ReasonNotRun))
	fmt.Fprintln(startJobLog(c, "docs").StartStep(joblog.StepOptions{Name: "Render"}).Stdout(), "page 1\npage\t2 of a manual that is wider than the window")
}

func TestConsole_WritesPlainLogAndSummary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		c := New(&out, Options{})
		simulateRun(c)
		c.Close()
		assertGolden(t, "plain.txt", out.String())
	})
}

func TestConsole_LiveViewFitsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var columns, rows int
		c := New(io.Discard, Options{Terminal: true, Color: true, Size: func() (int, int) { return columns, rows }})
		defer c.Close()
		simulateRun(c)
		c.mu.Lock()
		defer c.mu.Unlock()
		var views []string
		for _, size := range [][2]int{{70, 24}, {30, 10}} {
			columns, rows = size[0], size[1]
			views = append(views, ansi.StripControls(strings.Join(c.renderLiveView(), "\n"))+"\n")
		}
		assertGolden(t, "live.txt", strings.Join(views, "\n"))
		for columns = 1; columns < 90; columns++ {
			rows = columns/4 + 1
			view := c.renderLiveView()
			for _, row := range view {
				if measureWidth(ansi.StripControls(row)) >= columns || len(view) >= rows {
					t.Errorf("%d rows with %q do not fit %d by %d", len(view), row, columns, rows)
				}
			}
		}
	})
}

func TestConsole_KeepsOnlyColorEscapes(t *testing.T) {
	for color, expected := range map[bool]string{
		false: "[a b] red\n[a b] over\n",
		true:  "\x1b[36m[a b]\x1b[0m \x1b[31mred\x1b[0m\n\x1b[36m[a b]\x1b[0m over\n",
	} {
		var out strings.Builder
		c := New(&out, Options{Color: color})
		step := joblog.New(joblog.Options{Sink: c.StartJob("", "a\x1b]0;x\a\n\x1b[8mb")}).StartStep(joblog.StepOptions{})
		fmt.Fprint(step.Stdout(), "\x1b[31mr\x1b[2Je\u009b1Ad\rover\n")
		c.Close()
		_, afterTitle, _ := strings.Cut(out.String(), "\n")
		if diff := cmp.Diff(expected, afterTitle); diff != "" {
			t.Error(diff)
		}
	}
}

func TestConsole_EndsInterruptedLine(t *testing.T) {
	var out strings.Builder
	c := New(&out, Options{})
	a, b := c.StartJob("a", "a"), c.StartJob("b", "b")
	a.WriteOutput(nil, []byte("one "))
	a.WriteOutput(nil, []byte("two"))
	b.WriteOutput(nil, []byte("other\n"))
	a.WriteOutput(nil, []byte("three\n"))
	c.Close()
	if diff := cmp.Diff("[a] one two\n[b] other\n[a] three\n", out.String()); diff != "" {
		t.Error(diff)
	}
}

func TestConsole_SpoolsOutputWhilePaused(t *testing.T) {
	spool := t.TempDir()
	t.Setenv("TMPDIR", spool)
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		c := New(&out, Options{Terminal: true})
		sink := c.StartJob("a", "a")
		time.Sleep(time.Second)
		c.Pause()
		before := out.String()
		for range 100 {
			sink.WriteOutput(nil, bytes.Repeat([]byte("line\n"), 1000))
		}
		time.Sleep(time.Second)
		if !strings.HasSuffix(before, eraseBelow) || out.String() != before || cap(c.screen.pending) > 2*batchSize {
			t.Error("expected a cleared terminal, no writes during the pause, and a bounded buffer")
		}
		c.Resume()
		c.Close()
		if out.String() != before+strings.Repeat("a │ line\n", 100_000) {
			t.Errorf("expected all 100000 lines after the pause, got %d bytes", out.Len()-len(before))
		}
	})
	if remaining, _ := os.ReadDir(spool); len(remaining) > 0 {
		t.Errorf("expected no spool file, got %v", remaining)
	}
}

func TestConsole_TruncatesLongSummary(t *testing.T) {
	var out strings.Builder
	c := New(&out, Options{})
	for i := range 1000 {
		r := newResult(fmt.Sprint("job", i), stream.Success, stream.ReasonCompleted)
		step := startJobLog(c, r.Name).StartStep(joblog.StepOptions{})
		step.Warning("old")
		if i == 777 {
			r.Result = stream.Failure
		}
		c.FinishJob(r)
	}
	c.Close()
	_, summary, _ := strings.Cut(out.String(), "\n\n")
	if strings.Count(summary, "\n") > 100 || strings.Count(summary, "✗ job777") != 2 || !strings.Contains(summary, "1 failed, 999 succeeded") {
		t.Errorf("expected a short summary that shows job777, got\n%s", summary)
	}
}

type countingWriter struct {
	writes int
	err    error
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.writes++
	return len(p), w.err
}

func TestConsole_BatchesWritesAndStopsAfterError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for err, expected := range map[error]int{nil: 2, io.ErrClosedPipe: 1} {
			w := &countingWriter{err: err}
			c := New(w, Options{})
			log := startJobLog(c, "a")
			for range 2 {
				for range 100 {
					runStep(log, joblog.StepOptions{Name: "s"}, "hi\n", joblog.Success)
				}
				time.Sleep(time.Second)
			}
			c.Close()
			if w.writes != expected {
				t.Errorf("with error %v: expected %d writes, got %d", err, expected, w.writes)
			}
		}
	})
}

func BenchmarkLog(b *testing.B) {
	const line = "2027-01-02T03:04:05Z compiling internal/server/handler.go: 43 declarations, 0 warnings, took 12.5 ms\n"
	for name, c := range map[string]struct {
		masks int
		text  string
	}{
		"plain":      {0, line},
		"100 masks":  {100, line},
		"5000 masks": {5000, line},
		"colours":    {100, "\x1b[32m" + line[:20] + "\x1b[0m" + line[29:]},
		"one line":   {100, line[:100]},
	} {
		b.Run(name, func(b *testing.B) {
			masker := new(mask.Masker)
			for i := range c.masks {
				masker.Add(fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))[:8+i%32])
			}
			console := New(io.Discard, Options{})
			defer console.Close()
			stdout := joblog.New(joblog.Options{Masker: masker, Sink: console.StartJob("", "build")}).StartStep(joblog.StepOptions{}).Stdout()
			chunk := bytes.Repeat([]byte(c.text), 320)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = stdout.Write(chunk)
			}
		})
	}
}

func BenchmarkSilentStep(b *testing.B) {
	c := New(io.Discard, Options{})
	defer c.Close()
	log := startJobLog(c, "build")
	b.ReportAllocs()
	for b.Loop() {
		step := log.StartStep(joblog.StepOptions{Name: "Run true"})
		step.AddGroup("Run true", "true", "shell: /usr/bin/bash -e {0}")
		step.Close()
		step.ReportOutcome(joblog.Success)
	}
}

func TestTruncateMiddle_MeasuresGraphemeClusters(t *testing.T) {
	for _, test := range []struct {
		text     string
		width    int
		expected string
	}{
		{"short", 5, "short"},
		{"test (linux, 24)", 9, "test… 24)"},
		{"漢字漢字漢字", 7, "漢…漢字"},
		{"漢字漢字漢字", 6, "漢…字"},
		{"👩‍💻👩‍💻", 4, "👩‍💻👩‍💻"},
	} {
		if actual := truncateMiddle(test.text, test.width); actual != test.expected {
			t.Errorf("%q in %d columns: expected %q, got %q", test.text, test.width, test.expected, actual)
		}
	}
}
