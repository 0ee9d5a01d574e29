package jobstate_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/compilertest"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/model/stream"
)

// compileState compiles yaml, in which STEPS abbreviates the body of a job.
func compileState(t *testing.T, yaml string) (compilertest.Fixture, *jobstate.State) {
	t.Helper()
	fixture := compilertest.Admit(t, strings.ReplaceAll(yaml, "STEPS", "runs-on: ubuntu-latest, steps: [{run: make}]"))
	return fixture, jobstate.New(fixture.Stream, nil, fixture.Policy)
}

// newResult returns a result for the job named node, with outputs given as names and values.
func newResult(node string, status stream.Status, outputs ...string) *stream.Result {
	topLevelJob := strings.FieldsFunc(node, func(r rune) bool { return r == '/' || r == '[' })[0]
	result := &stream.Result{Result: status, Outputs: map[string]string{}}
	result.Workflow, result.Job, result.Node = ".github/workflows/ci.yml", topLevelJob, node
	for pair := range slices.Chunk(outputs, 2) {
		result.Outputs[pair[0]] = pair[1]
	}
	return result
}

func formatOutcome(outcome plan.Outcome) string {
	text := string(outcome.Status)
	for name, value := range outcome.Outputs.All() {
		text += fmt.Sprintf(" %s=%s", name, expr.ToString(value))
	}
	return text
}

