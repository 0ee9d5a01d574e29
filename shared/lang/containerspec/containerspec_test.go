package containerspec_test

import (
	"encoding/json"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/workflow"
)

func readOptionCases(t testing.TB) (all [][]string) {
	text, err := os.ReadFile("testdata/options.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		all = append(all, strings.Split(block, "\n"))
	}
	return all
}

func TestParse_Options(t *testing.T) {
	for _, c := range readOptionCases(t) {
		spec, err := containerspec.Parse(&workflow.Container{Options: c[0]}, containerspec.Service)
		text, _ := json.Marshal(spec)
		actual := strings.Replace(string(text), `"image":"",`, "", 1)
		if err != nil {
			actual = err.Error()
		}
		if actual != c[1] {
			t.Errorf("%s\nhave %s\nexpected %s", c[0], actual, c[1])
		}
	}
}

func TestParse_KeysOverrideOptions(t *testing.T) {
	actual, err := containerspec.Parse(&workflow.Container{
		Image: "DOCKER://redis", Options: "-e A=option --entrypoint option", Env: []envvar.Var{{Name: "A", Value: "key"}},
		Entrypoint: "key", Command: `a "b c"`, Username: "only half",
	}, containerspec.Service)
	expected := &containerspec.Spec{Image: "redis", Env: map[string]string{"A": "key"}, Entrypoint: []string{"key"}, Command: []string{"a", "b c"}}
	if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
		t.Errorf("%v (-expected +actual):\n%s", err, diff)
	}
}

// The first rows are the examples in Microsoft's "Parsing C command-line arguments", whose rules .NET follows.
func TestSplitArgs(t *testing.T) {
	for text, expected := range map[string][]string{
		`"a b c" d e`:      {"a b c", "d", "e"},
		`"ab\"c" "\\" d`:   {`ab"c`, `\`, "d"},
		`a\\\b d"e f"g h`:  {`a\\\b`, "de fg", "h"},
		`a\\\"b c d`:       {`a\"b`, "c", "d"},
		`a\\\\"b c" d e`:   {`a\\b c`, "d", "e"},
		`a"b"" c d`:        {`ab" c d`},
		"'a b' \"\"\r\n\\": {"'a", "b'", "", `\`},
		" ":                nil,
	} {
		if diff := cmp.Diff(expected, containerspec.SplitArgs(text)); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", text, diff)
		}
	}
}

func TestLimits_ClampsToMaximum(t *testing.T) {
	maxLimits := containerspec.Limits{CPUs: 2, Memory: 100, Pids: 10}
	for requested, expected := range map[containerspec.Limits]containerspec.Limits{
		{}:                    {CPUs: 2, Memory: 100, MemorySwap: 100, Pids: 10},
		{CPUs: 1, Memory: 50}: {CPUs: 1, Memory: 50, MemorySwap: 100, Pids: 10},
		{CPUs: 8, Memory: 900, MemorySwap: -1, MemoryReservation: 800, Pids: -1}: {CPUs: 2, Memory: 100, MemorySwap: 100, MemoryReservation: 100, Pids: 10},
	} {
		if actual := requested.ClampTo(maxLimits); actual != expected {
			t.Errorf("%+v: got %+v, expected %+v", requested, actual, expected)
		}
	}
}

// With any options, an isolated job's container has no access to the host.
func FuzzOptions(f *testing.F) {
	for _, c := range readOptionCases(f) {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, options string) {
		spec, err := containerspec.Parse(&workflow.Container{Options: options}, containerspec.Job)
		if err != nil || spec.CheckIsolated() != nil {
			return
		}
		if spec.Entrypoint != nil {
			t.Errorf("the entrypoint is %q", spec.Entrypoint)
		}
		for _, m := range spec.Mounts {
			if m.Kind != containerspec.Volume && m.Kind != containerspec.Tmpfs || strings.Contains(m.Source, "/") || !path.IsAbs(m.Target) {
				t.Errorf("unexpected mount %+v", m)
			}
		}
	})
}
