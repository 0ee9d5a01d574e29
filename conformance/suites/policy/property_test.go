package policy_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/stream"
)

// Every run is given every secret. Its value is its name between "value-" and "-end".
var (
	readableSecrets = []string{"A", "B", "C"}
	providedSecrets = []string{"A", "B", "C", "LIVE_A", "LIVE_B", "UNNAMED"}
	valuePattern    = regexp.MustCompile(`value-(\w+)-end`)
)

// A secretRead is an expression that reads the secrets context, with the names that it can read.
type secretRead struct {
	expression string
	names      []string
}

// The rows of each generated job have matrix.key set to A and to B.
func drawSecretRead(t *rapid.T) secretRead {
	x, y := rapid.SampledFrom(readableSecrets).Draw(t, "x"), rapid.SampledFrom(readableSecrets).Draw(t, "y")
	return rapid.SampledFrom([]secretRead{
		{"secrets." + strings.ToLower(x), []string{x}},
		{fmt.Sprintf("secrets['%s']", x), []string{x}},
		{fmt.Sprintf("secrets.%s && secrets.%s", x, y), []string{x, y}},
		{fmt.Sprintf("false && secrets.%s", x), nil},
		{fmt.Sprintf("secrets[github.ref_name == 'main' && '%s' || '%s']", x, y), []string{x, y}},
		{fmt.Sprintf("secrets[format('{0}', '%s')]", x), []string{x}},
		{"secrets[matrix.key]", []string{"ROW"}},
		{"toJSON(github)", nil},
		{"toJSON(env)", nil},
	}).Draw(t, "reader")
}

// A callChain is a list of workflows that each have one job and call the next. It computes each job's grants independently of gha.
type callChain struct {
	files map[string]string
	// expectedSecrets holds the secrets that a level's row can read, by "LEVEL-ROW".
	expectedSecrets map[string][]string
}

func drawCallChain(t *rapid.T) callChain {
	c := callChain{map[string]string{}, map[string][]string{}}
	availableSecrets := map[string]string{"A": "A", "B": "B", "C": "C"}
	for level, depth := 0, rapid.IntRange(0, 3).Draw(t, "depth"); level <= depth; level++ {
		text := "on: {workflow_call: {secrets: {A: {}, B: {}, C: {}}}}\n"
		if level == 0 {
			text = "on: push\n"
		}
		text += "jobs:\n" + c.drawJob(t, level, availableSecrets)
		if level < depth {
			var secrets string
			secrets, availableSecrets = drawCallSecrets(t, availableSecrets)
			text += fmt.Sprintf("  call: {uses: ./.github/workflows/%d.yml, secrets: %s}\n", level+1, secrets)
		}
		c.files[fmt.Sprintf(".github/workflows/%d.yml", level)] = text
	}
	return c
}

func (c callChain) drawJob(t *rapid.T, level int, availableSecrets map[string]string) string {
	reads := rapid.SliceOfN(rapid.Custom(drawSecretRead), 1, 3).Draw(t, "readers")
	isInEnvironment := rapid.Bool().Draw(t, "live")
	var expressions []string
	for _, r := range reads {
		expressions = append(expressions, "${{ "+r.expression+" }}")
		for _, row := range []string{"A", "B"} {
			for _, name := range r.names {
				name, key := strings.Replace(name, "ROW", row, 1), fmt.Sprintf("%d-%s", level, row)
				if isInEnvironment && name != "C" {
					c.expectedSecrets[key] = append(c.expectedSecrets[key], "LIVE_"+name)
				} else if availableSecrets[name] != "" {
					c.expectedSecrets[key] = append(c.expectedSecrets[key], availableSecrets[name])
				}
			}
		}
	}
	// The step records everything that it can read: its environment and its job's files.
	return fmt.Sprintf(`  job:
    name: %d-${{ matrix.key }}
    runs-on: ubuntu-latest
    environment: %s
    strategy: {matrix: {key: [A, B]}}
    steps:
      - run: (env; grep -rh value- "$RUNNER_TEMP/.." || true) > "$SEEN/%[1]d-${{ matrix.key }}"
        env: {READ: "%[3]s"}
`, level, map[bool]string{true: "live", false: "other"}[isInEnvironment], strings.Join(expressions, " "))
}

func drawCallSecrets(t *rapid.T, availableSecrets map[string]string) (text string, passed map[string]string) {
	if rapid.Bool().Draw(t, "inherit") {
		return "inherit", availableSecrets
	}
	var pairs []string
	passed = map[string]string{}
	for _, alias := range readableSecrets {
		if from := rapid.SampledFrom([]string{"", "A", "B", "C"}).Draw(t, alias); from != "" {
			pairs, passed[alias] = append(pairs, fmt.Sprintf(`%s: "${{ secrets.%s }}"`, alias, from)), availableSecrets[from]
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}", passed
}

func toSortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func TestRun_JobReadsOnlyGrantedSecrets(t *testing.T) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(setting)
		}
	}
	dir := t.TempDir()
	env, command := harness.BuildEnviron(t, dir), "gha run --config config.toml --pass-env SEEN --results results .github/workflows/0.yml"
	harness.CommitFiles(t, dir, env, map[string]string{"config.toml": `environments.live.secrets = ["A", "B"]`, ".github/workflows/0.yml": ""})
	for _, name := range providedSecrets {
		env, command = append(env, name+"=value-"+name+"-end"), command+" --secret "+name
	}

	observedCount := 0
	rapid.Check(t, func(rt *rapid.T) {
		c, outputDir := drawCallChain(rt), t.TempDir()
		for name, text := range c.files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
				rt.Fatal(err)
			}
		}
		log, status := harness.RunShell(t, dir, append(env, "SEEN="+outputDir), command)
		records, _ := os.ReadFile(filepath.Join(dir, "results"))
		s, err := stream.Read(bytes.NewReader(records))
		if status != 0 || err != nil || len(s.Plans) != 2*len(c.files) {
			rt.Fatalf("exit status %d, %v:\n%s", status, err, log)
		}
		for _, p := range s.Plans {
			key := p.Name[len(p.Name)-len("0-A"):]
			if !slices.Equal(p.Grants.Secrets, toSortedSet(c.expectedSecrets[key])) {
				rt.Fatalf("%s is granted %v, expected %v", p.Name, p.Grants.Secrets, toSortedSet(c.expectedSecrets[key]))
			}
			text, err := os.ReadFile(filepath.Join(outputDir, key))
			if err != nil {
				rt.Fatal(err)
			}
			for _, match := range valuePattern.FindAllStringSubmatch(string(text), -1) {
				observedCount++
				if !slices.Contains(p.Grants.Secrets, match[1]) {
					rt.Fatalf("%s saw %s, and is granted only %v", p.Name, match[1], p.Grants.Secrets)
				}
			}
		}
	})
	if observedCount == 0 {
		t.Error("no job saw any secret, so nothing was checked")
	}
}
