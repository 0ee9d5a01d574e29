//go:build !linux

package podman

import (
	"errors"
	"net"
	"os/exec"
)

var errNotLinux = errors.New("containers run only on Linux")

func getPeerUID(*net.UnixConn) (int, error) { return 0, errNotLinux }
func startWithDeathSignal(*exec.Cmd) error  { return errNotLinux }
