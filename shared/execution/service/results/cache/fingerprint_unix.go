//go:build unix

package cache

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// readFingerprint returns metadata that changes whenever the file at path is written or replaced, or "" after an error.
// It includes the ctime because a program can restore the mtime.
func readFingerprint(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	return fmt.Sprintf("%d %d %d %d", stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
}
