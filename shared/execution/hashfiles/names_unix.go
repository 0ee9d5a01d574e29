//go:build !windows

package hashfiles

import (
	"io/fs"
	"os"
)

// foldCase returns name unchanged: @actions/glob is case-sensitive even on macOS.
func foldCase(name string) string { return name }

func readDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

func isLink(kind fs.FileMode) bool { return kind == fs.ModeSymlink }
