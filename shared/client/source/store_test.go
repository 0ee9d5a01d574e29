package source

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// A testMirror is a mirror with the one repository acme/tool.
type testMirror struct {
	dir string
	git gitcmd.Runner
}

func newTestMirror(t *testing.T) testMirror {
	dir := t.TempDir()
	git := gitcmd.New(gitcmd.Isolated, os.Environ()).WithDir(t.TempDir()).WithEnv("GIT_DIR="+filepath.Join(dir, "acme", "tool.git")).
		WithConfig(gitcmd.NewSetting("user.name", "Test"), gitcmd.NewSetting("user.email", "test@example.invalid"))
	requireNoError(t, os.Mkdir(filepath.Join(dir, "acme"), 0o700))
	requireNoError(t, git.Run(t.Context(), "init", "--bare", "--initial-branch=main"))
	return testMirror{dir, git.WithEnv("GIT_WORK_TREE=.")}
}

// commitFile commits "file" with content to main, and returns the commit.
func (m testMirror) commitFile(t *testing.T, content string) string {
	t.Helper()
	requireNoError(t, os.WriteFile(filepath.Join(m.git.Dir(), "file"), []byte(content), 0o600))
	requireNoError(t, errors.Join(m.git.Run(t.Context(), "add", "file"), m.git.Run(t.Context(), "commit", "--message=change")))
	commit, err := m.git.Output(t.Context(), "rev-parse", "HEAD")
	requireNoError(t, err)
	return commit
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestStore(t *testing.T, options Options) *Store {
	options.Environ = os.Environ()
	options.Offline = true // a mirror still works, and no test can reach the network
	store := NewStore(options)
	t.Cleanup(func() { requireNoError(t, store.Close()) })
	return store
}

// readOutcome returns the content of "file" in the requested source, or the kind of the error.
func readOutcome(t *testing.T, store *Store, request Request) string {
	t.Helper()
	request.Repository = "acme/tool"
	snapshot, err := store.Open(t.Context(), request)
	if err != nil {
		return string(getErrorKind(err))
	}
	content, err := snapshot.ReadFile("file", 100)
	requireNoError(t, err)
	return string(content)
}

func TestStore_ResolvesEachRefOnce(t *testing.T) {
	mirror := newTestMirror(t)
	options := Options{CacheDir: t.TempDir(), Mirror: mirror.dir}
	firstStore := newTestStore(t, options)
	for _, content := range []string{"first", "second"} {
		mirror.commitFile(t, content)
		if actual := readOutcome(t, firstStore, Request{Ref: "main"}); actual != "first" {
			t.Errorf("existing store: expected %q, got %q", "first", actual)
		}
		if actual := readOutcome(t, newTestStore(t, options), Request{Ref: "main"}); actual != content {
			t.Errorf("new store: expected %q, got %q", content, actual)
		}
	}
}

func TestStore_RejectsInvalidRequestBeforeIO(t *testing.T) {
	cacheDir := filepath.Join(t.TempDir(), "cache")
	store := newTestStore(t, Options{CacheDir: cacheDir})
	for _, request := range []Request{{Ref: "+main"}, {Ref: "main", Commit: "main\nwant other"}} {
		if actual := readOutcome(t, store, request); actual != string(Unsafe) {
			t.Errorf("%+v: expected %s, got %s", request, Unsafe, actual)
		}
	}
	if _, err := os.Stat(cacheDir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("expected no cache directory, got error %v", err)
	}
}

func TestStore_VerifiesIndex(t *testing.T) {
	mirror := newTestMirror(t)
	forgedCommit, genuineCommit := mirror.commitFile(t, "forged"), mirror.commitFile(t, "genuine")
	for name, test := range map[string]struct {
		// flags: the index has a "forged" tree, has "no-proof" or has a "forged-ref"; the
		// store has a "mirror" or is "shared"; the request is "pinned" or is "by-ref".
		flags, expected string
	}{
		"intact":                           {"shared", "genuine"},
		"forged":                           {"forged", "differs"},
		"forged, repaired":                 {"forged mirror", "genuine"},
		"forged, pinned":                   {"forged pinned shared", "differs"},
		"forged without proof, repaired":   {"forged no-proof mirror", "genuine"},
		"forged without proof, shared":     {"forged no-proof shared", "unavailable"},
		"first release's entry":            {"no-proof by-ref", "genuine"},
		"first release's entry with a pin": {"no-proof pinned shared", "genuine"},
		"forged ref, shared":               {"forged-ref by-ref shared", "unavailable"},
		"forged ref, resolved by a mirror": {"forged-ref by-ref mirror", "genuine"},
	} {
		t.Run(name, func(t *testing.T) {
			hasFlag := func(flag string) bool { return strings.Contains(" "+test.flags+" ", " "+flag+" ") }
			options := Options{CacheDir: t.TempDir(), Mirror: mirror.dir}
			writerStore := newTestStore(t, options)
			forged, forgedErr := writerStore.Open(t.Context(), Request{Repository: "acme/tool", Ref: forgedCommit})
			genuine, genuineErr := writerStore.Open(t.Context(), Request{Repository: "acme/tool", Ref: "main"})
			cache, cacheErr := writerStore.openCache()
			requireNoError(t, errors.Join(forgedErr, genuineErr, cacheErr))
			for flag, indexEntry := range map[string][2]string{
				"forged":     {commitPrefix + "acme/tool@" + genuineCommit, genuineCommit + " " + forged.Digest()},
				"no-proof":   {proofPrefix + "acme/tool@" + genuineCommit, ""},
				"forged-ref": {refPrefix + "acme/tool@main", forgedCommit},
			} {
				if hasFlag(flag) {
					requireNoError(t, cache.SetIndexValue(indexEntry[0], indexEntry[1]))
				}
			}

			options.IsCacheShared = hasFlag("shared")
			if !hasFlag("mirror") {
				options.Mirror = ""
			}
			request := Request{Ref: "main", Commit: genuineCommit}
			if hasFlag("pinned") {
				request.PinnedTree = genuine.Digest()
			} else if hasFlag("by-ref") {
				request.Commit = ""
			}
			if actual := readOutcome(t, newTestStore(t, options), request); actual != test.expected {
				t.Errorf("expected %q, got %q", test.expected, actual)
			}
		})
	}
}
