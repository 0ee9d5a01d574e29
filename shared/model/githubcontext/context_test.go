package githubcontext_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/expr"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/githubcontext"
	"github.com/gha-project/gha/shared/model/stream"
)

var testWorkflow = &stream.Workflow{Path: ".github/workflows/ci.yml", Definition: &workflow.Workflow{}}

// The manual lists these fields. The runner adds the job's and the step's,
// and the script exec/contexts of the local suite pins the complete list.
func TestContext_HasExactlyTheDocumentedFields(t *testing.T) {
	expected := strings.Fields(`ref sha repository repository_owner repository_owner_id repositoryUrl run_id run_number
		retention_days run_attempt repository_id actor_id actor triggering_actor workflow head_ref base_ref event_name event
		server_url api_url graphql_url ref_name ref_protected ref_type secret_source workflow_ref workflow_sha`)
	actual := githubcontext.BuildContext(&stream.Event{Payload: "{}"}, testWorkflow, nil).Keys()
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestContext_DerivesFieldsFromTheEvent(t *testing.T) {
	for _, c := range []struct {
		event           *stream.Event
		field, expected string
	}{
		{&stream.Event{Ref: "refs/tags/v1/rc"}, "ref_name", "v1/rc"},
		{&stream.Event{Ref: "refs/tags/v1"}, "ref_type", "tag"},
		{&stream.Event{Ref: "refs/pull/7/merge"}, "ref_name", "7/merge"},
		{&stream.Event{Ref: "refs/pull/7/merge"}, "ref_type", "branch"},
		{&stream.Event{}, "ref_type", ""},
		{&stream.Event{}, "workflow", ".github/workflows/ci.yml"},
		{&stream.Event{Repository: "acme/widgets", SHA: "abc"}, "workflow_ref", "acme/widgets/.github/workflows/ci.yml@abc"},
		{&stream.Event{ServerURL: "https://github.com"}, "api_url", "https://api.github.com"},
		{&stream.Event{ServerURL: "https://acme.ghe.com"}, "graphql_url", "https://api.acme.ghe.com/graphql"},
		{&stream.Event{ServerURL: "https://git.example.com"}, "api_url", "https://git.example.com/api/v3"},
	} {
		if actual := expr.ToString(githubcontext.BuildContext(c.event, testWorkflow, nil).Get(c.field)); actual != c.expected {
			t.Errorf("%s: expected %q, got %q", c.field, c.expected, actual)
		}
	}
}

func TestContext_IsUnknownUnderAnyEvent(t *testing.T) {
	for field, value := range githubcontext.BuildContext(&stream.Event{Origin: stream.OriginAny, Payload: "{}"}, testWorkflow, nil).All() {
		if expr.IsKnown(value) {
			t.Errorf("%s: expected an unknown value, got %v", field, value)
		}
	}
}

func TestPayload_AddsDispatchInputsAsStrings(t *testing.T) {
	inputs := stream.NewPairs(expr.NewObject().Set("dry", expr.Bool(true)))
	payload := githubcontext.BuildPayload(&stream.Event{Name: "workflow_dispatch", Payload: "{}"}, testWorkflow, inputs)
	const expected = `{"inputs":{"dry":"true"},"workflow":".github/workflows/ci.yml"}`
	if actual := strings.Join(strings.Fields(payload), ""); actual != expected {
		t.Errorf("expected %s, got %s", expected, actual)
	}
}
