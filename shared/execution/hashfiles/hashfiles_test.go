//go:build unix

package hashfiles_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gha-project/gha/shared/execution/hashfiles"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFile(t testing.TB, path, text string) {
	requireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	requireNoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func computeExpectedSum(t *testing.T, dir string, files []string) string {
	if len(files) == 0 {
		return ""
	}
	total := sha256.New()
	for _, name := range files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		requireNoError(t, err)
		digest := sha256.Sum256(data)
		total.Write(digest[:])
	}
	return hex.EncodeToString(total.Sum(nil))
}

func TestSum_MatchesActionsGlob(t *testing.T) {
	var suite struct {
		Files []string
		Links map[string]string
		Cases []struct {
			Patterns, Files []string
			Fails           bool
		}
	}
	data, err := os.ReadFile("testdata/glob.json")
	requireNoError(t, err)
	requireNoError(t, json.Unmarshal(data, &suite))
	dir := t.TempDir()
	for _, name := range suite.Files {
		writeFile(t, filepath.Join(dir, name), name)
	}
	for name, target := range suite.Links {
		requireNoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	for _, tc := range suite.Cases {
		for i, p := range tc.Patterns {
			tc.Patterns[i] = strings.ReplaceAll(p, "$WORKSPACE", dir)
		}
		actual, err := hashfiles.ComputeHash(t.Context(), dir, tc.Patterns)
		if (err != nil) != tc.Fails || actual != computeExpectedSum(t, dir, tc.Files) {
			t.Errorf("%q: got %q, %v; expected the sum of %q, failure %v", tc.Patterns, actual, err, tc.Files, tc.Fails)
		}
	}
}

func TestSum_Errors(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [name]*")
	writeFile(t, filepath.Join(dir, "a"), "a")
	requireNoError(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o644))
	for pattern, expected := range map[string]string{"*": "fifo is not a regular file", "--x": "invalid option", "../a": `".."`} {
		if _, err := hashfiles.ComputeHash(t.Context(), dir, []string{pattern}); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: got %v, expected %s", pattern, err, expected)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := hashfiles.ComputeHash(ctx, dir, []string{"a"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after cancellation", err)
	}
}

// FuzzSum checks that no pattern matches a file outside the workspace.
func FuzzSum(f *testing.F) {
	dir := f.TempDir()
	writeFile(f, filepath.Join(dir, "outside"), "x")
	requireNoError(f, os.MkdirAll(filepath.Join(dir, "workspace", "a"), 0o755))
	for _, seed := range []string{"**", dir + "/*", `[.][.]/outside`, `a/\.\./[]x]/{`, "![a-"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if sum, _ := hashfiles.ComputeHash(t.Context(), filepath.Join(dir, "workspace"), []string{pattern}); sum != "" {
			t.Errorf("%q found a file", pattern)
		}
	})
}

func BenchmarkSum10000Files(b *testing.B) {
	dir := b.TempDir()
	for i := range 10000 {
		writeFile(b, filepath.Join(dir, fmt.Sprintf("d%d/f%d.txt", i/100, i)), strings.Repeat("x", 1024))
	}
	for b.Loop() {
		_, err := hashfiles.ComputeHash(b.Context(), dir, []string{"**/*.txt"})
		requireNoError(b, err)
	}
}
