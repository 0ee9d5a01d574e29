package runner

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/lang/expr"
)

// newEnvObject returns an empty set of variables with case-insensitive names.
func newEnvObject() *expr.Object { return expr.NewObject() }

// getDefaultShell returns the built-in shell of a step without `shell`, and the programs to try for it.
func getDefaultShell(bool) (name string, programs []string) {
	return "pwsh", []string{"pwsh", "powershell"}
}

// getShellSearchPath returns the directories in which to look for program. GitHub's images have
// Git's bash on PATH. Most machines have WSL's instead, which cannot read Windows paths.
func getShellSearchPath(program, searchPath string, options *Options) string {
	if !strings.EqualFold(program, "bash") && !strings.EqualFold(program, "sh") {
		return searchPath
	}
	systemDir := filepath.Join(process.Getenv(options.Environ, "SystemRoot"), "System32")
	dirs := slices.DeleteFunc(filepath.SplitList(searchPath), func(dir string) bool {
		return strings.EqualFold(filepath.Clean(dir), systemDir) || strings.EqualFold(filepath.Base(dir), "WindowsApps")
	})
	if options.Tools.Git != "" {
		gitRoot := filepath.Dir(filepath.Dir(options.Tools.Git))
		if strings.HasSuffix(gitRoot, "64") { // git.exe is in mingw64\bin, not in cmd
			gitRoot = filepath.Dir(gitRoot)
		}
		dirs = append(dirs, filepath.Join(gitRoot, "bin"))
	}
	return `"` + strings.Join(dirs, `";"`) + `"`
}

// convertLineEndings converts to CRLF for every shell, as GitHub does, although only cmd needs it.
func convertLineEndings(script string) string {
	return strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(script)
}

// buildShellCommand replaces {0} with scriptPath, and does not split arguments, because each program
// parses its own command line. GitHub's paths never need quotes, but one in a user's profile may.
func buildShellCommand(program, arguments, scriptPath string) process.Command {
	segments := strings.Split(arguments, "{0}")
	commandLine := segments[0]
	for _, segment := range segments[1:] {
		if strings.ContainsAny(scriptPath, " &()^,;='") && strings.Count(commandLine, `"`)%2 == 0 {
			commandLine += `"` + scriptPath + `"` + segment
		} else {
			commandLine += scriptPath + segment
		}
	}
	return process.Command{Args: []string{program}, Verbatim: commandLine}
}
