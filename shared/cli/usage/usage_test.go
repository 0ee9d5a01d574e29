package usage_test

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/gha-project/gha/shared/cli/usage"
)

// parseArgs returns what Kong prints for args, and the exit status that it requests.
func parseArgs(t *testing.T, args ...string) (output string, status int) {
	t.Helper()
	var stdout strings.Builder
	status = -1
	options := usage.BuildKongOptions("gha run", "v1.2.3", "Run workflows.", "\ngha run\ngha run --job build\n")
	parser := kong.Must(&struct{}{}, append(options, kong.Writers(&stdout, &stdout), kong.Exit(func(code int) { status = code }))...)
	if _, err := parser.Parse(args); err != nil {
		t.Fatal(err)
	}
	return stdout.String(), status
}

func TestBuildKongOptions_VersionNamesToolWithoutSubcommand(t *testing.T) {
	if output, status := parseArgs(t, "--version"); output != "gha v1.2.3\n" || status != 0 {
		t.Errorf("expected the tool's name and version with status 0, got %q with status %d", output, status)
	}
}

func TestBuildKongOptions_HelpEndsWithIndentedExamples(t *testing.T) {
	output, status := parseArgs(t, "--help")
	const examples = "\nExamples:\n  gha run\n  gha run --job build\n"
	if !strings.HasPrefix(output, "Usage: gha run") || !strings.Contains(output, "Run workflows.") || !strings.HasSuffix(output, examples) || status != 0 {
		t.Errorf("expected the usage, the description and the examples with status 0, got status %d:\n%s", status, output)
	}
}
