package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestRun_OrdersPreMainAndPostPhases(t *testing.T) {
	f := newFixture(t, `steps:
- run: first
- uses: $/a
- uses: $/composite
- {uses: $/skipped, if: false}
- run: last`)
	f.addJavaScriptAction("a", "", "pre", "post")
	f.addJavaScriptAction("b", "", "pre", "post")
	f.addJavaScriptAction("skipped", "", "post")
	f.files["composite/action.yml"] = "runs: {using: composite, steps: [{uses: $/b}, {run: inner, shell: sh}]}"
	assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
	f.assertCommands("a-pre", "b-pre", "first", "a-main", "b-main", "inner", "last", "b-post", "a-post")
}

func TestRun_RunsOnlyConditionalAndPostStepsAfterFailure(t *testing.T) {
	f := newFixture(t, `steps:
- uses: $/a
- {run: fail, name: Broken}
- run: default
- {run: on-failure, if: failure()}
- {run: on-cancel, if: cancelled()}
- {run: fail again, if: always()}`)
	f.addJavaScriptAction("a", "", "post")
	result := f.runJob()
	assertStatus(t, result, stream.Failure, stream.ReasonStepFailed)
	assertEqual(t, "step and exit code", "Broken 3", fmt.Sprint(result.Step, " ", result.ExitCode))
	f.assertCommands("a-main", "fail", "on-failure", "fail again", "a-post")
}

func TestRun_ListsStepResults(t *testing.T) {
	f := newFixture(t, `steps:
- {id: action, uses: $/a}
- {id: tolerated, run: fail, continue-on-error: true}
- {id: skipped, run: `+strings.Repeat("x", 300)+`, if: false}
- {id: composite, uses: $/composite, name: Named late-secret}
- {id: mask, run: 'print ::add-mask::late-secret', name: Mask}`)
	f.addJavaScriptAction("a", "", "post")
	f.files["composite/action.yml"] = "runs: {using: composite, steps: [{run: inner, shell: sh}]}"
	result := f.runJob()
	assertEqual(t, "steps", []stream.StepResult{
		{ID: "action", Name: "Run $/a", Outcome: stream.Success, Conclusion: stream.Success},
		{ID: "tolerated", Name: "Run fail", Outcome: stream.Failure, Conclusion: stream.Success, ExitCode: 3},
		{ID: "skipped", Name: "Run " + strings.Repeat("x", 196), Outcome: stream.Skipped, Conclusion: stream.Skipped},
		{ID: "composite", Name: "Named ***", Outcome: stream.Success, Conclusion: stream.Success},
		{ID: "mask", Name: "Mask", Outcome: stream.Success, Conclusion: stream.Success},
		{ID: "action", Phase: "post", Name: "Post Run $/a", Outcome: stream.Success, Conclusion: stream.Success},
	}, result.Steps, cmpopts.IgnoreFields(stream.StepResult{}, "DurationMS"))
}

func TestRun_ReportsWhetherStepsStartedBeforeOutage(t *testing.T) {
	outage := stream.NewFailure(stream.ReasonOutage, "engine unavailable")
	for name, test := range map[string]struct {
		condition          string
		startErr, closeErr error
		expected           bool
	}{
		"set-up fails":                    {condition: "true", startErr: outage, expected: false},
		"cleanup fails after a step":      {condition: "true", closeErr: outage, expected: true},
		"cleanup fails after only a skip": {condition: "false", closeErr: outage, expected: false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "steps: [{run: deploy, if: "+test.condition+"}]")
			f.executor.startErr, f.executor.closeErr = test.startErr, test.closeErr
			result := f.runJob()
			assertStatus(t, result, stream.Failure, stream.ReasonOutage)
			assertEqual(t, "HasStartedSteps", test.expected, result.HasStartedSteps())
		})
	}
}

