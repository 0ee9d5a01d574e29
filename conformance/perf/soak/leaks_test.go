//go:build linux

package soak_test

import (
	"bufio"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/github"
)

// These tests reproduce deterministically the leaks that TestSoak finds at random.

func TestSignal_DuringDownloadLeaksNothing(t *testing.T) {
	t.Parallel()
	for name, shouldStall := range map[string]func(github.Request) bool{
		"private": func(r github.Request) bool { return r.Command == "fetch" && r.Token != "" },
		"public":  func(r github.Request) bool { return r.Command == "fetch" && strings.Contains(r.URL, "tool2") },
	} {
		t.Run(name, func(t *testing.T) {
			sandboxEnv, r := startStalledRun(t, "private.yml", shouldStall)
			r.signalTools(syscall.SIGTERM)
			r.waitForExit()
			sandboxEnv.assertNoLeaks(t, "after SIGTERM")
		})
	}
}

func TestNextRun_RemovesFilesOfKilledDownload(t *testing.T) {
	t.Parallel()
	for workflow, url := range map[string]string{"private.yml": "tool2", "transfers.yml": "nodejs.org"} {
		t.Run(workflow, func(t *testing.T) {
			sandboxEnv, r := startStalledRun(t, workflow, func(r github.Request) bool {
				return strings.Contains(r.URL, url) && (r.Command == "fetch" || url != "tool2")
			})
			sandboxEnv.killAndRunAgain(t, r)
		})
	}
}

func TestNextRun_RemovesFilesOfKilledJob(t *testing.T) {
	t.Parallel()
	w := newSharedFixture(t)
	for _, work := range []string{"upload", "save"} {
		sandboxEnv := w.newSandbox(t, &scenario{workflow: "stuck.yml"})
		r := sandboxEnv.startRun(t, false, []string{"--var", "WORK=" + work})
		for log := bufio.NewScanner(r.stderr); log.Scan(); {
			if strings.HasSuffix(log.Text(), "] stuck") {
				break
			}
		}
		sandboxEnv.workflow = "transfers.yml" // whose jobs have other directories
		sandboxEnv.killAndRunAgain(t, r)
	}
}

// startStalledRun starts a run, and returns once the fake has received a matching request, which it blocks until the test ends.
func startStalledRun(t *testing.T, workflow string, shouldStall func(github.Request) bool) (*sandbox, *processGroup) {
	w, isStalled := newSharedFixture(t), new(atomic.Bool)
	w.fakeGitHub.InjectFault(github.Fault{When: func(r github.Request) bool {
		if shouldStall(r) && !isStalled.Swap(true) {
			<-t.Context().Done()
		}
		return false
	}})
	sandboxEnv := w.newSandbox(t, &scenario{workflow: workflow})
	r := sandboxEnv.startRun(t, false, nil)
	assertNoProblems(t, "during set-up", waitUntilEmpty(func() []string {
		if isStalled.Load() {
			return nil
		}
		return []string{"no request is stalled"}
	}))
	return sandboxEnv, r
}

func (s *sandbox) killAndRunAgain(t *testing.T, r *processGroup) {
	r.signalTools(syscall.SIGKILL)
	r.waitForExit()
	assertNoProblems(t, "after SIGKILL", waitUntilEmpty(s.findLeakedProcesses))
	if len(s.findLeakedFiles()) == 0 {
		t.Error("expected the killed run to leave files for the next run to remove")
	}
	s.runToCompletion(t, new(logTiming))
	s.assertNoLeaks(t, "after the next run")
}
