package buildkite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
)

func waitForState(t *testing.T, b *buildkite.Build, step string, state buildkite.State) buildkite.Job {
	t.Helper()
	return requireValue(b.WaitFor(newTimeoutContext(t), step, buildkite.HasState(state)))(t)
}

func TestBuild_ChecksOutRepository(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Dir: newRepository(t, "greeting", "hello\n"), Command: `echo "<$(cat greeting) $BUILDKITE_REPO>"`})
	assertOutcome(t, b, "passed")
	if log := b.Job("importer").Log; !strings.Contains(log, "<hello https://github.com/acme/widgets.git>\n") {
		t.Errorf("log:\n%s", log)
	}
}

func TestJobLog_KeepsChunkOrder(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Command: "seq 100000"})
	assertOutcome(t, b, "passed")
	log := b.Job("importer").Log
	if !strings.Contains(log, "\n99999\n100000\n") || strings.Contains(log, "\x00") || strings.Count(log, "\n") < 100000 {
		t.Errorf("the log of %d bytes has holes", len(log))
	}
}

func TestUnblock_RequiresAllowedTeam(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- {key: approve, block: Deploy, allowed_teams: [ops]}
- {key: deploy, command: 'test "$BUILDKITE_UNBLOCKER" = ops-user'}
- {key: free, command: "true", depends_on: ~}`})
	assertOutcome(t, b, "blocked\napprove blocked\ndeploy waiting\nfree passed")
	if err := b.Unblock("approve", buildkite.User{Name: "dev-user", Teams: []string{"dev"}}); err == nil {
		t.Error("a user outside the allowed teams unblocked the step")
	}
	harness.RequireNoError(t, b.Unblock("approve", buildkite.User{Name: "ops-user", Teams: []string{"ops"}}))
	assertOutcome(t, b, "passed\napprove unblocked\ndeploy passed\nfree passed")
}

func TestRetry_RestoresBlockedDependents(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- {key: flaky, command: 'test $BUILDKITE_RETRY_COUNT = 1'}
- {key: after, command: "true", depends_on: flaky}
- {key: once, command: exit 1, soft_fail: true, retry: {manual: {allowed: false}}}`})
	assertOutcome(t, b, "failed\nflaky failed 1\nafter waiting_failed\nonce failed 1 soft")
	harness.RequireNoError(t, b.Retry("flaky"))
	assertOutcome(t, b, "passed\nflaky failed 1\nflaky passed\nafter passed\nonce failed 1 soft")
	if b.Retry("once") == nil || b.Retry("after") == nil {
		t.Error("retried a step that forbids it, or one that passed")
	}
}

func TestCancel_CancelsAllJobs(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- {key: slow, command: sleep 600, retry: {automatic: true}}
- {key: after, command: "true", depends_on: slow, allow_dependency_failure: true}`})
	waitForState(t, b, "slow", buildkite.Running)
	harness.RequireNoError(t, b.Cancel())
	assertOutcome(t, b, "canceled\nslow canceled\nafter canceled")
}

// Buildkite Docs, "Depends on", allowing dependency failures.
func TestCancelJob_BlocksDependents(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- {key: slow, command: sleep 600}
- {key: always, command: "true", depends_on: slow, allow_dependency_failure: true}`})
	harness.RequireNoError(t, b.CancelJob("slow"))
	assertOutcome(t, b, "failed\nslow canceled\nalways waiting_failed")
}

func TestAgentKill_FailsJobWithStatusMinusOne(t *testing.T) {
	t.Parallel()
	s := startOwnServer(t, 2, buildkite.AgentOptions{Args: []string{"--ping-mode", "poll-only"}})
	b := requireValue(s.NewBuild(buildkite.BuildOptions{Steps: `
steps:
- key: work
  command: 'test $BUILDKITE_RETRY_COUNT = 1 || { printf "<%s>\n" up; sleep 601; }'
  retry: {automatic: {exit_status: -1}}`}))(t)
	j := requireValue(b.WaitFor(newTimeoutContext(t), "work", buildkite.HasLogged("<up>")))(t)
	j.Agent.Kill()
	assertOutcome(t, b, "passed\nwork failed -1\nwork passed")
}

func TestAgentOptions_PTYGivesJobsATerminal(t *testing.T) {
	t.Parallel()
	opts := buildkite.BuildOptions{Command: "test -t 1"}
	assertOutcome(t, requireValue(startOwnServer(t, 1, buildkite.AgentOptions{PTY: true}).NewBuild(opts))(t), "passed")
	assertOutcome(t, startBuild(t, opts), "failed\nimporter failed 1")
}