func TestRun_PassesEnvPathOutputsAndStateToLaterSteps(t *testing.T) {
	f := newFixture(t, `outputs: {answer: '${{ steps.producer.outputs.answer }}'}
steps:
- run: write GITHUB_ENV NAME=value
- run: write GITHUB_PATH added
- {id: producer, run: write GITHUB_OUTPUT answer=42}
- uses: $/a
- run: consume ${{ hashFiles('a', 'b') }} ${{ runner.tool_cache }}`)
	f.addJavaScriptAction("a", "", "post")
	f.executor.handlers["a-main"] = saveActionState
	result := f.runJob()
	const consumer = "consume hash-of-a+b fake-tools"
	assertEqual(t, "NAME", "value", f.executor.getEnv(consumer, "NAME"))
	assertEqual(t, "PATH", "added"+string(os.PathListSeparator)+"base", f.executor.getEnv(consumer, "PATH"))
	assertEqual(t, "state in the post phase", "7", f.executor.getEnv("a-post", "STATE_pid"))
	assertEqual(t, "state in another step", "", f.executor.getEnv(consumer, "STATE_pid"))
	assertEqual(t, "outputs", map[string]string{"answer": "42"}, result.Outputs)
}

func saveActionState(_ context.Context, command process.Command) int {
	fmt.Fprintln(command.Stdout, "::save-state name=pid::7")
	return 0
}

func TestRun_ReportsSerializableCheckpointAfterEachStep(t *testing.T) {
	f := newFixture(t, `steps:
- run: write GITHUB_ENV NAME=value
- run: write GITHUB_PATH added
- {id: producer, run: write GITHUB_OUTPUT answer=42}
- {id: action, uses: $/a}
- {id: server, run: serve, background: true}`)
	f.addJavaScriptAction("a", "", "post")
	f.executor.handlers["a-main"] = saveActionState
	var checkpoints []Checkpoint
	f.task.OnCheckpoint = func(checkpoint Checkpoint) { checkpoints = append(checkpoints, checkpoint) }
	f.runJob()
	if len(checkpoints) != 5 {
		t.Fatalf("expected 5 checkpoints, got %d", len(checkpoints))
	}
	first := Checkpoint{NextStepIndex: 1, Status: stream.Success, Env: map[string]string{"NAME": "value"}}
	assertEqual(t, "first checkpoint", first, checkpoints[0], cmpopts.EquateEmpty())

	encoded, err := json.Marshal(checkpoints[4])
	requireNoError(t, err)
	var decoded Checkpoint
	requireNoError(t, json.Unmarshal(encoded, &decoded))
	assertEqual(t, "last checkpoint", Checkpoint{
		NextStepIndex: 5, Status: stream.Success, Env: map[string]string{"NAME": "value"}, Path: []string{"added"},
		Steps: map[string]StepState{
			"producer": {Outcome: stream.Success, Conclusion: stream.Success, Outputs: map[string]string{"answer": "42"}},
			"action":   {Outcome: stream.Success, Conclusion: stream.Success},
		},
		ActionState: map[string]map[string]string{"action": {"pid": "7"}}, PostSteps: []string{"action"}, BackgroundSteps: []string{"server"},
	}, decoded)
}

func TestRun_WritesWholeEventPayloadAndRemovesItEvenWithKeep(t *testing.T) {
	f := newFixture(t, "steps: [run: read-event]")
	f.runner.options.Keep = true
	var payload []byte
	f.executor.handlers["read-event"] = func(_ context.Context, command process.Command) int {
		payload, _ = os.ReadFile(process.Getenv(command.Env, "GITHUB_EVENT_PATH"))
		return 0
	}
	f.runJob()
	assertContains(t, string(payload), `"unmentioned"`)
	if _, err := os.Stat(f.executor.spec.Dirs.Event); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("expected the event directory to be removed, got %v", err)
	}
}

// newBlockingHandler returns a handler that calls onStart, then runs until it is cancelled.
func newBlockingHandler(onStart func()) handler {
	return func(ctx context.Context, _ process.Command) int {
		onStart()
		<-ctx.Done()
		return 130
	}
}

func TestRun_CancellationStopsCurrentStepAndRunsAlwaysAndPostSteps(t *testing.T) {
	f := newFixture(t, `steps:
- uses: $/a
- run: block
- run: default
- {run: on-failure, if: failure()}
- {run: on-cancel, if: cancelled()}
- {run: 'status ${{ job.status }}', if: always()}`)
	f.addJavaScriptAction("a", "", "post")
	f.executor.handlers["block"] = newBlockingHandler(f.cancel)
	assertStatus(t, f.runJob(), stream.Cancelled, stream.ReasonInterrupted)
	f.assertCommands("a-main", "block", "on-cancel", "status cancelled", "a-post")
}

