package docs_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
)

// newPageFixture gives a script the pages under root, and the fake programs in testdata/bin. START is the
// beginning of a command or of a block, in single quotes.
//
//	page FILE           select the page that later commands read
//	run START           run a command in bash; its exported variables and working directory persist
//	dry-run START       print what a command would do, without running it
//	save START FILE     write a block or a command to a file, for the script to use
//	shows START         check that the last command printed each line of a block
//	sample DIR          copy testdata/widgets to a directory, and commit it as acme/widgets
func newPageFixture(t *testing.T, root string) harness.Fixture {
	harness.RequireProgram(t, "jq")
	data, err := filepath.Abs("testdata")
	harness.RequireNoError(t, err)
	return harness.Fixture{
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Join(data, "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Values[pageKey{}] = new([]snippet)
			return nil
		},
		Commands: harness.Commands{
			"run": runSnippet, "dry-run": dryRunSnippet, "save": saveSnippet, "shows": assertOutputShown,
			"page": func(ts *testscript.TestScript, _ bool, args []string) {
				snippets, err := readPage(root, args[0])
				ts.Check(err)
				*ts.Value(pageKey{}).(*[]snippet) = snippets
			},
			"sample": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS(filepath.Join(data, "widgets"))))
				ts.Check(ts.Exec("bash", "-ec", `cd "$0"`+harness.CommitScript, args[0]))
			},
		},
	}
}

// newCheckoutFixture supports commands that build the project. $CHECKOUT is the real checkout,
// Go has this machine's caches and no network, and $AGENT_CACHE holds what scripts/setup-agent has built.
//
//	checkout DIR        copy the working tree, with the tools under test in its build/
func newCheckoutFixture(t *testing.T) harness.Fixture {
	root, bin, settings := harness.FindRepositoryRoot(t), harness.GetBinDir(t), harness.GetGoEnviron(t)
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	return harness.Fixture{
		Setup: func(env *testscript.Env) error {
			env.Vars = slices.Concat(env.Vars, settings, []string{"CHECKOUT=" + root, "AGENT_CACHE=" + cache})
			env.Vars = append(env.Vars, "DOTNET_ROOT="+os.Getenv("DOTNET_ROOT"), "POWERSHELL_TELEMETRY_OPTOUT=1")
			return nil
		},
		Commands: harness.Commands{"checkout": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(ts.Exec("bash", "-ec", `mkdir "$0"
				tar -cC "$CHECKOUT" --exclude=./{.git,.cache,build,dist} --exclude=testdata . | tar -xC "$0"; cp -R "$1" "$0/build"`, args[0], bin))
			// With the same version, Go finds that the tools are up to date.
			ts.Check(ts.Exec("gha", "--version"))
			ts.Setenv("MAKEFLAGS", "VERSION="+strings.Fields(ts.ReadFile("stdout"))[1])
		}},
	}
}

type pageKey struct{}

func getSnippetText(ts *testscript.TestScript, prefix string) string {
	s, err := findSnippet(*ts.Value(pageKey{}).(*[]snippet), prefix)
	ts.Check(err)
	ts.Logf("%s", s.text)
	return s.text
}

func runSnippet(ts *testscript.TestScript, negated bool, args []string) {
	state := filepath.Join(ts.Getenv("TMPDIR"), "state")
	err := ts.Exec("bash", "-eo", "pipefail", "-c", `trap 'env -0 >"$0"' EXIT; `+getSnippetText(ts, args[0]), state)
	if (err != nil) != negated {
		ts.Fatalf("unexpected outcome: %v", err)
	}
	for variable := range strings.SplitSeq(ts.ReadFile(state), "\x00") {
		if name, value, _ := strings.Cut(variable, "="); name != "SHLVL" && value != ts.Getenv(name) {
			ts.Setenv(name, value)
		}
	}
	ts.Check(ts.Chdir(ts.Getenv("PWD")))
}

func saveSnippet(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(harness.WriteFiles("", map[string]string{ts.MkAbs(args[1]): getSnippetText(ts, args[0])}))
}

// volatileText matches durations, times and random numbers.
var volatileText = regexp.MustCompile(`([\d.]+(ms|s|m))+\b|\d{4}-[\dT-]+Z|\d{6,}`)

// assertOutputShown accepts the lines in any order, because jobs run concurrently. On a page, the user's home is /home/you.
func assertOutputShown(ts *testscript.TestScript, _ bool, args []string) {
	normalizeLine := func(line string) string { return collapseWhitespace(volatileText.ReplaceAllString(line, "…")) }
	printed := map[string]bool{"": true}
	for line := range strings.Lines(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
		printed[normalizeLine(strings.ReplaceAll(line, ts.Getenv("HOME"), "/home/you"))] = true
	}
	for line := range strings.Lines(getSnippetText(ts, args[0])) {
		if !printed[normalizeLine(line)] {
			ts.Fatalf("the page shows a line that was not printed: %s", line)
		}
	}
}
