//go:build !windows

package filetree

import (
	"io/fs"
	"os"
)

// isExecutable reads the mode from disk, so that the list in a lock cannot hide a mode change.
func isExecutable(info fs.FileInfo, _ string, _ []string) bool { return info.Mode()&0o100 != 0 }

func createLink(dir *os.Root, name, target string) error { return dir.Symlink(target, name) }

func (Scanner) readLinkPlaceholder(*os.Root, string, string) (Entry, bool) { return Entry{}, false }
