package bench

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
)

// newActionsCase returns a case with a job for each of count actions on the
// GitHub fake. Each action has 100 small files and a bundle of 1 MiB.
func newActionsCase(b *testing.B, count int) *benchmarkCase {
	server, random, bundle := github.Start(b), rand.NewChaCha8([32]byte{}), make([]byte, 1<<19)
	uses := generateStrings(count, func(i int) string {
		_, _ = random.Read(bundle)
		files := github.Files{"action.yml": "runs: {using: node20, main: dist/index.js}\n", "dist/index.js": "// " + hex.EncodeToString(bundle)}
		for j := range 100 {
			files[fmt.Sprintf("lib/%d/%d.js", j%7, j)] = fmt.Sprint(i, j)
		}
		repo := server.CreatePublicRepository(fmt.Sprint("acme/tool", i))
		repo.SetAnnotatedTag("v1", repo.Commit("main", files))
		return repo.Name + "@v1"
	})
	t := newBenchmarkCase(b, map[string]string{workflow: harness.FormatWorkflowUsing(uses...)})
	t.AddVars(server.Env()...)
	t.setConfig(fmt.Sprintf("sources.cache-dir = %q", t.cacheDir()))
	return t
}

func (t *benchmarkCase) cacheDir() string { return filepath.Join(t.RootDir, "cache") }

func (t *benchmarkCase) withColdCache() *benchmarkCase {
	t.beforeEachRun = func() { t.requireNoError(os.RemoveAll(t.cacheDir())) }
	return t
}

// withLockfile fills the cache and writes the lockfile.
func (t *benchmarkCase) withLockfile() *benchmarkCase {
	t.MustRunShell(t.B, "gha lock")
	return t
}

func (t *benchmarkCase) addLockCommands(flags string) *benchmarkCase {
	return t.addCommand(gha, "gha lock "+flags).addCommand(pipe, "gha-parse | gha-lock "+flags)
}
