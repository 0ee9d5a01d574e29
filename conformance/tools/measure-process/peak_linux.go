package main

import (
	"os"
	"syscall"
)

func getPeakKiB(state *os.ProcessState) int64 { return state.SysUsage().(*syscall.Rusage).Maxrss }
