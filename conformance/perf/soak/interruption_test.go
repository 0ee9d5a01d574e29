//go:build linux

package soak_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/harness"
)

// A stopMethod stops a run.
type stopMethod struct {
	name string
	stop func(*processGroup)
}

var (
	gracefulStops = []stopMethod{
		{"SIGINT", func(r *processGroup) { r.signalGroup(syscall.SIGINT) }},
		{"SIGTERM", func(r *processGroup) { r.signalTools(syscall.SIGTERM) }},
		{"SIGHUP", func(r *processGroup) { r.signalGroup(syscall.SIGHUP) }},
		{"two signals", func(r *processGroup) {
			r.signalGroup(syscall.SIGINT)
			time.Sleep(5 * time.Millisecond)
			r.signalTools(syscall.SIGTERM)
		}},
		{"closed output", func(r *processGroup) { r.stdout.Close(); r.stderr.Close() }},
	}
	forcedStops = []stopMethod{
		{"SIGKILL", func(r *processGroup) { r.signalTools(syscall.SIGKILL) }},
		{"SIGKILL of helpers too", func(r *processGroup) { r.killContainerHelpers(); r.signalGroup(syscall.SIGKILL) }},
	}
)

// An interruptionPoint is a number of log lines, and a fraction of the usual delay before
// the next line. Unlike a duration, it does not depend on the machine's speed.
type interruptionPoint struct {
	lines    int
	fraction float64
}

// A logTiming records the most recent delay before each log line of a scenario.
type logTiming struct {
	mu             sync.Mutex
	delays         []time.Duration
	baselineDelays []time.Duration // the delays of the uninterrupted run
}

func (p *logTiming) recordDelay(line int, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if line < len(p.delays) {
		p.delays[line] = delay
	} else {
		p.delays = append(p.delays, delay)
	}
}

// pickPoint distributes half of the points uniformly over the run's time, and half over its lines, so that short phases get some.
func (p *logTiming) pickPoint(random *rand.Rand) interruptionPoint {
	point := interruptionPoint{random.IntN(len(p.baselineDelays)), random.Float64()}
	if quantile, byTime := random.Float64(), random.IntN(2) == 0; byTime {
		endTimes := slices.Clone(p.baselineDelays)
		for i := 1; i < len(endTimes); i++ {
			endTimes[i] += endTimes[i-1]
		}
		point.lines, _ = slices.BinarySearch(endTimes, time.Duration(quantile*float64(endTimes[len(endTimes)-1])))
	}
	return point
}

func (p *logTiming) getDelay(point interruptionPoint) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Duration(point.fraction * float64(p.delays[point.lines]))
}

// An interruption selects how a run is started and stopped. The zero value lets `gha run` finish.
type interruption struct {
	stopMethod        stopMethod
	piped             bool
	interruptionPoint interruptionPoint
}

type runResult struct {
	interruption
	phase        string // in which the run was interrupted, or empty
	failed       bool
	log, results string
}

// A processGroup is the processes of one run.
type processGroup struct {
	tools          []*exec.Cmd
	stdout, stderr *os.File
}

// signalGroup signals the whole process group, as a terminal does.
func (r *processGroup) signalGroup(sig syscall.Signal) {
	_ = syscall.Kill(-r.tools[0].Process.Pid, sig)
}

// signalTools signals the tools but not their children, as kill does.
func (r *processGroup) signalTools(sig syscall.Signal) {
	for _, tool := range r.tools {
		_ = tool.Process.Signal(sig)
	}
}

func (r *processGroup) waitForExit() (failed bool) {
	for _, tool := range r.tools {
		failed = tool.Wait() != nil || failed
	}
	return failed
}