func TestRun_CancelTimeoutStopsAlwaysStep(t *testing.T) {
	f := newFixture(t, `cancel-timeout-minutes: 0.0001
steps:
- {run: block, if: always()}
- {run: too-late, if: always()}`)
	f.executor.handlers["block"] = newBlockingHandler(f.cancel)
	assertStatus(t, f.runJob(), stream.Cancelled, stream.ReasonInterrupted)
	f.assertCommands("block")
}

func TestRun_KillSkipsAllLaterStepsAndClosesExecutor(t *testing.T) {
	f := newFixture(t, "steps: [uses: $/a, run: block, {run: cleanup, if: always()}]")
	f.addJavaScriptAction("a", "", "post")
	f.executor.handlers["block"] = newBlockingHandler(f.kill)
	assertStatus(t, f.runJob(), stream.Cancelled, stream.ReasonInterrupted)
	f.assertCommands("a-main", "block")
	assertEqual(t, "executor is closed", true, f.executor.isClosed)
}

func TestRun_TimeoutFailsStepButCancelsJob(t *testing.T) {
	for jobYAML, expected := range map[string]stream.Status{
		"steps: [{run: block, timeout-minutes: 0.0001}]": stream.Failure,
		"timeout-minutes: 0.001\nsteps: [run: block]":    stream.Cancelled,
	} {
		f := newFixture(t, jobYAML)
		f.executor.handlers["block"] = newBlockingHandler(func() {})
		assertStatus(t, f.runJob(), expected, stream.ReasonTimeout)
	}
}

func TestRun_BackgroundStepTakesEffectOnlyWhenWaitedFor(t *testing.T) {
	f := newFixture(t, `steps:
- {id: worker, run: work, background: true}
- run: before
- wait: worker
- {run: 'after ${{ steps.worker.outcome }}', if: failure()}`)
	written := make(chan struct{})
	f.executor.handlers["work"] = func(_ context.Context, command process.Command) int {
		defer close(written)
		if err := os.WriteFile(process.Getenv(command.Env, "GITHUB_ENV"), []byte("NAME=value\n"), 0o644); err != nil {
			t.Error(err)
		}
		return 1
	}
	f.executor.handlers["before"] = func(context.Context, process.Command) int {
		<-written
		return 0
	}
	assertStatus(t, f.runJob(), stream.Failure, stream.ReasonStepFailed)
	assertEqual(t, "NAME before the wait", "", f.executor.getEnv("before", "NAME"))
	assertEqual(t, "NAME after the wait", "value", f.executor.getEnv("after failure", "NAME"))
}

func TestRun_CancelStepStopsBackgroundStepWithoutFailingJob(t *testing.T) {
	f := newFixture(t, `steps:
- {id: server, run: serve, background: true}
- run: test
- cancel: server
- run: after ${{ steps.server.outcome }}`)
	started := make(chan struct{})
	f.executor.handlers["serve"] = newBlockingHandler(func() { close(started) })
	f.executor.handlers["test"] = func(context.Context, process.Command) int {
		<-started
		return 0
	}
	assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
	assertEqual(t, "last command", "after cancelled", f.executor.commands[2])
}

func TestRun_LimitsBackgroundStepsAndWaitsBeforePostSteps(t *testing.T) {
	const stepCount = maxBackgroundSteps + 3
	f := newFixture(t, "steps:\n- uses: $/a\n"+strings.Repeat("- {run: work, background: true}\n", stepCount)+"- run: release")
	f.addJavaScriptAction("a", "", "post")
	var startedCount atomic.Int32
	var startedBeforeRelease int32
	var slotsInUse sync.WaitGroup
	slotsInUse.Add(maxBackgroundSteps)
	released := make(chan struct{})
	f.executor.handlers["work"] = func(context.Context, process.Command) int {
		if startedCount.Add(1) <= maxBackgroundSteps {
			slotsInUse.Done()
		}
		<-released
		return 0
	}
	f.executor.handlers["release"] = func(context.Context, process.Command) int {
		slotsInUse.Wait()
		startedBeforeRelease = startedCount.Load()
		close(released)
		return 0
	}
	assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
	assertEqual(t, "concurrent steps", maxBackgroundSteps, startedBeforeRelease)
	assertEqual(t, "commands after the background steps", []string{"a-post"}, f.executor.commands[stepCount+2:])
}
