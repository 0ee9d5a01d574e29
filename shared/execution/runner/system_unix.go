//go:build !windows

package runner

import (
	"strings"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/lang/expr"
)

// newEnvObject returns an empty set of variables with case-sensitive names.
func newEnvObject() *expr.Object { return expr.NewExactObject() }

// getDefaultShell returns the built-in shell of a step without `shell`, and the programs to try for it.
func getDefaultShell(hasContainer bool) (name string, programs []string) {
	if hasContainer {
		return "sh", []string{"sh"} // GitHub looks for bash only on the host
	}
	return "sh", []string{"bash", "sh"} // bash gets the arguments of sh, so no pipefail
}

// getShellSearchPath returns the directories in which to look for a shell.
func getShellSearchPath(_, searchPath string, _ *Options) string { return searchPath }

func convertLineEndings(script string) string { return script }

// buildShellCommand splits arguments, and replaces {0} with scriptPath.
func buildShellCommand(program, arguments, scriptPath string) process.Command {
	args := []string{program}
	for _, arg := range containerspec.SplitArgs(arguments) {
		args = append(args, strings.ReplaceAll(arg, "{0}", scriptPath))
	}
	return process.Command{Args: args}
}