// killContainerHelpers stops the runner and kills gha-container, so that neither can clean up after the other.
func (r *processGroup) killContainerHelpers() {
	runner := r.tools[len(r.tools)-1].Process
	_ = runner.Signal(syscall.SIGSTOP)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", runner.Pid))
	for _, listObjects := range lists {
		children, _ := os.ReadFile(listObjects)
		for child := range strings.FieldsSeq(string(children)) {
			if name, _ := os.ReadFile("/proc/" + child + "/comm"); string(name) == "gha-container\n" {
				pid, _ := strconv.Atoi(child)
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

func (s *sandbox) startRun(t *testing.T, piped bool, flags []string) *processGroup {
	flags = slices.Concat(s.flags, flags)
	lines := [][]string{slices.Concat([]string{"gha", "run", "--results", "-", s.workflow}, flags)}
	if piped {
		lines = [][]string{{"gha-parse", s.workflow}, {"gha-lock"}, {"gha-plan"}, {"gha-verify"}, append([]string{"gha-exec"}, flags...)}
	}
	stderr, log, err := os.Pipe()
	harness.RequireNoError(t, err)
	defer log.Close()
	r, group := &processGroup{stderr: stderr}, 0
	for _, line := range lines {
		next, out, err := os.Pipe()
		harness.RequireNoError(t, err)
		tool := exec.Command(filepath.Join(s.bin, line[0]), line[1:]...)
		tool.Dir, tool.Env, tool.Stdout, tool.Stderr = s.WorkDir, s.Vars, out, log
		if r.stdout != nil {
			tool.Stdin = r.stdout
		}
		tool.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
		harness.RequireNoError(t, tool.Start())
		out.Close()
		r.stdout.Close()
		r.tools, r.stdout = append(r.tools, tool), next
		group = r.tools[0].Process.Pid
	}
	return r
}

// runWorkflow runs the sandbox's workflow, and stops it at the interruption point, or at the next line if that comes first.
func (s *sandbox) runWorkflow(t *testing.T, p *logTiming, c interruption, flags ...string) runResult {
	r, o := s.startRun(t, c.piped, flags), runResult{interruption: c}
	defer r.stdout.Close()
	defer r.stderr.Close()
	defer time.AfterFunc(5*time.Minute, func() { t.Error("the run timed out"); r.signalTools(syscall.SIGQUIT) }).Stop()
	var results bytes.Buffer
	var readers sync.WaitGroup
	readers.Go(func() { _, _ = io.Copy(&results, r.stdout) })
	o.followLog(r, p)
	o.failed = r.waitForExit()
	readers.Wait()
	o.results = results.String()
	return o
}

const jobEndMarker = "job succeeded"

// followLog reads the log until EOF, and stops the run at the interruption point.
func (o *runResult) followLog(r *processGroup, p *logTiming) {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(r.stderr); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	var stopTimer <-chan time.Time
	phase, last := "parsing, fetching and planning", time.Now()
	stop := func() {
		if stopTimer != nil {
			stopTimer, o.phase = nil, phase
			o.stopMethod.stop(r)
		}
	}
	for lineCount := 0; ; {
		if lineCount == o.interruptionPoint.lines && o.stopMethod.stop != nil && o.phase == "" {
			stopTimer = time.After(p.getDelay(o.interruptionPoint))
		}
		select {
		case <-stopTimer:
			stop()
		case line, isOpen := <-lines:
			if o.phase == "" {
				p.recordDelay(lineCount, time.Since(last))
			}
			if !isOpen {
				return
			}
			if _, name, ok := strings.Cut(line, "▸ "); ok {
				phase = name
				if strings.HasPrefix(name, "Post ") {
					phase = "Post step"
				}
			} else if strings.Contains(line, jobEndMarker) {
				phase = "the end of a job"
			}
			o.log, last = o.log+line+"\n", time.Now()
			lineCount++
			stop()
		}
	}
}

// runToCompletion runs the workflow to its end, which shows that what is cached is usable.
func (s *sandbox) runToCompletion(t *testing.T, p *logTiming, flags ...string) {
	t.Helper()
	o := s.runWorkflow(t, p, interruption{}, flags...)
	if o.failed {
		t.Fatalf("an uninterrupted run failed:\n%s", o.log)
	}
	// Once the last job has ended, there is nothing to interrupt.
	p.baselineDelays = slices.Clone(p.delays[:1+strings.Count(o.log[:strings.LastIndex(o.log, jobEndMarker)], "\n")])
}

// reuseArtifacts checks that another run can download the artifacts that an interrupted run reported.
func (s *sandbox) reuseArtifacts(t *testing.T, o runResult) {
	if !o.failed || !strings.Contains(o.results, `"kind":"end"`) {
		return
	}
	for line := range strings.Lines(o.results) {
		if strings.Contains(line, `"job":"upload"`) && strings.Contains(line, `"result":"success"`) {
			file := filepath.Join(s.RootDir, "results.jsonl")
			harness.RequireNoError(t, os.WriteFile(file, []byte(o.results), 0o666))
			s.runToCompletion(t, new(logTiming), "--job", "download", "--needs-from", file)
		}
	}
}
