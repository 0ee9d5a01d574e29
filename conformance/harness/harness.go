// Package harness provides what the black-box suites share: the built tools, an
// isolated [Env] to run them in, and [RunScripts] for tests written as terminal transcripts.
package harness

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// GetBinDir returns the directory of the tools under test: GHA_BIN, or else the checkout's build/.
func GetBinDir(t testing.TB) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("GHA_BIN"), "build")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(FindRepositoryRoot(t), dir)
	}
	if _, err := exec.LookPath(filepath.Join(dir, "gha")); err != nil {
		t.Fatalf("%v: run `make build`, or set GHA_BIN", err)
	}
	return dir
}

// RequireNoError fails the test immediately if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// BuildEnviron returns a complete environment that confines the tools' files to dir. It inherits
// only PATH from the test process, and replaces github.com with an empty mirror.
func BuildEnviron(t testing.TB, dir string) []string {
	t.Helper()
	createSubdirectory := func(name string) string {
		path := filepath.Join(dir, name)
		RequireNoError(t, os.MkdirAll(path, 0o777))
		return path
	}
	return append([]string{
		"PATH=" + GetBinDir(t) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + createSubdirectory(".home"), "TMPDIR=" + createSubdirectory(".tmp"), "GHA_MIRROR=" + createSubdirectory(".mirror"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir),
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z",
	}, GetInstrumentationEnv()...)
}

// GetInstrumentationEnv returns the variables that the tools need when scripts/race or scripts/coverage built them.
func GetInstrumentationEnv() (env []string) {
	if options := os.Getenv("GORACE"); options != "" {
		env = append(env, "GORACE="+options)
	}
	if dir := os.Getenv("GHA_COVERAGE_DIR"); dir != "" {
		env = append(env, "GOCOVERDIR="+dir)
	}
	return env
}

// GetGoEnviron returns the variables to add to [BuildEnviron] to build offline with the user's Go caches.
func GetGoEnviron(t testing.TB) []string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	RequireNoError(t, err)
	buildCache, moduleCache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return []string{"GOPROXY=off", "GOTOOLCHAIN=local", "GOCACHE=" + buildCache, "GOMODCACHE=" + moduleCache}
}

// CommitScript is the shell command that makes the current directory the
// repository acme/widgets, with all its files committed to main.
const CommitScript = `
[ -d .git ] || { git init -q -b main && git remote add origin https://github.com/acme/widgets.git; }
mkdir -p .git/info && printf '/.home\n/.tmp\n/.mirror\n' > .git/info/exclude
git add -A && git commit -qm test --allow-empty`

// CommitFiles writes files into dir and runs [CommitScript] there.
func CommitFiles(t testing.TB, dir string, env []string, files map[string]string) {
	t.Helper()
	RequireNoError(t, WriteFiles(dir, files))
	if out, status := RunShell(t, dir, env, CommitScript); status != 0 {
		t.Fatalf("commit the test repository: %s", out)
	}
}

// RunShell runs a bash command line, and returns its combined output and its exit status.
func RunShell(t testing.TB, dir string, env []string, line string, args ...string) (output string, status int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", append([]string{"-c", line, "bash"}, args...)...)
	command.Dir, command.Env = dir, env
	out, err := command.CombinedOutput()
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return string(out), command.ProcessState.ExitCode()
}
