package scheduler_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/execution/scheduler"
	"github.com/gha-project/gha/shared/model/stream"
)

// A fakeLocker grants every request at once, and records it.
type fakeLocker struct {
	mu       sync.Mutex
	requests []string
}

func (l *fakeLocker) Acquire(ctx context.Context, request scheduler.GroupRequest, _ func()) (context.Context, func(), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, fmt.Sprintf("%s reserved=%v unknown=%t", request.Entered[0].Group, request.Reserved, request.HasUnknownGroups))
	return ctx, func() {}, nil
}

type testCase struct {
	yaml        string // STEPS abbreviates the body of a job
	maxParallel int
	cancelAfter time.Duration
	killAfter   time.Duration
	// expected has one entry for each result: its name, its reason and the second at which it was reported.
	expected []string
}

// executeFakeJob takes 10 seconds and succeeds, or takes 5 and fails if the plan's name contains "fail".
func executeFakeJob(ctx context.Context, _ *plan.Node, p *stream.Plan) *stream.Result {
	duration, result := 10*time.Second, stream.NewResult(p, stream.Success, stream.ReasonCompleted, "")
	if strings.Contains(p.Name, "fail") {
		duration, result = 5*time.Second, stream.NewResult(p, stream.Failure, stream.ReasonStepFailed, "")
	}
	result.Outputs = map[string]string{"rows": "[1,2]"}
	select {
	case <-time.After(duration):
		return result
	case <-ctx.Done():
		return stream.AsJobError(context.Cause(ctx), stream.ReasonInterrupted).ToResult(p)
	}
}

// runCase runs the workflows on a fake clock, and returns the results in the format of testCase.expected, sorted.
func runCase(t *testing.T, c testCase, locker *fakeLocker) (results []string) {
	fixture := compilertest.Admit(t, strings.ReplaceAll(c.yaml, "STEPS", "runs-on: ubuntu-latest, steps: [{run: make}]"))
	selection, err := jobstate.Select(fixture.Workflows, jobstate.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		cancelAfter := func(delay time.Duration) context.Context {
			ctx, cancel := context.WithCancel(t.Context())
			if delay > 0 {
				time.AfterFunc(delay, cancel)
			}
			t.Cleanup(cancel)
			return ctx
		}
		start := time.Now()
		options := scheduler.Options{
			MaxParallelJobs: 100, Host: scheduler.Platform{OS: "linux", Arch: "amd64"},
			KillCtx: cancelAfter(c.killAfter), GroupLocker: locker,
			Execute: executeFakeJob, OnQueued: func(*stream.Plan) {},
			OnResult: func(result *stream.Result) {
				results = append(results, fmt.Sprintf("%s %s %.0f", result.Name, result.Reason, time.Since(start).Seconds()))
			},
		}
		if c.maxParallel > 0 {
			options.MaxParallelJobs = c.maxParallel
		}
		scheduler.Run(cancelAfter(c.cancelAfter), jobstate.New(fixture.Stream, nil, fixture.Policy), selection, options)
	})
	slices.Sort(results)
	return results
}

const calledWorkflow = `
-- .github/workflows/called.yml --
on: {workflow_call: {inputs: {name: {type: string}}}}
jobs:
  job: {name: '${{ inputs.name }}', concurrency: 'inner-${{ inputs.name }}', STEPS}
`

