package doctor

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseGitVersion(t *testing.T) {
	for output, expected := range map[string]string{
		"git version 2.32.0\n":                 "2.32.0 <nil>",
		"git version 3.0.0\n":                  "3.0.0 <nil>",
		"git version 2.39.5 (Apple Git-154)\n": "2.39.5 (Apple Git-154) <nil>",
		"git version 2.31.9\n":                 "2.31.9 2.31.9 is too old",
		"hub\n":                                ` git --version printed "hub", expected a version number`,
	} {
		version, err := parseGitVersion(output)
		if actual := fmt.Sprintf("%s %v", version, err); actual != expected {
			t.Errorf("%q: expected %q, got %q", output, expected, actual)
		}
	}
}

func TestChecker_AddImageResults(t *testing.T) {
	type summary struct {
		Level     Level
		Detail    string
		HasFailed bool
	}
	for name, c := range map[string]struct {
		output   string
		err      error
		expected []summary
	}{
		"complete image": {output: probeEndMarker + "\n", expected: []summary{{Isolation, "runner", false}}},
		"missing tools":  {output: "gh\nsudo\n" + probeEndMarker + "\n", expected: []summary{{Isolation, "runner", false}, {Optional, "runner lacks gh, sudo", true}}},
		"no shell":       {output: "sh: not found", expected: []summary{{Isolation, "runner cannot run a shell: sh: not found", true}}},
		"missing image":  {err: errors.New("no such image"), expected: []summary{{Isolation, "no such image", true}}},
	} {
		var checks checker
		checks.addImageResults("runner", c.output, c.err)
		var actual []summary
		for _, result := range checks.results {
			actual = append(actual, summary{result.Level, result.Detail, result.Fix != ""})
		}
		if diff := cmp.Diff(c.expected, actual); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}
