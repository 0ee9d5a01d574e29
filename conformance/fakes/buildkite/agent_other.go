//go:build !linux

package buildkite

import (
	"os"
	"syscall"
)

// newProcessAttributes does nothing: only Linux can tie a process to its parent.
func newProcessAttributes() *syscall.SysProcAttr { return nil }

// listDescendants returns nil: a killed agent's job keeps running, with an invalid token.
func listDescendants(int) []*os.Process { return nil }