func TestRun_OrdersJobs(t *testing.T) {
	for name, c := range map[string]testCase{
		"needs": {
			yaml:     "jobs:\n  a: {STEPS}\n  b: {STEPS}\n  c: {needs: [a, b], STEPS}",
			expected: []string{"a completed 10", "b completed 10", "c completed 20"},
		},
		"failed need": {
			yaml:     "jobs:\n  fail: {STEPS}\n  next: {needs: fail, STEPS}\n  report: {needs: next, if: failure(), STEPS}",
			expected: []string{"fail step-failed 5", "next condition 5", "report completed 15"},
		},
		"job limit": {
			yaml: "jobs:\n  a: {strategy: {matrix: {n: [1, 2, 3]}}, STEPS}", maxParallel: 2,
			expected: []string{"a (1) completed 10", "a (2) completed 10", "a (3) completed 20"},
		},
		"max-parallel": {
			yaml:     "jobs:\n  a: {strategy: {max-parallel: 1, matrix: {n: [1, 2]}}, STEPS}",
			expected: []string{"a (1) completed 10", "a (2) completed 20"},
		},
		"fail-fast": {
			yaml:     "jobs:\n  a: {strategy: {max-parallel: 2, matrix: {n: [1, fail, 3]}}, STEPS}\n  b: {STEPS}",
			expected: []string{"a (1) fail-fast 5", "a (3) fail-fast 5", "a (fail) step-failed 5", "b completed 10"},
		},
		"no fail-fast": {
			yaml:     "jobs:\n  a: {strategy: {fail-fast: false, matrix: {n: [1, fail]}}, STEPS}",
			expected: []string{"a (1) completed 10", "a (fail) step-failed 5"},
		},
		"fail-fast across calls": {
			yaml:     "jobs:\n  a: {strategy: {matrix: {n: [x, fail]}}, uses: ./.github/workflows/called.yml, with: {name: '${{ matrix.n }}'}}" + calledWorkflow,
			expected: []string{"a (fail) / fail step-failed 5", "a (x) / x fail-fast 5"},
		},
		"skipped call": {
			yaml:     "jobs:\n  fail: {STEPS}\n  a: {needs: fail, uses: ./.github/workflows/called.yml, with: {name: x}}" + calledWorkflow,
			expected: []string{"a / x condition 5", "fail step-failed 5"},
		},
		"deferred matrix": {
			yaml:     "jobs:\n  a: {STEPS}\n  b: {needs: a, strategy: {matrix: {n: '${{ fromJSON(needs.a.outputs.rows) }}'}}, STEPS}\n  c: {needs: b, STEPS}",
			expected: []string{"a completed 10", "b (1) completed 20", "b (2) completed 20", "c completed 30"},
		},
		"invalid deferred matrix": {
			yaml:     "jobs:\n  a: {STEPS}\n  b: {needs: a, strategy: {matrix: '${{ fromJSON(needs.a.outputs.rows) }}'}, STEPS}\n  c: {needs: b, STEPS}",
			expected: []string{"a completed 10", "b invalid 10", "c condition 10"},
		},
		"cancellation": {
			yaml: "jobs:\n  a: {STEPS}\n  b: {needs: a, STEPS}\n  c: {needs: a, if: always(), STEPS}", cancelAfter: 3 * time.Second,
			expected: []string{"a interrupted 3", "b interrupted 3", "c completed 13"},
		},
		"kill": {
			yaml: "jobs:\n  a: {if: always(), STEPS}\n  b: {needs: a, if: always(), STEPS}", cancelAfter: time.Second, killAfter: 2 * time.Second,
			expected: []string{"a interrupted 2", "b interrupted 2"},
		},
		"group replaces pending job": {
			yaml:     "jobs:\n  a: {strategy: {matrix: {n: [1, 2, 3]}}, concurrency: g, STEPS}",
			expected: []string{"a (1) completed 10", "a (2) superseded 0", "a (3) completed 20"},
		},
		"group with a queue": {
			yaml:     "jobs:\n  a: {strategy: {matrix: {n: [1, 2, 3]}}, concurrency: {group: g, queue: max}, STEPS}",
			expected: []string{"a (1) completed 10", "a (2) completed 20", "a (3) completed 30"},
		},
		"cancel-in-progress": {
			yaml:     "jobs:\n  a: {concurrency: g, STEPS}\n  fail: {STEPS}\n  b: {needs: fail, if: failure(), concurrency: {group: G, cancel-in-progress: true}, STEPS}",
			expected: []string{"a superseded 5", "b completed 15", "fail step-failed 5"},
		},
		"workflow group": {
			yaml:     "concurrency: g\njobs:\n  a: {STEPS}\n-- .github/workflows/other.yml --\non: push\nconcurrency: g\njobs:\n  b: {STEPS}",
			expected: []string{"a completed 10", "b completed 20"},
		},
		"job in its workflow's group": {
			yaml:     "concurrency: g\njobs:\n  a: {concurrency: g, STEPS}",
			expected: []string{"a invalid 0"},
		},
		"other platform": {
			yaml: "jobs:\n  a: {strategy: {matrix: {on: [windows-latest, ubuntu-24.04-arm, ARM64, linux-x86_64, warm-pool]}}, runs-on: '${{ matrix.on }}', steps: [{run: make}]}",
			expected: []string{
				"a (ARM64) not-run 0", "a (linux-x86_64) completed 10", "a (ubuntu-24.04-arm) not-run 0",
				"a (warm-pool) completed 10", "a (windows-latest) not-run 0",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.expected, runCase(t, c, &fakeLocker{})); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestRun_ReservesJobGroupsWithWorkflowGroup(t *testing.T) {
	for expected, jobs := range map[string]string{
		"outer reserved=[] unknown=false":             "a: {if: false, concurrency: g, STEPS}",
		"outer reserved=[g] unknown=false":            "a: {concurrency: g, STEPS}",
		"outer reserved=[call inner-x] unknown=false": "a: {concurrency: call, uses: ./.github/workflows/called.yml, with: {name: x}}" + calledWorkflow,
		"outer reserved=[] unknown=true":              "a: {STEPS}\n  b: {needs: a, concurrency: '${{ needs.a.outputs.rows }}', STEPS}",
	} {
		locker := &fakeLocker{}
		runCase(t, testCase{yaml: "concurrency: outer\njobs:\n  " + jobs}, locker)
		if actual := locker.requests[0]; actual != expected {
			t.Errorf("expected the first request to be %q, got %q", expected, actual)
		}
	}
}
