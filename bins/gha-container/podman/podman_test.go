package podman

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

// assertPolicySeesImages checks that the policy's parser finds the images that Podman's parser pulled.
func assertPolicySeesImages(t *testing.T, dockerfile string, pulled []string) {
	t.Helper()
	references, err := containerspec.ListDockerfileImages(dockerfile, "amd64")
	var listed []string
	for _, reference := range references {
		listed = append(listed, reference.Image)
	}
	if diff := cmp.Diff(pulled, listed); err != nil || diff != "" {
		t.Errorf("%v (-pulled +listed):\n%s", err, diff)
	}
}

func TestPinImages(t *testing.T) {
	text, err := os.ReadFile("testdata/dockerfiles.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split(string(text), "====\n")[1:] {
		input, expected, _ := strings.Cut(c, "----\n")
		for _, ending := range []string{"\n", "\r\n"} {
			var actual string
			var pulled []string
			dockerfile := strings.ReplaceAll(input, "\n", ending)
			file, err := pinImages(dockerfile, true, func(name, _ string) (string, error) {
				pulled = append(pulled, name)
				return "<" + name + ">", nil
			})
			if err != nil {
				actual = err.Error()
			} else {
				actual = strings.ReplaceAll(file.text, "\r", "") + strings.Join(slices.Sorted(maps.Keys(file.sources)), " ")
				assertPolicySeesImages(t, dockerfile, pulled)
			}
			if diff := cmp.Diff(strings.TrimSpace(expected), strings.TrimSpace(actual)); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
		}
	}
}

// The black-box suites cannot check limits: their Podman has no cgroups.
func TestNewSpecGenerator_AppliesLimits(t *testing.T) {
	spec := &containerspec.Spec{Limits: containerspec.Limits{CPUs: 0.5, Memory: 1 << 40}}
	actual, _ := json.Marshal(newSpecGenerator(spec, "job", containerspec.Limits{CPUs: 2, Memory: 1000, Pids: 10}).ResourceLimits)
	const expected = `{"memory":{"limit":1000,"swap":1000},"cpu":{"quota":50000,"period":100000},"pids":{"limit":10}}`
	if string(actual) != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
