//go:build !linux

package blob

import "os"

func preallocateRange(*os.File, int64, int64) {}
