package executor

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gha-project/gha/shared/base/envvar"
)

// systemInheritedPatterns extend inheritedPatterns; most Windows programs need them. PSModulePath is
// omitted because each PowerShell edition computes its own, and fails with that of the other edition.
var systemInheritedPatterns = []string{
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS",
	"PROGRAMDATA", "PROGRAMFILES*", "PROGRAMW6432", "COMMONPROGRAM*", "ALLUSERSPROFILE", "PUBLIC",
	"USERNAME", "USERDOMAIN", "COMPUTERNAME", "PROCESSOR_*", "NUMBER_OF_PROCESSORS",
}

// createProfileEnv creates the AppData directories in dirs.Home, and returns the
// variables that point programs at the job's home and temporary directories.
func createProfileEnv(dirs Dirs) ([]envvar.Var, error) {
	drive := filepath.VolumeName(dirs.Home)
	roaming := filepath.Join(dirs.Home, "AppData", "Roaming")
	local := filepath.Join(dirs.Home, "AppData", "Local")
	return []envvar.Var{
		{Name: "HOME", Value: dirs.Home}, {Name: "USERPROFILE", Value: dirs.Home},
		{Name: "HOMEDRIVE", Value: drive}, {Name: "HOMEPATH", Value: dirs.Home[len(drive):]},
		{Name: "APPDATA", Value: roaming}, {Name: "LOCALAPPDATA", Value: local},
		{Name: "TEMP", Value: dirs.Temp}, {Name: "TMP", Value: dirs.Temp}, {Name: "TMPDIR", Value: dirs.Temp},
	}, errors.Join(os.MkdirAll(roaming, 0o755), os.MkdirAll(local, 0o755))
}
