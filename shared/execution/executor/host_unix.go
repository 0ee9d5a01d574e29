//go:build !windows

package executor

import "github.com/gha-project/gha/shared/base/envvar"

// systemInheritedPatterns extend inheritedPatterns. DEVELOPER_DIR selects Xcode on macOS.
var systemInheritedPatterns = []string{"DEVELOPER_DIR"}

// createProfileEnv returns the variables that point programs at the job's home and temporary directories.
func createProfileEnv(dirs Dirs) ([]envvar.Var, error) {
	return []envvar.Var{{Name: "HOME", Value: dirs.Home}, {Name: "TMPDIR", Value: dirs.Temp}}, nil
}
