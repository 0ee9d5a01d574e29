package podman

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/client/container/server/backendtest"
)

func TestBackend_Contract(t *testing.T) {
	launcher, ok := strings.CutSuffix(os.Getenv("PODMAN_TEST_EXEC"), " exec")
	if !ok {
		t.Skip(`needs rootless Podman: as root, eval "$(scripts/test-images)"`)
	}
	if os.Getuid() != 0 {
		backendtest.RunContract(t, Connect, "127.0.0.1:5000/library/test")
		return
	}
	// The backend must run as the user of the Podman service.
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), launcher, "exec", self, "-test.run", "^"+t.Name()+"$", "-test.v")
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "TMPDIR=/tmp", "GOTMPDIR=")
	output, err := cmd.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
