package facts_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/compiler/facts"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// A fakeSource describes every environment with the same settings, and records its requests.
type fakeSource struct {
	environment facts.GitHubEnvironment
	err         error
	requests    []string
}

func (f *fakeSource) FetchVariables(context.Context, string) (map[string]string, error) {
	f.requests = append(f.requests, "variables")
	return map[string]string{"REGION": "github", "ZONE": "github"}, f.err
}

func (f *fakeSource) FetchEnvironments(_ context.Context, _ string, names []string) (environments []facts.GitHubEnvironment, _ error) {
	for _, name := range names {
		f.requests = append(f.requests, "environment "+name)
		environments = append(environments, f.environment)
	}
	return environments, f.err
}

// gatherForJob gathers the facts for a workflow whose one job has jobKeys.
func gatherForJob(t *testing.T, jobKeys string, environments config.Environments, source facts.Source) (*stream.Facts, error) {
	t.Helper()
	s := stream.New(t.TempDir())
	text := "on: push\njobs: {a: {runs-on: linux, steps: [run: make], " + jobKeys + "}}"
	parse.RunFS(s, []parse.Target{{Root: ".", Path: "ci.yml"}}, fstest.MapFS{"ci.yml": {Data: []byte(text)}})
	if len(s.Workflows) != 1 {
		t.Fatal(s.Diagnostics)
	}
	s.Workflows[0].Locks = map[string]stream.Digest{}
	s.Events = []*stream.Event{{Root: ".", Name: "push", Payload: "{}"}}
	s.Facts = []*stream.Facts{{Root: ".", Variables: map[string]string{"REGION": "flag"}}}
	return s.Facts[0], facts.Gather(t.Context(), s, &config.Config{Environments: environments}, source)
}

func TestGather_RequestsOnlyWhatWorkflowsMention(t *testing.T) {
	for jobKeys, expected := range map[string][]string{
		"name: plain":              nil,
		"name: '${{ vars.ZONE }}'": {"variables"},
		"environment: live":        {"environment live"},
	} {
		source := &fakeSource{}
		_, err := gatherForJob(t, jobKeys, nil, source)
		if diff := cmp.Diff(expected, source.requests); diff != "" || err != nil {
			t.Errorf("%s: error %v; (-expected +actual):\n%s", jobKeys, err, diff)
		}
	}
}

func TestGather_FlagsOverrideGitHubVariables(t *testing.T) {
	gathered, err := gatherForJob(t, "name: '${{ vars.ZONE }}'", nil, &fakeSource{})
	if diff := cmp.Diff(map[string]string{"REGION": "flag", "ZONE": "github"}, gathered.Variables); diff != "" || err != nil {
		t.Errorf("error %v; (-expected +actual):\n%s", err, diff)
	}
}

func TestGather_ReturnsSourceErrors(t *testing.T) {
	expected := errors.New("unavailable")
	for _, jobKeys := range []string{"name: '${{ vars.ZONE }}'", "environment: live"} {
		if _, err := gatherForJob(t, jobKeys, nil, &fakeSource{err: expected}); !errors.Is(err, expected) {
			t.Errorf("%s: expected %v, got %v", jobKeys, expected, err)
		}
	}
}

func TestGather_ListsRulesThatTheConfigurationCannotEnforce(t *testing.T) {
	for name, c := range map[string]struct {
		source     fakeSource
		configured config.Environments
		expected   string // a substring of the unenforced rules, or "" for none
	}{
		"reviewers":           {source: fakeSource{environment: facts.GitHubEnvironment{RequiredReviewers: true}}, expected: "set teams"},
		"reviewers and teams": {source: fakeSource{environment: facts.GitHubEnvironment{RequiredReviewers: true}}, configured: config.Environments{"LIVE": {Teams: []string{"ops"}}}},
		"self-review":         {source: fakeSource{environment: facts.GitHubEnvironment{PreventSelfReview: true}}, expected: "allow-self-review"},
		"branches":            {source: fakeSource{environment: facts.GitHubEnvironment{BranchPolicy: true}}, expected: "set branches or tags"},
		"custom rule":         {source: fakeSource{environment: facts.GitHubEnvironment{UnsupportedRules: []string{"custom"}}}, expected: `rule "custom"`},
		"no API":              {source: fakeSource{err: errors.ErrUnsupported}, expected: "cannot be read"},
		"no API, configured":  {source: fakeSource{err: errors.ErrUnsupported}, configured: config.Environments{"live": {}}},
	} {
		gathered, err := gatherForJob(t, "environment: live", c.configured, &c.source)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		actual := strings.Join(gathered.Environments[0].Unenforced, "; ")
		if !strings.Contains(actual, c.expected) || (actual == "") != (c.expected == "") {
			t.Errorf("%s: expected %q, got %q", name, c.expected, actual)
		}
	}
}
