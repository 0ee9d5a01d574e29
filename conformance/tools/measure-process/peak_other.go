//go:build !linux

package main

import "os"

// getPeakKiB is measured only on Linux.
func getPeakKiB(*os.ProcessState) int64 { return 0 }
