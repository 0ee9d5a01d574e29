package harness

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

var (
	conditionPrefix = regexp.MustCompile(`^(\[[^\]]*\] +)*`)
	failingCommand  = regexp.MustCompile(`^(status [1-9]|! (exec|sh|retry|unblock) )`)
	// A background command is exempt, because it has no output until `wait`.
	backgroundCommand = regexp.MustCompile(` &(\w+&)?$`)
	// `! stderr .` is the assertion for a command that fails silently, such as a grep without a match.
	outputAssertion = regexp.MustCompile(`^((stdout|stderr|grep|cmp|cmpenv) |! stderr \.$)`)
	nextCommand     = regexp.MustCompile(`^(! )?(status|exec|sh|commit|retry|unblock|show|requests)\b`)
)

// findUnassertedFailures returns the line numbers of the commands in script that
// are expected to fail, but have no assertion on their output before the next command.
func findUnassertedFailures(script string) (lineNumbers []int) {
	pendingLine := 0
	for index, line := range strings.Split(script, "\n") {
		line = conditionPrefix.ReplaceAllString(strings.TrimSpace(line), "")
		if outputAssertion.MatchString(line) {
			pendingLine = 0
		}
		if pendingLine != 0 && nextCommand.MatchString(line) {
			lineNumbers = append(lineNumbers, pendingLine)
			pendingLine = 0
		}
		if failingCommand.MatchString(line) && !backgroundCommand.MatchString(line) {
			pendingLine = index + 1
		}
	}
	if pendingLine != 0 {
		lineNumbers = append(lineNumbers, pendingLine)
	}
	return lineNumbers
}

// requireFailureAssertions fails the test for each command of the scripts in dir that would accept any cause of failure.
func requireFailureAssertions(t *testing.T, dir string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	RequireNoError(t, err)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		RequireNoError(t, err)
		for _, lineNumber := range findUnassertedFailures(string(archive.Comment)) {
			t.Errorf("%s:%d: expected a stdout, stderr, grep or cmp assertion on the cause of this failure", path, lineNumber)
		}
	}
}
