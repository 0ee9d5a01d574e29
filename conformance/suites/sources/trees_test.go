package sources_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/client/source"
)

// generateNoise returns incompressible text.
func generateNoise(seed byte, size int) string {
	data := make([]byte, size/2)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return hex.EncodeToString(data)
}

// The files are those of `git archive`, which GitHub serves, and the workflows.
func TestStore_ExportsFilesOfArchive(t *testing.T) {
	server := github.Start(t)
	similar := generateNoise(1, 20<<10) // so that the pack has deltas
	server.CreatePublicRepository("acme/tool").Commit("main", github.Files{
		".gitattributes":          "/.github export-ignore\ntests/ export-ignore\n*.md export-ignore\nREADME.md -export-ignore\n",
		".github/workflows/x.yml": "", ".github/other.yml": "", "tests/out@": "/etc", "NOTES.md": "", "README.md": "",
		"lib/.gitattributes": "/a export-ignore\n", "lib/a": "", "lib/b/a": similar, "lib/c": similar + "!", "lib/d.md": "",
		"run*": "", "link@": "lib/../run", "dangling@": "nothing", "sub/": strings.Repeat("1", 40),
	})
	snapshot, err := newStore(t, server, source.Options{}).Open(t.Context(), source.Request{Repository: "acme/tool", Ref: "main"})
	harness.RequireNoError(t, err)
	var actual []string
	for _, e := range snapshot.Tree() {
		actual = append(actual, string(e.Kind)+" "+e.Path)
	}
	expected := []string{
		"f .gitattributes", "f .github/workflows/x.yml", "f README.md", "l dangling",
		"f lib/.gitattributes", "f lib/b/a", "f lib/c", "l link", "x run",
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
	for name, expected := range map[string]string{"lib/b/a": similar, "lib/c": similar + "!", "link": ""} {
		if actual, err := snapshot.ReadFile(name, 1<<20); err != nil || string(actual) != expected {
			t.Errorf("%s: expected %d bytes, got %d (error %v)", name, len(expected), len(actual), err)
		}
	}
}

// An objectWriter writes objects that Git's porcelain commands would reject.
type objectWriter struct{ *github.Repository }

func (b objectWriter) writeBlob(content string) string {
	return b.RunGit(content, "hash-object", "-w", "--stdin")
}

// writeTree takes pairs of "MODE NAME" and a hash.
func (b objectWriter) writeTree(pairs ...string) string {
	var content strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		hash, _ := hex.DecodeString(pairs[i+1])
		fmt.Fprintf(&content, "%s\x00%s", pairs[i], hash)
	}
	return b.RunGit(content.String(), "hash-object", "-w", "--literally", "-t", "tree", "--stdin")
}

// writeNestedTree returns a tree in which hash appears 10^levels times.
func (b objectWriter) writeNestedTree(mode, hash string, levels int) string {
	for range levels {
		var pairs []string
		for i := range 10 {
			pairs = append(pairs, fmt.Sprint(mode, " ", i), hash)
		}
		mode, hash = "40000", b.writeTree(pairs...)
	}
	return hash
}

func TestStore_RejectsUnsafeTrees(t *testing.T) {
	server := github.Start(t)
	b := objectWriter{server.CreatePublicRepository("acme/evil")}
	file := b.writeBlob("x")
	dir := b.writeTree("100644 x", file)
	for name, test := range map[string]struct{ tree, expected string }{
		"parent":             {b.writeTree("40000 ..", dir), "not a plain file name"},
		"slash":              {b.writeTree("100644 ../x", file), "not a plain file name"},
		"backslash":          {b.writeTree(`100644 ..\x`, file), "not a plain file name"},
		"git directory":      {b.writeTree("40000 .GiT", dir), "Git directory"},
		"hidden .git":        {b.writeTree("40000 .g\u200cit", dir), "Git directory"},
		"invalid UTF-8":      {b.writeTree("100644 \xff", file), "not UTF-8"},
		"case":               {b.writeTree("100644 A", file, "100644 a", file), "collides with A"},
		"accents":            {b.writeTree("100644 e\u0301", file, "100644 \u00e9", file), "collides"},
		"link and directory": {b.writeTree("120000 a", b.writeBlob("."), "40000 a", dir), "collides"},
		"absolute link":      {b.writeTree("120000 a", b.writeBlob("/x")), "link that does not resolve inside"},
		"escaping link":      {b.writeTree("120000 a", b.writeBlob("b/../../x")), "link that does not resolve inside"},
		"chained link":       {b.writeTree("120000 a", b.writeBlob("."), "120000 b", b.writeBlob("A/..")), "link that does not resolve inside"},
		"looping link":       {b.writeTree("120000 a", b.writeBlob("a")), "link that does not resolve inside"},
		"a billion files":    {b.writeNestedTree("100644", file, 9), "limit of 200000 files"},
		"ten gigabytes":      {b.writeNestedTree("100644", b.writeBlob(strings.Repeat("0", 1<<20)), 4), "limit of 1024 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			commit := b.RunGit("", "commit-tree", "-m", name, test.tree)
			_, err := newStore(t, server, source.Options{CacheDir: cache}).Open(t.Context(), source.Request{Repository: b.Name, Ref: commit})
			assertErrorKind(t, err, source.Unsafe, test.expected)
			if leftovers, _ := filepath.Glob(filepath.Join(cache, "*", "*", "*")); len(leftovers) > 0 {
				t.Errorf("expected an empty cache, got %v", leftovers)
			}
		})
	}
}

func TestStore_PrunesCacheOnClose(t *testing.T) {
	server := github.Start(t)
	repo := server.CreatePublicRepository("acme/tool")
	cache := t.TempDir()
	openRef := func(store *source.Store, ref string) error {
		_, err := store.Open(t.Context(), source.Request{Repository: repo.Name, Ref: ref})
		return err
	}
	openAndClose := func(ref string, offline bool) error {
		store := newStore(t, server, source.Options{CacheDir: cache, CacheSize: 250 << 10, Offline: offline})
		defer func() { harness.RequireNoError(t, store.Close()) }()
		return openRef(store, ref)
	}
	refs := []string{"in-use", "reused", "evicted", "new"}
	for i, ref := range refs {
		repo.Commit(ref, github.Files{"data": generateNoise(byte(i), 100<<10)})
	}
	harness.RequireNoError(t, openRef(newStore(t, server, source.Options{CacheDir: cache}), "in-use"))
	for _, ref := range []string{"reused", "evicted", "reused", "new"} {
		harness.RequireNoError(t, openAndClose(ref, false))
	}
	kept := slices.DeleteFunc(refs, func(ref string) bool { return openAndClose(ref, true) != nil })
	if diff := cmp.Diff([]string{"in-use", "reused", "new"}, kept); diff != "" {
		t.Error(diff)
	}
}
