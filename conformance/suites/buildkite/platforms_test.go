package buildkite_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

// TestPlatforms has an importer on Linux amd64 send jobs to other platforms, which QEMU and Wine emulate.
// Scripts find the runtimes under $CROSS, and a certutil for Wine in $WINDOWS_TOOLS.
func TestPlatforms(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the emulators are those for Linux amd64")
	}
	harness.RequireProgram(t, "qemu-aarch64-static")
	harness.RequireProgram(t, "wine")
	buildkiteenv.RequireAgent(t, "--windows")
	harness.CrossCompile(t, "linux/arm64", "gha-exec")
	cross, tools := filepath.Dir(harness.CrossCompile(t, "windows/amd64", "gha-exec")), t.TempDir()
	if out, status := harness.RunShell(t, ".", os.Environ(), `CGO_ENABLED=0 GOOS=windows go build -trimpath -buildvcs=false -o "$1/" ./testdata/certutil`, tools); status != 0 {
		t.Fatal(out)
	}
	harness.RunScripts(t, testscript.Params{Dir: "testdata/platforms"}, buildkiteenv.NewFixture(t, "CROSS="+cross, "WINDOWS_TOOLS="+tools))
}
