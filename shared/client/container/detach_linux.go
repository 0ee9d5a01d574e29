package container

import (
	"os/exec"
	"syscall"

	"github.com/gha-project/gha/shared/base/process"
)

// startDetached starts cmd out of reach of Ctrl-C and the watchdog, because the job needs gha-container for its
// cleanup.
func startDetached(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return process.StartUnmarked(cmd)
}
