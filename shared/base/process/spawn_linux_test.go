package process_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/process"
)

func TestStartUnmarked_InheritsNoTag(t *testing.T) {
	expected, err := exec.Command("cat", "/proc/self/limits").Output()
	if err != nil {
		t.Fatal(err)
	}
	g := newGroup(t)
	ctx, stop := context.WithCancel(t.Context())
	var steps sync.WaitGroup
	defer steps.Wait()
	defer stop()
	for range 4 {
		steps.Go(func() {
			for ctx.Err() == nil {
				runCommand(t, g, process.Command{Args: []string{"true"}, Env: os.Environ()})
			}
		})
	}
	for range 100 {
		var actual strings.Builder
		cat := exec.Command("cat", "/proc/self/limits")
		cat.Stdout = &actual
		if err := process.StartUnmarked(cat); err != nil || cat.Wait() != nil {
			t.Fatal("cat failed:", err)
		}
		if diff := cmp.Diff(string(expected), actual.String()); diff != "" {
			t.Fatalf("the limits differ (-expected +actual):\n%s", diff)
		}
	}
}
