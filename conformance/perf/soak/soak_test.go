//go:build linux

// Package soak_test interrupts runs at random points, and checks that they leak nothing.
//
// The runs of a batch start together in a new sandbox, so they race for cold
// caches and for their jobs' directories. SOAK_RUNS and SOAK_SEED set the size and the seed.
package soak_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

const batchSize = 4

// A scenario is a workflow of testdata/repository.txtar, and how it is run.
type scenario struct {
	workflow   string
	flags      []string
	mirror     bool
	containers bool
	logTiming  logTiming
}

// listScenarios returns the scenarios in the order that batches use them. Host scenarios are fast, and appear twice.
func listScenarios(containers bool) []*scenario {
	host := []*scenario{
		{workflow: "public.yml", mirror: true}, {workflow: "private.yml"}, {workflow: "processes.yml"}, {workflow: "transfers.yml"},
	}
	if !containers {
		return host
	}
	return slices.Concat(host, []*scenario{
		{workflow: "containers.yml", containers: true}, {workflow: "action.yml", containers: true},
		{workflow: "isolated.yml", containers: true, flags: []string{"--isolate"}},
	}, host)
}

func getIntEnv(t *testing.T, name, defaultValue string) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), defaultValue))
	harness.RequireNoError(t, err)
	return n
}

func TestSoak(t *testing.T) {
	if os.Getenv("PODMAN_TEST_EXEC") != "" {
		harness.RunAsPodmanUser(t, func(t *testing.T) { runSoak(t, listScenarios(true)) })
		return
	}
	runSoak(t, listScenarios(false))
	t.Run("containers", func(t *testing.T) { harness.RunAsPodmanUser(t, nil) }) // reports the reason for the skip
}

func runSoak(t *testing.T, scenarios []*scenario) {
	runs, seed := getIntEnv(t, "SOAK_RUNS", "28"), getIntEnv(t, "SOAK_SEED", "1")
	w, statistics := newSharedFixture(t), &runStatistics{counts: map[string]int{}}
	t.Cleanup(func() { t.Logf("seed %d\n%s", seed, statistics) })
	for _, s := range scenarios {
		if s.logTiming.delays == nil {
			sandboxEnv := w.newSandbox(t, s)
			sandboxEnv.runToCompletion(t, &s.logTiming)
			sandboxEnv.assertNoLeaks(t, "after an uninterrupted run")
		}
	}
	for i := 0; i*batchSize < runs; i++ {
		s := scenarios[i%len(scenarios)]
		t.Run(fmt.Sprint(i, "-", s.workflow), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), uint64(i)))
			runBatch(t, w.newSandbox(t, s), random, min(batchSize, runs-i*batchSize), statistics)
		})
	}
}

// runBatch kills all its runs or none, because only a killed run may leave files behind.
func runBatch(t *testing.T, sandboxEnv *sandbox, random *rand.Rand, size int, statistics *runStatistics) {
	stopMethods, killed := gracefulStops, random.IntN(4) == 0
	if killed {
		stopMethods = forcedStops
		if sandboxEnv.workflow == "action.yml" {
			stopMethods = stopMethods[:1] // Podman itself leaks the containers of a build whose client dies
		}
	}
	var runs sync.WaitGroup
	results := make([]runResult, size)
	for i := range results {
		c := interruption{stopMethod: stopMethods[random.IntN(len(stopMethods))], piped: random.IntN(2) == 0, interruptionPoint: sandboxEnv.logTiming.pickPoint(random)}
		runs.Go(func() { results[i] = sandboxEnv.runWorkflow(t, &sandboxEnv.logTiming, c) })
	}
	runs.Wait()
	for _, o := range results {
		statistics.addResult(o)
		if o.failed && o.phase == "" || strings.Contains(o.log, "panic:") || strings.Contains(o.log, "damaged") {
			t.Error("a run failed for a reason other than its interruption")
		}
	}
	defer func() {
		for _, o := range results {
			if t.Failed() {
				t.Logf("%s in %q, piped: %v\n%s", o.stopMethod.name, o.phase, o.piped, o.log)
			}
		}
	}()

	if killed {
		assertNoProblems(t, "after SIGKILL", waitUntilEmpty(sandboxEnv.findLeakedProcesses), sandboxEnv.findCorruptEntries())
	} else {
		sandboxEnv.assertNoLeaks(t, "after the batch")
	}
	sandboxEnv.runToCompletion(t, new(logTiming))
	for _, o := range results {
		sandboxEnv.reuseArtifacts(t, o)
	}
	sandboxEnv.assertNoLeaks(t, "after the next run")
}

type runStatistics struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *runStatistics) addResult(o runResult) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !o.failed {
		t.counts["finished before the interruption"]++
		return
	}
	t.counts["interrupted"]++
	t.counts["interrupted by "+o.stopMethod.name]++
	t.counts["interrupted in "+o.phase]++
	if o.piped {
		t.counts["interrupted through the pipe"]++
	}
}

func (t *runStatistics) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%5d %s\n", t.counts[name], name)
	}
	return text.String()
}
