//go:build !windows

package worktree_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/git/worktree"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestUnignored_MatchesGit(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	root, err := os.OpenRoot(t.TempDir())
	requireNoError(t, err)
	defer root.Close()
	requireNoError(t, exec.Command("git", "init", "--quiet", "--template=", root.Name()).Run())
	for _, dir := range []string{".", "a", "a/a", "a/b", "b", "b/a/b"} {
		requireNoError(t, root.MkdirAll(dir, 0o755))
		for _, name := range []string{"x", "x.log", "y.js", "{x,y}", "#x", "!x", "x "} {
			requireNoError(t, root.WriteFile(path.Join(dir, name), nil, 0o644))
		}
	}
	patterns := []string{
		"a", "a/", "/a", "a/b", "a/*", "a/**", "**/b", "**/a/b/", "a/**/x", "*", "*/", "*.log", "/*.js", "x/", "?.js", "[xy]*", "[!x]*",
		"{x,y}", `\#x`, "#x", `\!x`, `x\ `, "x  ", "x\r", "/**", "b/*/b", "x**", "/", "[[:lower:]].log", "*.[![:digit:]]s", "a/**.js", `\{x,y}`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		var files [2]strings.Builder
		for i, name := range []string{".gitignore", "a/.gitignore"} {
			for range random.IntN(4) {
				files[i].WriteString([]string{"", "", "!"}[random.IntN(3)] + patterns[random.IntN(len(patterns))] + "\n")
			}
			requireNoError(t, root.WriteFile(name, []byte(files[i].String()), 0o644))
		}
		output, err := exec.Command("git", "-C", root.Name(), "ls-files", "-z", "--others", "--exclude-standard").Output()
		expected := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
		requireNoError(t, err)
		texts := worktree.ReadGitignores(root, "", []string{".gitignore", "a/.gitignore"})
		actual, err := worktree.ListUnignoredFiles(root, "", func(dir string) string { return texts[dir] })
		requireNoError(t, err)
		if diff := cmp.Diff(strings.Join(expected, "\n"), strings.Join(actual, "\n")); diff != "" {
			t.Fatalf("with %q and %q:\n%s", &files[0], &files[1], diff)
		}
	}
}
