package factsource

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/compiler/facts"
)

// A fakeClient returns the response body for a request.
type fakeClient func(request) (string, error)

func (respond fakeClient) Post(_ context.Context, _ string, body, result any) error {
	response, err := respond(body.(request))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(response), result)
}

func newSource(response string, err error) Source {
	return Source{fakeClient(func(request) (string, error) { return response, err })}
}

func formatEnvironment(name string) string {
	return fmt.Sprintf(`{"name": %q, "required_reviewers": true, "prevent_self_review": false, "branch_policy": false, `+
		`"wait_timer_minutes": 0, "unsupported_rules": [], "secret_names": [], "variables": []}`, name)
}

func TestVariables_RepositoryOverridesOrganization(t *testing.T) {
	actual, err := newSource(`{"repository_variables": [{"name": "a", "value": "repository"}],
		"organization_variables": [{"name": "A", "value": "organization"}, {"name": "B", "value": "b"}]}`, nil).FetchVariables(t.Context(), "o/r")
	if diff := cmp.Diff(map[string]string{"A": "repository", "B": "b"}, actual); diff != "" || err != nil {
		t.Errorf("error %v; variables (-expected +actual):\n%s", err, diff)
	}
}

func TestVariables_ClassifiesStatus(t *testing.T) {
	for status, expected := range map[int]error{http.StatusNotFound: errors.ErrUnsupported, http.StatusBadRequest: facts.ErrRejected} {
		if _, err := newSource("", &agent.StatusError{Status: status}).FetchVariables(t.Context(), "o/r"); !errors.Is(err, expected) {
			t.Errorf("status %d: expected %v, got %v", status, expected, err)
		}
	}
}

func TestEnvironments_RejectsIncompleteResponse(t *testing.T) {
	for name, entries := range map[string]string{
		"no entry":          "",
		"other environment": formatEnvironment("staging"),
		"absent rule":       strings.Replace(formatEnvironment("production"), `"required_reviewers": true, `, "", 1),
	} {
		_, err := newSource(`{"environments": [`+entries+`]}`, nil).FetchEnvironments(t.Context(), "o/r", []string{"production"})
		if err == nil || !strings.Contains(err.Error(), `no complete entry for environment "production"`) {
			t.Errorf("%s: expected an incomplete entry, got %v", name, err)
		}
	}
}

func TestEnvironments_SplitsRequests(t *testing.T) {
	var batchSizes []int
	source := Source{fakeClient(func(body request) (string, error) {
		batchSizes = append(batchSizes, len(body.Environments))
		var entries []string
		for _, name := range body.Environments {
			entries = append(entries, formatEnvironment(name))
		}
		return `{"environments": [` + strings.Join(entries, ",") + `]}`, nil
	})}
	environments, err := source.FetchEnvironments(t.Context(), "o/r", strings.Split("abcdefghijklmnopqrstu", ""))
	if err != nil || len(environments) != 21 || !environments[20].RequiredReviewers || !cmp.Equal(batchSizes, []int{20, 1}) {
		t.Errorf("expected 21 environments in batches of 20 and 1, got %d in %v, error %v", len(environments), batchSizes, err)
	}
}