func assertEqual[T any](t *testing.T, expected, actual T) {
	t.Helper()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// assertError expects no error if expected is empty, and otherwise one that contains it.
func assertError(t *testing.T, expected string, err error) {
	t.Helper()
	if (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
		t.Fatalf("expected error %q, got %v", expected, err)
	}
}

func TestRecordResult_MergesRows(t *testing.T) {
	tolerated := newResult("a", stream.Failure)
	tolerated.Tolerated = true
	fixture, state := compileState(t, "jobs:\n  a: {STEPS}")
	for expected, results := range map[string][]*stream.Result{
		"skipped":         nil,
		"success":         {tolerated, newResult("a", stream.Skipped)},
		"cancelled":       {newResult("a", stream.Cancelled), newResult("a", stream.Success)},
		"failure":         {newResult("a", stream.Failure), newResult("a", stream.Cancelled)},
		"success x=2 y=1": {newResult("a", stream.Success, "x", "1", "y", "1"), newResult("a", stream.Success, "x", "2", "y", "")},
	} {
		n := fixture.FindNode(t, "a")
		state.RecordResult(n, results...)
		assertEqual(t, expected, formatOutcome(state.GetOutcome(n)))
	}
}

func TestEvaluateCondition_ConsidersTransitiveNeeds(t *testing.T) {
	errCancelled := errors.New("cancelled by the user")
	for _, test := range []struct {
		condition   string
		firstStatus stream.Status
		cancelCause error
		expected    string
	}{
		{"success()", stream.Success, nil, ""},
		{"true", stream.Failure, nil, "first did not succeed"},
		{"true", stream.Skipped, nil, "first did not succeed"},
		{"true", stream.Success, errCancelled, "cancelled by the user"},
		{"failure()", stream.Failure, nil, ""},
		{"failure()", stream.Skipped, nil, "condition is false"},
		{"always()", stream.Failure, errCancelled, ""},
		{"cancelled()", stream.Success, errCancelled, ""},
		{"needs.second.outputs.x == 'yes'", stream.Success, nil, ""},
		{"needs.second.outputs.x == 'no'", stream.Success, nil, "condition is false"},
		{"fromJSON(needs.second.outputs.x)", stream.Success, nil, "fromJSON"},
	} {
		t.Run(fmt.Sprint(test.condition, " after ", test.firstStatus), func(t *testing.T) {
			fixture, state := compileState(t, `jobs:
  first: {STEPS}
  second: {needs: first, if: always(), STEPS}
  third: {needs: second, if: "`+test.condition+`", STEPS}`)
			state.RecordResult(fixture.FindNode(t, "first"), newResult("first", test.firstStatus))
			state.RecordResult(fixture.FindNode(t, "second"), newResult("second", stream.Success, "x", "yes"))
			assertError(t, test.expected, state.EvaluateCondition(fixture.FindNode(t, "third"), test.cancelCause))
		})
	}
}

func TestRecordRemoteResult_UsesUpstreamSummary(t *testing.T) {
	fixture, state := compileState(t, "jobs:\n  a: {STEPS}\n  b: {needs: a, if: failure(), STEPS}")
	state.RecordRemoteResult(fixture.FindNode(t, "a"), plan.UpstreamStatus{Failed: true, Unsuccessful: true}, newResult("a", stream.Success))
	assertError(t, "", state.EvaluateCondition(fixture.FindNode(t, "b"), nil))
}

func TestStartJob_AlwaysJobIgnoresCancellationUntilKilled(t *testing.T) {
	fixture, state := compileState(t, "jobs:\n  plain: {STEPS}\n  always: {if: always(), STEPS}")
	runCtx, cancel := context.WithCancel(t.Context())
	killCtx, kill := context.WithCancel(t.Context())
	startJob := func(name string) context.Context {
		ctx, release, err := state.StartJob(runCtx, killCtx, fixture.FindNode(t, name))
		t.Cleanup(release)
		assertError(t, "", err)
		return ctx
	}
	plainCtx, alwaysCtx := startJob("plain"), startJob("always")
	cancel()
	assertError(t, "canceled", plainCtx.Err())
	assertError(t, "", alwaysCtx.Err())
	kill()
	<-alwaysCtx.Done()
}

const deferredCall = `jobs:
  list: {STEPS}
  call:
    needs: list
    if: needs.list.outputs.rows != ''
    strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.rows) }}'}}
    uses: ./.github/workflows/called.yml
    with: {text: '${{ needs.list.outputs.text }}'}
  last: {needs: call, STEPS}
-- .github/workflows/called.yml --
on:
  workflow_call:
    inputs: {text: {type: string}}
    outputs:
      joined: {value: '${{ inputs.text }}-${{ fromJSON(jobs.a.outputs.x) }}'}
jobs:
  a: {STEPS}
`

func TestRestore_RebuildsStateFromResults(t *testing.T) {
	list := newResult("list", stream.Success, "rows", "[1,2]", "text", "v")
	for expected, results := range map[string][]*stream.Result{
		"success joined=v-2": {list, newResult("call[0]/a", stream.Success, "x", "1"), newResult("call[1]/a", stream.Success, "x", "2")},
		"success joined=v-1": {list, newResult("call[0]/a", stream.Success, "x", "1")},
		"failure":            {list, newResult("call[0]/a", stream.Success, "x", "{")},
		"cancelled":          {list, newResult("call", stream.Cancelled)},
		"skipped":            {list},
	} {
		fixture, state := compileState(t, deferredCall)
		for _, n := range fixture.Workflows[0].Nodes {
			state.Restore(n, jobstate.IndexResults(results))
		}
		assertEqual(t, expected, formatOutcome(state.GetOutcome(fixture.FindNode(t, "call"))))
	}
}

func TestApplyExpansions_ReplacesDeferredNeed(t *testing.T) {
	fixture, state := compileState(t, deferredCall)
	state.RecordResult(fixture.FindNode(t, "list"), newResult("list", stream.Success, "rows", "[1,2]"))
	call := fixture.FindNode(t, "call")
	expanded, err := state.ExpandDeferred(call)
	assertError(t, "", err)
	assertError(t, "", state.EvaluateCallChain(expanded.Calls[0].Nodes[0]))
	assertEqual(t, 2, len(state.ApplyExpansions(fixture.Workflows[0]).Nodes[2].Needs()[0].Calls))
	assertEqual(t, 0, len(call.Calls))

	state.AbortDeferred(call, newResult("call", stream.Failure))
	var names []string
	state.Walk(fixture.Workflows[0], func(n *plan.Node) { names = append(names, n.Name()) })
	assertEqual(t, []string{"list", "call", "last"}, names)
	assertEqual(t, "failure", formatOutcome(state.GetOutcome(call)))
}

func TestExpandDeferred_SharesOneJobLimit(t *testing.T) {
	const job = "{needs: list, strategy: {matrix: {n: '${{ fromJSON(needs.list.outputs.rows) }}'}}, STEPS}"
	fixture, _ := compileState(t, "jobs:\n  list: {STEPS}\n  a: "+job+"\n  b: "+job)
	// With the two deferred jobs, these leave four jobs to spare.
	state := jobstate.New(&stream.Stream{Plans: make([]*stream.Plan, plan.MaxJobs-6), Deferred: fixture.Stream.Deferred}, nil, fixture.Policy)
	state.RecordResult(fixture.FindNode(t, "list"), newResult("list", stream.Success, "rows", "[1,2,3,4,5]"))
	a, b := fixture.FindNode(t, "a"), fixture.FindNode(t, "b")
	_, err := state.ExpandDeferred(a)
	assertError(t, "", err)
	_, err = state.ExpandDeferred(b)
	assertError(t, "limit of 4000 jobs", err)
	state.AbortDeferred(a, newResult("a", stream.Failure))
	_, err = state.ExpandDeferred(b)
	assertError(t, "", err)
}

func TestSelect_ChoosesSubgraph(t *testing.T) {
	fixture, _ := compileState(t, `jobs:
  build: {strategy: {matrix: {os: [a, b]}}, STEPS}
  test: {needs: build, strategy: {matrix: {os: [a, c], tool: [{name: x}, {name: y}]}}, STEPS}
  lint: {STEPS}`)
	type matrix = jobstate.MatrixFilter
	test, built := []string{"TEST"}, []*stream.Result{newResult("build", stream.Success)}
	for name, c := range map[string]struct {
		filter        jobstate.Filter
		expectedRows  string
		expectedError string
	}{
		"everything":         {jobstate.Filter{}, "build0 build1 test0 test1 test2 test3 lint0", ""},
		"job with its needs": {jobstate.Filter{JobIDs: test}, "build0 build1 test0 test1 test2 test3", ""},
		"recorded need":      {jobstate.Filter{JobIDs: test, PreviousResults: built}, "test0 test1 test2 test3", ""},
		"recorded but named": {jobstate.Filter{JobIDs: []string{"build"}, PreviousResults: built}, "build0 build1", ""},
		"two keys":           {jobstate.Filter{Matrix: matrix{"os": {"a"}, "tool.name": {"y"}}}, "build0 test1 lint0", ""},
		"two values":         {jobstate.Filter{Matrix: matrix{"os": {"b", "c"}}}, "build1 test2 test3 lint0", ""},
		"need without match": {jobstate.Filter{Matrix: matrix{"os": {"c"}}}, "build0 build1 test2 test3 lint0", ""},
		"leaf without match": {jobstate.Filter{Matrix: matrix{"os": {"b"}}}, "build1 lint0", ""},
		"unknown value":      {jobstate.Filter{Matrix: matrix{"os": {"a", "z"}}}, "", "no row of a selected job matches os=z"},
		"unknown job":        {jobstate.Filter{JobIDs: []string{"biuld"}}, "", `did you mean "build"?`},
	} {
		t.Run(name, func(t *testing.T) {
			selection, err := jobstate.Select(fixture.Workflows, c.filter)
			assertError(t, c.expectedError, err)
			if err != nil {
				return
			}
			var rows []string
			for _, n := range fixture.Workflows[0].Nodes {
				for _, p := range selection.SelectPlans(n) {
					if selection.ShouldRun(n) {
						rows = append(rows, fmt.Sprint(p.Node, p.Row.Index))
					}
				}
			}
			assertEqual(t, c.expectedRows, strings.Join(rows, " "))
		})
	}
}

func TestSelection_PartitionsPreviousResults(t *testing.T) {
	fixture, _ := compileState(t, "jobs:\n  build: {STEPS}\n  test: {needs: build, STEPS}\n  lint: {STEPS}")
	build, test, lint := newResult("build", stream.Success), newResult("test", stream.Failure), newResult("lint", stream.Success)
	previous := []*stream.Result{build, test, lint}
	selection, err := jobstate.Select(fixture.Workflows, jobstate.Filter{JobIDs: []string{"test"}, PreviousResults: previous})
	assertError(t, "", err)
	assertEqual(t, []*stream.Result{build}, selection.RestoredResults())
	assertEqual(t, []*stream.Result{build, lint}, selection.RetainResults(previous))
}
