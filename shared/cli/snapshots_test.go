//go:build unix

package cli

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// The child process signals itself twice. NotifyInterrupts handles the first signal, and the second terminates it.
func TestCleanUpOnSignal_RunsBeforeTermination(t *testing.T) {
	if os.Getenv("GHA_TEST_SIGNAL_CHILD") != "" {
		ctx, _, stop := NotifyInterrupts(t.Context())
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		<-ctx.Done()
		cleanUpOnSignal(func() { fmt.Println("cleaned up") })
		stop()
		fmt.Println("cancelled")
		_ = syscall.Kill(os.Getpid(), syscall.SIGTERM)
		select {}
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	child.Env = append(os.Environ(), "GHA_TEST_SIGNAL_CHILD=1")
	output, err := child.Output()
	if string(output) != "cancelled\ncleaned up\n" || fmt.Sprint(err) != "signal: terminated" {
		t.Errorf("expected the cleanup and then termination by SIGTERM, got %q and %v", output, err)
	}
}
