package docs_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

var (
	flagName      = regexp.MustCompile(`--[a-z][a-z0-9-]*`)
	subcommandRow = regexp.MustCompile(`(?m)^ +([a-z][a-z-]*)  +[A-Z]`) // a row of a tool's list of commands
)

// externalFlags are flags of other programs that a page mentions without their command.
var externalFlags = []string{"--from"}

// readHelpTexts returns the help of each tool and subcommand, keyed by its command line.
func readHelpTexts(t *testing.T) map[string]string {
	dir, texts := t.TempDir(), map[string]string{}
	env := harness.BuildEnviron(t, dir)
	tools, err := os.ReadDir(harness.GetBinDir(t))
	harness.RequireNoError(t, err)
	for _, tool := range tools {
		name := tool.Name()
		texts[name], _ = harness.RunShell(t, dir, env, name+" --help")
		for _, match := range subcommandRow.FindAllStringSubmatch(texts[name], -1) {
			texts[name+" "+match[1]], _ = harness.RunShell(t, dir, env, name+" "+match[1]+" --help")
		}
	}
	return texts
}

// isContainerOption reports whether gha validate recognizes flag in container options. It ignores errors about the missing value.
func isContainerOption(t *testing.T, flag string) bool {
	dir := t.TempDir()
	workflow := "on: push\njobs: {a: {runs-on: ubuntu-latest, container: {image: debian, options: %s}, steps: [run: date]}}"
	output, _ := harness.RunShell(t, dir, harness.BuildEnviron(t, dir), `echo "$1" >ci.yml; gha validate ci.yml`, fmt.Sprintf(workflow, flag))
	return strings.Contains(output, "ci.yml: ") && !strings.Contains(output, flag+" is not supported")
}

func TestInlineCode_NamesExistingCommandsAndFlags(t *testing.T) {
	t.Parallel()
	texts := readHelpTexts(t)
	flags := slices.Concat(externalFlags, flagName.FindAllString(strings.Join(slices.Collect(maps.Values(texts)), "\n"), -1))
	for _, s := range listAllSnippets(t) {
		if s.kind == inline && subcommand.MatchString(s.text) && texts[s.text] == "" {
			t.Errorf("%v is not in any tool's help", s)
		}
		if s.kind != inline || !strings.HasPrefix(s.text, "--") {
			continue
		}
		for _, flag := range flagName.FindAllString(s.text, -1) {
			if !slices.Contains(flags, flag) && (s.page != "docs/guides/containers.md" || !isContainerOption(t, flag)) {
				t.Errorf("%v: %s is not in any tool's help", s, flag)
			}
		}
	}
}