func TestConcurrencyGroup_SpansBuilds(t *testing.T) {
	t.Parallel()
	const gate = `
steps:
- {key: open, command: "true", concurrency: 1, concurrency_group: gate}
- {key: work, command: 'until test -e $GO; do sleep 0.05; done', depends_on: open}
- {key: close, command: "true", concurrency: 1, concurrency_group: gate, depends_on: work}`
	// A job behind a block step is not queued, although it is the oldest.
	blocked := startBuild(t, buildkite.BuildOptions{Steps: `steps: [block, {command: "true", concurrency: 1, concurrency_group: gate}]`})
	opts := buildkite.BuildOptions{Steps: gate, Env: map[string]string{"GO": filepath.Join(t.TempDir(), "go")}}
	first, second := startBuild(t, opts), startBuild(t, opts)
	waitForState(t, first, "work", buildkite.Running)
	eager := startBuild(t, buildkite.BuildOptions{Steps: `steps: [{command: "true", concurrency: 1, concurrency_group: gate, concurrency_method: eager}]`})
	assertOutcome(t, eager, "passed")
	if state := second.Job("open").State; state != buildkite.Limited {
		t.Errorf("the second build's opener is %s while the first is inside the gate", state)
	}
	harness.RequireNoError(t, os.WriteFile(opts.Env["GO"], nil, 0o600))
	assertOutcome(t, second, "passed\nopen passed\nwork passed\nclose passed")
	if second.Job("open").Started.Before(first.Job("close").Finished) {
		t.Error("the second build entered before the first had left")
	}
	harness.RequireNoError(t, blocked.Cancel())
}

// Buildkite Docs, "Controlling concurrency": an uploaded job inherits its uploader's scheduled_at.
func TestConcurrencyGroup_OrdersByUploaderTimestamp(t *testing.T) {
	t.Parallel()
	older := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- block
- {key: importer, command: 'echo "steps: [{key: late, command: exit 0, concurrency: 1, concurrency_group: timestamps}]" | buildkite-agent pipeline upload'}`})
	// This job is queued first, but never becomes ready.
	newer := startBuild(t, buildkite.BuildOptions{Steps: `
steps:
- {key: pending, command: "true", agents: {queue: no-agents}}
- {command: "true", depends_on: pending, concurrency: 1, concurrency_group: timestamps}`})
	harness.RequireNoError(t, older.Unblock(older.Jobs()[0].ID, buildkite.User{}))
	assertOutcome(t, older, "passed\nlate passed")
	harness.RequireNoError(t, newer.Cancel())
}

func TestAllowFailure_CanStopAtUploads(t *testing.T) {
	t.Parallel()
	for strict, expected := range map[bool]string{false: "passed", true: "waiting_failed"} {
		b := startBuild(t, buildkite.BuildOptions{AllowFailureStopsAtUploads: strict, Steps: `
steps:
- {key: importer, command: 'echo "steps: [command: exit 1]" | buildkite-agent pipeline upload'}
- {key: after, command: "true", depends_on: [{step: importer, allow_failure: true}]}`})
		assertOutcome(t, b, "failed\nafter "+expected)
	}
}

func TestNewBuild_RejectsInvalidPipelines(t *testing.T) {
	t.Parallel()
	s := requireValue(buildkite.Start(buildkite.Config{}))(t)
	defer s.Close()
	for steps, expected := range map[string]string{
		"{command: a, key: a}, {group: g, steps: [{command: b, key: a}]}": `The key "a" has already been used`,
		strings.Repeat("command: a, ", 501):                               "limit of 500",
		"{command: a, key: " + strings.Repeat("k", 101) + "}":             "more than 100 characters",
		"{command: a, key: a b}":                                          "characters other than",
		"{command: a, key: 0190a0a0-0000-4000-8000-000000000000}":         "looks like a UUID",
		"{command: a, skip: " + strings.Repeat("s", 71) + "}":             "more than 70 characters",
		"{command: a, concurrency: 1}":                                    "needs both",
		"{group: a, steps: [{group: b, steps: [command: c]}]}":            "holds a group",
		"{group: a, steps: []}":                                           "group with steps",
		"{command: a, parallelism: 2}":                                    `unknown field "parallelism"`,
		"{command: a, if: build.tag != null}":                             "does not evaluate",
		"{label: a}":                                                      "no known type",
	} {
		if _, err := s.NewBuild(buildkite.BuildOptions{Steps: "steps: [" + steps + "]"}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.60s: error = %v, expected %q", steps, err, expected)
		}
	}
}
