//go:build !linux

package container

import "os/exec"

func startDetached(cmd *exec.Cmd) error { return cmd.Start() }
