package podman

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// buildCancelTimeout is how long a cancelled build may take to fail before the connection is closed.
const buildCancelTimeout = 10 * time.Second

// runCancellableBuild calls build with a ulimit, unenforced by Linux, that marks the processes of its RUN
// instructions. When ctx is done they are killed, so the build fails and Podman cleans up as usual. Disconnecting
// is the last resort: the service then lets a RUN continue, and can leak its containers.
func runCancellableBuild(ctx context.Context, build func(ctx context.Context, ulimit string) error) error {
	mark := 1<<61 | rand.Uint64N(1<<60)
	buildCtx, disconnect := context.WithCancel(context.WithoutCancel(ctx))
	defer disconnect()
	defer context.AfterFunc(ctx, func() {
		defer disconnect()
		for deadline := time.Now().Add(buildCancelTimeout); buildCtx.Err() == nil && time.Now().Before(deadline); {
			killMarkedProcesses(mark)
			time.Sleep(50 * time.Millisecond)
		}
	})()
	return build(buildCtx, fmt.Sprintf("rss=%d", mark))
}

func killMarkedProcesses(mark uint64) {
	files, _ := filepath.Glob("/proc/[0-9]*/limits")
	for _, file := range files {
		if limits, _ := os.ReadFile(file); strings.Contains(string(limits), fmt.Sprintf(" %d ", mark)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			if process, err := os.FindProcess(pid); err == nil {
				_, _ = process.Kill(), process.Release() // it may have exited
			}
		}
	}
}
