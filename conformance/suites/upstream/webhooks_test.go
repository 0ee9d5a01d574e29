package upstream

import (
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/conformance/harness"
)

func TestPlan_ReadsGitHubWebhooks(t *testing.T) {
	payloads := harness.RequireFixtureSet(t, "github/events")
	parts := txtar.Parse([]byte(harness.ReadFile(t, "testdata/webhooks.txtar"))).Files
	files := map[string]string{}
	for _, part := range parts[1:] {
		files[".github/workflows/"+part.Name+".yml"] = string(part.Data) + "jobs:\n  a: {runs-on: linux, steps: [{run: make}]}\n"
	}
	env := harness.NewEnv(t, harness.EnvOptions{Files: files})
	head := env.MustRunShell(t, "git rev-parse HEAD")

	for line := range strings.Lines(string(parts[0].Data)) {
		name, expected, _ := strings.Cut(strings.TrimSpace(line), " ")
		t.Run(strings.ReplaceAll(name, "/", ":"), func(t *testing.T) {
			payload := filepath.Join(payloads, name+".json")
			if _, err := os.Stat(payload); err != nil && strings.HasSuffix(name, ".derived") {
				harness.SkipOrFail(t, "this payload is not GitHub's own, so `make fixtures` cannot download it")
			}
			var actual []string
			for _, r := range runGHA[struct{ Kind, Ref, SHA, Workflow string }](t, env.WorkDir, "plan", "--event", path.Dir(name), "--event-path", payload) {
				switch r.Kind {
				case "event":
					actual = append(actual, r.Ref, strings.Replace(r.SHA, strings.TrimSpace(head), "HEAD", 1))
				case "plan":
					actual = append(actual, strings.TrimSuffix(path.Base(r.Workflow), ".yml"))
				}
			}
			if actual := strings.Join(actual, " "); actual != expected {
				t.Errorf("expected %s\ngot %s", expected, actual)
			}
		})
	}
}
