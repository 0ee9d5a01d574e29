package buildenv_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/buildkite/buildenv"
)

const testCommit = "0123456789abcdef0123456789abcdef01234567"

// readBuild returns the build that has only the given space-separated NAME=VALUE variables.
func readBuild(t *testing.T, variables string) (*buildenv.Build, error) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "BUILDKITE_") || strings.HasPrefix(name, "GITHUB_") || strings.HasPrefix(name, "GHA_") {
			t.Setenv(name, "") // restores the value after the test
			os.Unsetenv(name)
		}
	}
	for variable := range strings.FieldsSeq("BUILDKITE_JOB_ID=job " + variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return buildenv.FromEnv()
}

func TestFromEnv_ReturnsNilOutsideAJob(t *testing.T) {
	if build, err := readBuild(t, "BUILDKITE_JOB_ID="); build != nil || err != nil {
		t.Errorf("expected no build, got %+v and error %v", build, err)
	}
}

func TestBuild_EventName(t *testing.T) {
	for variables, expected := range map[string]string{
		"BUILDKITE_PULL_REQUEST=false":                         "push",
		"BUILDKITE_PULL_REQUEST=7":                             "pull_request",
		"BUILDKITE_PULL_REQUEST=7 BUILDKITE_GITHUB_EVENT=push": "push",
		"BUILDKITE_GITHUB_EVENT=push GITHUB_EVENT_NAME=issues": "issues",
		"BUILDKITE_SOURCE=schedule GHA_INPUT_A=1":              "schedule",
		"BUILDKITE_SOURCE=ui GHA_INPUT_A=1":                    "workflow_dispatch",
		"BUILDKITE_SOURCE=ui GHA_WORKFLOW=ci.yml":              "workflow_dispatch",
		"BUILDKITE_SOURCE=webhook GHA_WORKFLOW=ci.yml":         "push",
	} {
		if build, err := readBuild(t, variables); err != nil || build.ResolveEventName(false) != expected {
			t.Errorf("%s: expected %s, got %s and error %v", variables, expected, build.ResolveEventName(false), err)
		}
	}
}

func TestBuild_IsPullRequestUpdate(t *testing.T) {
	const update = "BUILDKITE_GITHUB_EVENT=push BUILDKITE_PULL_REQUEST=7 "
	for variables, expected := range map[string]bool{
		update:                                  true,
		update + "BUILDKITE_PULL_REQUEST=false": false,
		update + "BUILDKITE_TAG=v1":             false,
		update + "BUILDKITE_GITHUB_EVENT=pull_request":   false,
		update + "BUILDKITE_GITHUB_WORKFLOW_PATH=ci.yml": false,
	} {
		if build, err := readBuild(t, variables); err != nil || build.IsPullRequestUpdate() != expected {
			t.Errorf("%s: expected %t; error %v", variables, expected, err)
		}
	}
}

func TestFromEnv_ParsesTheSelectedWorkflow(t *testing.T) {
	for _, c := range []struct {
		workflowRef   string
		expected      buildenv.Selection
		expectedError string
	}{
		{"acme/widgets/ci.yml@refs/heads/a@b", buildenv.Selection{Repository: "acme/widgets", Path: "ci.yml", Ref: "refs/heads/a@b"}, ""},
		{"acme/widgets/a@b.yml@" + testCommit, buildenv.Selection{Repository: "acme/widgets", Path: "a@b.yml", Ref: testCommit}, ""},
		{"acme/widgets/ci.yml@main", buildenv.Selection{}, "OWNER/NAME/PATH@REF"},
		{"acme/widgets/../ci.yml@refs/heads/main", buildenv.Selection{}, "not a YAML file inside the repository"},
	} {
		build, err := readBuild(t, "GITHUB_WORKFLOW_REF="+c.workflowRef)
		if c.expectedError != "" {
			if err == nil || !strings.Contains(err.Error(), c.expectedError) {
				t.Errorf("%s: expected the error %q, got %v", c.workflowRef, c.expectedError, err)
			}
		} else if diff := cmp.Diff(c.expected, build.Selected); diff != "" || err != nil {
			t.Errorf("%s: error %v; (-expected +actual):\n%s", c.workflowRef, err, diff)
		}
	}
}

func TestFromEnv_DetectsHEADThatTheAgentResolved(t *testing.T) {
	envFile := filepath.Join(t.TempDir(), "env.json")
	if err := os.WriteFile(envFile, []byte(`{"BUILDKITE_COMMIT": "HEAD"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for variables, expected := range map[string]bool{
		"BUILDKITE_COMMIT=" + testCommit: false,
		"BUILDKITE_COMMIT=HEAD":          true,
		"BUILDKITE_COMMIT=" + testCommit + " BUILDKITE_ENV_JSON_FILE=" + envFile: true,
	} {
		if build, err := readBuild(t, variables); err != nil || build.IsSymbolicCommit != expected {
			t.Errorf("%s: expected IsSymbolicCommit to be %t; error %v", variables, expected, err)
		}
	}
}
