package artifact_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/model/stream"
)

func newSet(t *testing.T, store artifact.Store, inherited ...stream.Artifact) *artifact.Set {
	t.Helper()
	set, err := artifact.NewSet(store, inherited)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func tryAdd(t *testing.T, set *artifact.Set, name, content string) (stream.Artifact, error) {
	upload, err := set.StartUpload(name)
	if err != nil {
		return stream.Artifact{}, err
	}
	defer upload.Discard()
	upload.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPut, "/", strings.NewReader(content)))
	a := stream.Artifact{Name: name, Size: int64(len(content)), MediaType: artifact.Zip}
	if err := upload.Finish(a.Size, false); err != nil {
		return a, err
	}
	return set.Add(t.Context(), a, upload.Path())
}

func addArtifact(t *testing.T, set *artifact.Set, name, content string) stream.Artifact {
	t.Helper()
	a, err := tryAdd(t, set, name, content)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// readArtifact returns the content, or the error.
func readArtifact(t *testing.T, set *artifact.Set, name string) string {
	a, err := set.Find(name)
	if err != nil {
		return err.Error()
	}
	path, err := set.Open(t.Context(), a)
	if err != nil {
		return err.Error()
	}
	content, _ := os.ReadFile(path)
	return string(content)
}

// A fakeTransfer holds each job's artifacts in a directory.
type fakeTransfer struct{ root, job string }

func (b fakeTransfer) Upload(_ context.Context, dir, path string) error {
	return os.CopyFS(filepath.Join(b.root, b.job, filepath.Dir(path)), os.DirFS(filepath.Join(dir, filepath.Dir(path))))
}

func (b fakeTransfer) Download(_ context.Context, job, dir, path string) error {
	return os.CopyFS(filepath.Join(dir, filepath.Dir(path)), os.DirFS(filepath.Join(b.root, job, filepath.Dir(path))))
}

func newRemote(t *testing.T, root, job string) *artifact.Remote {
	return &artifact.Remote{Transfer: fakeTransfer{root, job}, Job: job, Dir: t.TempDir()}
}

func TestStore_KeepsSimilarNamesDistinct(t *testing.T) {
	names := []string{"a", "a.zip", "A", "a b;c[d]", "a_b_c_d_", "-rf", "..a", "NUL", "日本語", strings.Repeat("é", 127)}
	for _, store := range []artifact.Store{artifact.NewDir(t.TempDir(), "ci.yml", time.Hour), newRemote(t, t.TempDir(), "job")} {
		set := newSet(t, store)
		for _, name := range names {
			addArtifact(t, set, name, name)
		}
		for _, name := range names {
			if actual := readArtifact(t, set, name); actual != name {
				t.Errorf("%T: %q holds %q", store, name, actual)
			}
		}
	}
}

func TestNewSet_RejectsUnsafeNames(t *testing.T) {
	for _, name := range []string{"", ".", "..", ".. ", "../x", `a\b`, "C:x", "a\x00", "a\nb", "\x1b[2J", strings.Repeat("a", 256)} {
		if _, err := artifact.NewSet(nil, []stream.Artifact{{Name: name}}); err == nil || !strings.Contains(err.Error(), "artifact name") {
			t.Errorf("%q: expected an invalid name, got %v", name, err)
		}
	}
}

func TestNewSet_MergesUpstreamRecords(t *testing.T) {
	root := t.TempDir()
	kept, dropped := addArtifact(t, newSet(t, newRemote(t, root, "a")), "kept", "a"), addArtifact(t, newSet(t, newRemote(t, root, "a")), "dropped", "a")
	older, newer := addArtifact(t, newSet(t, newRemote(t, root, "a")), "both", "a"), addArtifact(t, newSet(t, newRemote(t, root, "b")), "both", "b")
	newer.Created = older.Created.Add(time.Second)
	deletion, err := newSet(t, newRemote(t, root, "c"), dropped).Delete("dropped")
	if err != nil {
		t.Fatal(err)
	}
	records := []stream.Artifact{kept, dropped, older, newer, deletion, kept}
	for range 2 {
		set := newSet(t, newRemote(t, root, "d"), records...)
		actual := []string{readArtifact(t, set, "kept"), readArtifact(t, set, "dropped"), readArtifact(t, set, "both")}
		if diff := cmp.Diff([]string{"a", artifact.ErrNotFound.Error(), "b"}, actual); diff != "" {
			t.Error(diff)
		}
		if _, err := tryAdd(t, set, "kept", "d"); !errors.Is(err, artifact.ErrExists) {
			t.Errorf("got %v, expected %v", err, artifact.ErrExists)
		}
		slices.Reverse(records)
	}
}

func TestSet_DeleteAndOverwriteDespiteClockSkew(t *testing.T) {
	root := t.TempDir()
	older, newer := addArtifact(t, newSet(t, newRemote(t, root, "a")), "dist", "a"), addArtifact(t, newSet(t, newRemote(t, root, "b")), "dist", "b")
	newer.Created = time.Now().Add(time.Hour)
	set := newSet(t, newRemote(t, root, "c"), older, newer)
	deletion, err := set.Delete("dist")
	if err != nil {
		t.Fatal(err)
	}
	actual := []string{
		readArtifact(t, newSet(t, newRemote(t, root, "d"), older, newer, deletion), "dist"),
		readArtifact(t, newSet(t, newRemote(t, root, "d"), older, newer, deletion, addArtifact(t, set, "dist", "c")), "dist"),
	}
	if diff := cmp.Diff([]string{artifact.ErrNotFound.Error(), "c"}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestRemote_RejectsModifiedArtifact(t *testing.T) {
	root := t.TempDir()
	a := addArtifact(t, newSet(t, newRemote(t, root, "a")), "dist", "good")
	if err := os.WriteFile(filepath.Join(root, "a", a.Path), []byte("evil"), 0o600); err != nil {
		t.Fatal(err)
	}
	if actual := readArtifact(t, newSet(t, newRemote(t, root, "b"), a), "dist"); !strings.Contains(actual, "differs from what was uploaded") {
		t.Error(actual)
	}
}

func TestSet_OmitsFailedUpload(t *testing.T) {
	set := newSet(t, newRemote(t, os.DevNull, "a"))
	if _, err := tryAdd(t, set, "dist", "x"); !errors.Is(err, syscall.ENOTDIR) || len(set.List()) > 0 {
		t.Errorf("expected ENOTDIR and no artifact, got %v and %v", err, set.List())
	}
}

func TestDir_ExpiresOnlyFilesThatItStored(t *testing.T) {
	root := t.TempDir()
	storeInExpiredRun := func(name string) string {
		stored := addArtifact(t, newSet(t, artifact.NewDir(root, "ci.yml", 100_000*time.Hour)), "dist", "x")
		if err := os.Rename(filepath.Dir(stored.Path), filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(name, filepath.Base(stored.Path))
	}
	recent := addArtifact(t, newSet(t, artifact.NewDir(root, "ci.yml", time.Hour)), "dist", "x")
	expired := []string{storeInExpiredRun("2020-01-02T030405Z_ci_1"), storeInExpiredRun("2020-01-02T030405Z_ci_2"), "2020-01-02T030405Z_ci_1"}
	foreign := []string{"2020-01-01T000000Z_database.sql", "2020-01-02T030405Z_ci_3/dist.zip", "2020-01-02T030405Z_ci_2/unpacked.txt"}
	for _, name := range foreign {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}

	set := newSet(t, artifact.NewDir(root, "ci.yml", time.Hour), recent)
	if _, err := set.Delete("dist"); err != nil {
		t.Fatal(err)
	}
	addArtifact(t, set, "dist", "y")
	if _, err := os.Stat(recent.Path); err != nil {
		t.Errorf("the artifact of a recent run was removed: %v", err)
	}
	for _, name := range slices.Concat(expired, foreign) {
		_, err := os.Stat(filepath.Join(root, name))
		if exists, expected := err == nil, slices.Contains(foreign, name); exists != expected {
			t.Errorf("%s: expected exists=%v, got %v", name, expected, exists)
		}
	}
}
