package harness

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// CrossCompile builds tools for a platform such as "windows/amd64", at the version of
// those in [GetBinDir], and returns their directory. It may contain other tools too.
// Windows builds include testdata/wine.go, without which they cannot delete directories under Wine.
func CrossCompile(t testing.TB, platform string, tools ...string) string {
	t.Helper()
	RequireProgram(t, "flock")
	root := FindRepositoryRoot(t)
	system, arch, _ := strings.Cut(platform, "/")
	dir := filepath.Join(root, ".cache", "cross", system+"-"+arch)
	args, overlayFiles := []string{dir}, map[string]string{}
	for _, tool := range tools {
		args = append(args, "./bins/"+tool)
		overlayFiles[filepath.Join(root, "bins", tool, "wine_windows.go")] = filepath.Join(root, "conformance/harness/testdata/wine.go")
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": overlayFiles})
	const build = `set -e; out=$1; shift; mkdir -p "$out"; read -r _ version < <("$BIN/gha" --version)
flock "$out" go build -trimpath -buildvcs=false -overlay <(echo "$OVERLAY") \
	-ldflags "-s -w -checklinkname=0 -X github.com/gha-project/gha/shared/base/version.linked=$version" -o "$out/" "$@"`
	env := append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch, "BIN="+GetBinDir(t), "OVERLAY="+string(overlay))
	if out, status := RunShell(t, root, env, build, args...); status != 0 {
		t.Fatalf("building for %s: %s", platform, out)
	}
	return dir
}

// StartWine starts a Wine server that runs until the test ends, and returns the
// variables with which `wine PROGRAM.exe` runs there: put them after any others.
// It takes a second, so subtests should share one. It calls [SkipOrFail] if Wine is missing.
//
// Windows programs see the caller's variables, except that Wine sets PATH, TEMP
// and TMP itself; WINEPATH goes in front of PATH. Drive C: is shared between
// tests, so keep files in [testing.T.TempDir], and name them with [ToWinePath].
func StartWine(t testing.TB) []string {
	t.Helper()
	RequireProgram(t, "wine")
	RequireProgram(t, "x86_64-w64-mingw32-ld")
	dir := t.TempDir()
	env := []string{
		"WINEPREFIX=" + dir, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree=;mshtml=;winemenubuilder.exe=",
		"LC_ALL=C.UTF-8", // for non-ASCII file names
		"TMPDIR=" + dir,  // Debian's Wine keeps its socket there
	}
	wineEnv := append(os.Environ(), env...)
	t.Cleanup(func() {
		stop := exec.Command("sh", "-c", "wineserver -k; wineserver -w")
		stop.Env = wineEnv
		if out, err := stop.CombinedOutput(); err != nil {
			t.Errorf("stopping Wine: %v: %s", err, out)
		}
	})
	// Wine's services inherit stdout and stderr and never close them, so those are redirected.
	const startScript = `set -e; from=$(scripts/setup-wine)
cp -a "$from"/*.reg "$from/.update-timestamp" "$from/dosdevices" "$WINEPREFIX" && ln -s "$from/drive_c" "$WINEPREFIX"
{ wineserver -p600; wine cmd /c exit; } </dev/null >/dev/null 2>&1`
	if out, status := RunShell(t, FindRepositoryRoot(t), wineEnv, startScript); status != 0 {
		t.Fatalf("starting Wine: exit status %d: %s", status, out)
	}
	return env
}

// ToWinePath returns the name that Windows programs under [StartWine] have for an absolute path.
func ToWinePath(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }
