//go:build !linux

package envfile

import (
	"io/fs"
	"os"
)

// Only Linux can report whether a background process has a file open; elsewhere each step gets new files.
const reuseFiles = false

func isOpenExclusively(*os.File) bool { return false }

func getLinkCount(fs.FileInfo) int { return 0 }
