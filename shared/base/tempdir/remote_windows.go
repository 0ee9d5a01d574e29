package tempdir

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// isRemote reports whether other machines may have dir mounted too.
func isRemote(dir string) bool {
	root, err := windows.UTF16PtrFromString(filepath.VolumeName(dir) + `\`)
	return err != nil || windows.GetDriveType(root) == windows.DRIVE_REMOTE
}
