package config_test

import (
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/model/config"
)

func TestParse_RejectsInvalidRunners(t *testing.T) {
	for entries, expected := range map[string]string{
		`{queue = "q"}`: "needs a label in runs-on, or a job",
		`{runs-on = "a", job = "b", queue = "q"}`:   "not both",
		`{runs-on = "a", skip = true, queue = "q"}`: "can skip only a label",
		`{job = "a"}`: "needs a queue",
		`{runs-on = "a", queue = "q", agents = {queue = "r"}}`:                 "among its agents' tags",
		`{runs-on = "a", queue = "q", platform = "macos"}`:                     "expected a value such as linux/amd64",
		`{runs-on = "a", queue = "q", image = "ubuntu:24.04"}`:                 "not pinned",
		`{runs-on = "a", queue = "q", cache = {paths = ["x"]}}`:                "absolute paths",
		`{runs-on = "a", queue = "q", cache = {paths = ["/x"], size = "1TB"}}`: "expected a value such as 20g",
		`{runs-on = "a", queue = "q"}, {runs-on = "A", queue = "r"}`:           "entry 2 of runners repeats",
		`{runs-on = "a", queu = "q"}`:                                          `did you mean "queue"`,
	} {
		if _, err := config.Parse("runners = [" + entries + "]"); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %q", entries, err, expected)
		}
	}
}

// A relative path would resolve inside the checkout, whose programs would then be every job's runtime.
func TestParse_RejectsRelativeRuntimes(t *testing.T) {
	if _, err := config.Parse(`buildkite = {runtimes = "bin"}`); err == nil || !strings.Contains(err.Error(), "buildkite.runtimes must be an absolute path") {
		t.Errorf("expected an error for the relative path, got %v", err)
	}
}
