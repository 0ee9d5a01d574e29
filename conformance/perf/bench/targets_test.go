package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A goal compares measurements. It adds no row if one of them was not measured.
type goal func(description string, measurements map[string]measurement)

// requireSpeedup requires subject to be factor times as fast as buildkite-gha.
func requireSpeedup(subject string, factor float64) goal {
	return func(description string, measurements map[string]measurement) {
		if peer, ok := measurements[bk]; ok {
			ratio := float64(peer.cpu) / float64(measurements[subject].cpu)
			if subject == pipe {
				description = "The same through the pipe"
			}
			addTargetRow(description, fmt.Sprintf("%gx as fast as %s", factor, bk), fmt.Sprintf("%.1fx", ratio), ratio >= factor)
		}
	}
}

// requireTimeRatio requires gha to take at most factor times the time of other.
func requireTimeRatio(factor float64, other, name string) goal {
	return func(description string, measurements map[string]measurement) {
		if peer, ok := measurements[other]; ok {
			ratio := float64(measurements[gha].cpu) / float64(peer.cpu)
			addTargetRow(description, fmt.Sprintf("At most %gx %s", factor, name), fmt.Sprintf("%.2fx", ratio), ratio <= factor)
		}
	}
}

func requirePeakMemory(mebibytes int) goal {
	return func(_ string, measurements map[string]measurement) {
		peak := measurements[gha].peakMiB()
		addTargetRow("Its peak memory", fmt.Sprintf("Under %d MiB", mebibytes), fmt.Sprintf("%d MiB", peak), peak < mebibytes)
	}
}

var targets = []struct {
	name, description string
	prepare           func(*testing.B) *benchmarkCase
	goals             []goal
}{
	{"validate", "`validate`, 3 jobs", func(b *testing.B) *benchmarkCase {
		return newJobsCase(b, formatJobChain(3)).addCommand(baseline, buildProgram(b, "testdata/empty.go")).addCommand(gha, "gha validate "+workflow).
			addPeer(bk, "BK", "validate "+workflow).addPeer(actionlint, "ACTIONLINT", actionlintFlags, workflow)
	}, []goal{requireSpeedup(gha, 2.5)}},
	{"plan", "Plan, 3 jobs", func(b *testing.B) *benchmarkCase {
		return newPlanCase(b, formatJobChain(3)).addCommand(baseline, buildProgram(b, "testdata/empty.go"))
	}, []goal{requireSpeedup(gha, 8), requireSpeedup(pipe, 3)}},
	{"plan-matrix", "Plan, 256-row matrix", func(b *testing.B) *benchmarkCase {
		values := strings.Join(generateStrings(16, func(i int) string { return fmt.Sprint(i) }), ", ")
		return newPlanCase(b, formatJob("test", "run: echo ${{ matrix.a }} ${{ matrix.b }}")+"    strategy: {matrix: {a: ["+values+"], b: ["+values+"]}}\n")
	}, []goal{requireSpeedup(gha, 8), requireSpeedup(pipe, 3)}},
	{"plan-graph", "Plan, 1,000 jobs with 3 `needs` each", func(b *testing.B) *benchmarkCase {
		const large = ".github/workflows/large.yml"
		return newPlanCase(b, formatJobChain(1000), map[string]string{large: "on: push\njobs:\n" + formatJobChain(4000)}).addCommand(quadrupleInput, "gha plan "+large)
	}, []goal{requireSpeedup(gha, 6), requireSpeedup(pipe, 2), requireLinearScaling}},
	{"corpus", "Validate the corpus of 846 workflows", func(b *testing.B) *benchmarkCase {
		t, dirs, files := newCorpusCase(b, 1)
		return t.addCommand(gha, "gha validate --offline", dirs...).addPeer(actionlint, "ACTIONLINT", actionlintFlags, files...)
	}, []goal{requireTimeRatio(1, actionlint, "actionlint's time")}},
	{"one-step", "A job of one step", func(b *testing.B) *benchmarkCase {
		return newTrivialStepsCase(b, 1).addShellBaseline("echo hello", 1).addPeerJob()
	}, []goal{requireSpeedup(gha, 5)}},
	{"steps", "1,000 trivial steps", func(b *testing.B) *benchmarkCase {
		return newTrivialStepsCase(b, 1000).addShellBaseline("echo hello", 1000).addPeerJob()
	}, []goal{requireTimeRatio(1.25, baseline, "the floor")}},
	{"log", "200 MB of log in 100-byte lines", func(b *testing.B) *benchmarkCase {
		return newRunCase(b, createLogScript(b, 200, false))
	}, []goal{requireSpeedup(gha, 15), requirePeakMemory(40)}},
	{"masks", "That log with 100 masks", func(b *testing.B) *benchmarkCase {
		return newRunCase(b, formatMaskScript(100)+createLogScript(b, 200, false))
	}, []goal{requireSpeedup(gha, 30)}},
	{"hashFiles", "`hashFiles`, 10,000 files of 1 KiB", func(b *testing.B) *benchmarkCase {
		return newHashFilesCase(b, 10_000).addPeerJob()
	}, []goal{requireSpeedup(gha, 3)}},
}

// actionlintFlags keeps actionlint from starting other programs.
const actionlintFlags = "-shellcheck= -pyflakes="

// quadrupleInput is gha on four times the input.
const quadrupleInput = "fourfold"

// requireLinearScaling requires four times the input to take at most 4.4 times as long.
func requireLinearScaling(_ string, measurements map[string]measurement) {
	ratio := float64(measurements[quadrupleInput].cpu) / float64(measurements[gha].cpu)
	addTargetRow("The same with 4,000 jobs", "Linear: at most 4.4x the time", fmt.Sprintf("%.2fx", ratio), ratio <= 4.4)
}

func newPlanCase(b *testing.B, jobs string, others ...map[string]string) *benchmarkCase {
	return newJobsCase(b, jobs, others...).addPlanCommands("").addPeer(bk, "BK", "compile --event-path event.json "+workflow)
}

func newRunCase(b *testing.B, script string) *benchmarkCase {
	return newJobsCase(b, formatJob("job", "run: "+script)).addRunCommands().addShellBaseline(script, 1).addPeerJob()
}

// addShellBaseline adds the baseline: bash running script count times.
func (t *benchmarkCase) addShellBaseline(script string, count int) *benchmarkCase {
	t.requireNoError(os.WriteFile(filepath.Join(t.RootDir, "script"), []byte(script), 0o666))
	if count == 1 {
		return t.addCommand(baseline, "bash -e ../script")
	}
	return t.addCommand(baseline, "bash -c", fmt.Sprintf("for ((i = 0; i < %d; i++)); do bash -e ../script; done", count))
}

func BenchmarkTargets(b *testing.B) {
	for _, target := range targets {
		runOnce(b, target.name, func(b *testing.B) {
			f := target.prepare(b).measure(10 * time.Second)
			peerTable.addRow(target.description, formatDuration(f[baseline].cpu), f[gha].String(), f[pipe].String(), f[bk].String(), f[actionlint].String())
			for _, goal := range target.goals {
				goal(target.description, f)
			}
		})
	}
	runOnce(b, "containers", measureContainerSteps)
	runOnce(b, "importer-calls", measureImporterCalls)
	runOnce(b, "job-calls", measureJobCalls)
}

// runOnce runs a sub-benchmark that does its own repeating, and whose measurements go into a table.
func runOnce(b *testing.B, name string, measure func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		if b.N > 1 {
			b.Fatal("run with -benchtime 1x, as `make bench` does")
		}
		measure(b)
		b.ReportMetric(0, "ns/op")
	})
}
