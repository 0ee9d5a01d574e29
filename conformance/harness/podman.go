package harness

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// RunAsPodmanUser runs the body of a top-level test as the unprivileged user of
// scripts/test-images, in its network namespace, which has no external route.
// It calls [SkipOrFail] unless that script's exports are in the environment.
// Under root, it re-executes the test as that user, in a directory with copies of testdata and of files.
func RunAsPodmanUser(t *testing.T, body func(*testing.T), files ...string) {
	t.Helper()
	podmanScript, ok := strings.CutSuffix(os.Getenv("PODMAN_TEST_EXEC"), " exec")
	if !ok {
		SkipOrFail(t, `containers need rootless Podman: as root, eval "$(scripts/test-images)"`)
	}
	if os.Getuid() != 0 {
		body(t)
		return
	}
	t.Parallel()
	self, err := os.Executable()
	RequireNoError(t, err)
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	command := exec.CommandContext(t.Context(), podmanScript, "exec", self,
		"-test.run", "^"+t.Name()+"$/"+subtests, "-test.parallel", "3", "-test.v="+flag.Lookup("test.v").Value.String())
	command.Dir = createReadableCopy(t, files)
	command.Env = append(os.Environ(), "TMPDIR=/tmp", "GOTMPDIR=", "GHA_BIN="+filepath.Join(command.Dir, "bin"))
	out, err := command.CombinedOutput()
	if t.Logf("%s", out); err != nil || strings.Contains(string(out), "no tests to run") && subtests == "" {
		t.Fatalf("as %s: %v", os.Getenv("PODMAN_TEST_USER"), err)
	}
}

// createReadableCopy returns a directory with the tools and the test's data, since the checkout may be readable only by root.
func createReadableCopy(t *testing.T, files []string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "podman-suite-")
	RequireNoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	const script = `cp -RL "$1" "$2/bin" && cp -R testdata "${@:3}" "$2" && chmod -R a+rX "$2"`
	if out, status := RunShell(t, ".", nil, script, append([]string{GetBinDir(t), dir}, files...)...); status != 0 {
		t.Fatal(out)
	}
	return dir
}

// GetPodmanEnviron returns the variables to add to [BuildEnviron] to connect to Podman.
func GetPodmanEnviron() []string {
	return []string{"CONTAINER_HOST=" + os.Getenv("CONTAINER_HOST")}
}

// NewPodmanFixture lets scripts within [RunAsPodmanUser] connect to Podman. $PODMAN_HOME and $PODMAN_RUNTIME_DIR are those of the service's user.
func NewPodmanFixture() Fixture {
	return Fixture{Setup: func(env *testscript.Env) error {
		env.Vars = append(env.Vars, GetPodmanEnviron()...)
		env.Setenv("PODMAN_HOME", os.Getenv("HOME"))
		env.Setenv("PODMAN_RUNTIME_DIR", os.Getenv("XDG_RUNTIME_DIR"))
		return nil
	}}
}

// RunPodmanScripts is [RunScripts] for the files of a directory, in the fixture of [NewPodmanFixture].
func RunPodmanScripts(t *testing.T, dir string) {
	t.Helper()
	RunAsPodmanUser(t, func(t *testing.T) { RunScripts(t, testscript.Params{Dir: dir}, NewPodmanFixture()) })
}
