package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// countingAgentScript precedes the real agent on the jobs' PATH, and logs when each call starts and ends.
// As in the targets, secrets and annotations do not count.
const countingAgentScript = `#!/bin/sh
case $1 in annotate | secret | redactor) exec %[1]q "$@" ;; esac
echo "start $BUILDKITE_STEP_KEY" >> %[2]q
%[1]q "$@"
status=$?
echo "end $BUILDKITE_STEP_KEY" >> %[2]q
exit $status
`

// A countedBuild is a build on the fake, with one real agent that has none of our tools.
type countedBuild struct {
	*buildkite.Build
	log string
}

// runUntilStepPasses uploads jobs, and waits until the step with a key has passed.
func runUntilStepPasses(b *testing.B, jobs, key string) countedBuild {
	agent, dir := buildkiteenv.RequireAgent(b), b.TempDir()
	t := &benchmarkCase{B: b}
	harness.CommitFiles(b, filepath.Join(dir, "repo"), harness.BuildEnviron(b, dir), map[string]string{workflow: "on: push\njobs:\n" + jobs})
	log, bin := filepath.Join(dir, "calls"), b.TempDir()
	t.requireNoError(os.WriteFile(filepath.Join(bin, "buildkite-agent"), fmt.Appendf(nil, countingAgentScript, agent, log), 0o777))
	env, err := buildkiteenv.NewEnv(b, agent, dir)
	t.requireNoError(err)
	defer env.Close()
	t.requireNoError(env.AddAgents(b.Context(), 1, false, buildkite.AgentOptions{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH")}}))
	build, err := env.StartBuild(b, "gha upload", buildkite.BuildOptions{})
	t.requireNoError(err)
	if job, err := build.WaitFor(b.Context(), key, buildkite.HasState(buildkite.Passed, buildkite.Failed, buildkite.WaitingFailed)); job.State != buildkite.Passed {
		b.Fatalf("%v\n%s", err, buildkiteenv.FormatLogs(build))
	}
	text, err := os.ReadFile(log)
	t.requireNoError(err)
	return countedBuild{build, string(text)}
}

// countCalls returns how many calls a step made, and their maximum concurrency.
func (c countedBuild) countCalls(key string) (count, concurrency int) {
	running := 0
	for line := range strings.Lines(c.log) {
		switch strings.TrimSpace(line) {
		case "start " + key:
			count, running = count+1, running+1
		case "end " + key:
			running--
		}
		concurrency = max(concurrency, running)
	}
	return count, concurrency
}

func measureImporterCalls(b *testing.B) {
	const jobs = 1000
	build := runUntilStepPasses(b, formatJobChain(jobs), "importer")
	calls, _ := build.countCalls("importer")
	size := 0
	for _, upload := range build.Uploads() {
		size += len(upload.JSON)
	}
	addTargetRow("Agent calls to upload 1,000 jobs", "3, and one for each 500 jobs", fmt.Sprint(calls), 0 < calls && calls <= 3+jobs/500)
	addTargetRow("Pipeline text for each of them", "1 KB", fmt.Sprint(size/jobs, " bytes"), size <= jobs*1000)

	peerCalls, peerSize := "", ""
	if t := newJobsCase(b, formatJobChain(jobs)); t.uploadByPeer() {
		peerCalls = strings.TrimSpace(t.MustRunShell(t.B, "wc -l < ../calls"))
		peerSize = t.MustRunShell(t.B, fmt.Sprintf(`printf '%%d bytes' $(($(wc -c < ../pipeline) / %d))`, jobs))
	}
	peerTable.addRow("Agent calls to upload 1,000 jobs", "", fmt.Sprint(calls), "", peerCalls, "")
	peerTable.addRow("Pipeline text for each of them", "", fmt.Sprint(size/jobs, " bytes"), "", peerSize, "")
}

func measureJobCalls(b *testing.B) {
	const needs, last = 10, "gha:ci:last"
	ids := generateStrings(needs, func(i int) string { return fmt.Sprint("job", i) })
	producers := generateStrings(needs, func(i int) string { return formatJob(ids[i], "run: 'true'") + "    outputs: {name: " + ids[i] + "}\n" })
	jobs := strings.Join(producers, "") + formatJob("last", "run: echo '${{ toJSON(needs) }}'") + "    needs: [" + strings.Join(ids, ", ") + "]\n"
	calls, concurrency := runUntilStepPasses(b, jobs, last).countCalls(last)
	addTargetRow("Agent calls for a job with 10 `needs`", "13, the 10 at once", fmt.Sprintf("%d, %d at once", calls, concurrency), calls <= needs+3 && concurrency >= needs)
}
