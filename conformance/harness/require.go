package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// SkipOrFail skips a test whose prerequisite is missing. With GHA_REQUIRE=1, as in
// CI, it fails the test instead, so that a skipped test cannot look like a pass.
func SkipOrFail(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("GHA_REQUIRE") == "1" {
		t.Fatalf("cannot skip with GHA_REQUIRE=1: "+format, args...)
	}
	t.Skipf("skipped: "+format, args...)
}

// RequireProgram calls [SkipOrFail] unless a program is on PATH.
func RequireProgram(t testing.TB, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		SkipOrFail(t, "%s is not on PATH", program)
	}
}

// RequireCachedFile returns the path of a file that scripts/setup-node-tools makes under .cache, and calls [SkipOrFail] if it is missing.
func RequireCachedFile(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(FindRepositoryRoot(t), ".cache", name)
	if !pathExists(path) {
		SkipOrFail(t, "%s is missing: install npm, and run `make tools`", path)
	}
	return path
}

// FindRepositoryRoot returns the checkout: the nearest directory with a go.work, from the test's own upwards.
func FindRepositoryRoot(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	RequireNoError(t, err)
	for !pathExists(filepath.Join(dir, "go.work")) {
		if dir == filepath.Dir(dir) {
			t.Fatal("the test is not running inside the checkout")
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// RequireFixtureSet returns the path of one set of third-party fixtures, such as
// "github/expressions", and calls [SkipOrFail] if it is missing. GHA_FIXTURES names
// the directory of all sets; a relative one starts at the checkout.
func RequireFixtureSet(t testing.TB, set string) string {
	t.Helper()
	candidates := []string{"../shared/fixtures", ".cache/fixtures"}
	if dir := os.Getenv("GHA_FIXTURES"); dir != "" {
		candidates = []string{dir}
	}
	for _, candidate := range candidates {
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(FindRepositoryRoot(t), candidate)
		}
		if path := filepath.Join(candidate, set); pathExists(path) {
			return path
		}
	}
	SkipOrFail(t, "the fixtures %s are not in %v: run `make fixtures`, or set GHA_FIXTURES", set, candidates)
	return ""
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
