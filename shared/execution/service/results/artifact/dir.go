package artifact

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	runLayout    = "2006-01-02T150405Z" // starts the name of a run's directory
	maxStemBytes = 200
)

// A Dir is a [Store] that keeps each artifact as an ordinary file, in one directory for each workflow run. That
// directory is created with the first artifact.
type Dir struct {
	root string
	dir  func() (string, error)

	mu          sync.Mutex
	storedFiles map[int64]fs.FileInfo // by ID, as of the time of storing
}

// NewDir returns a store under root for one run of a workflow. It removes the uploads of killed processes and,
// when it stores its first artifact, the artifacts of runs older than retention.
func NewDir(root, workflow string, retention time.Duration) *Dir {
	tempdir.RemoveStale(root)
	return &Dir{root: root, storedFiles: map[int64]fs.FileInfo{}, dir: sync.OnceValues(func() (string, error) {
		now := time.Now().UTC()
		removeExpiredRuns(root, now.Add(-retention))
		stem := strings.TrimSuffix(path.Base(workflow), path.Ext(workflow))
		return os.MkdirTemp(root, now.Format(runLayout)+"_"+truncateName(stem)+"_*")
	})}
}

func truncateName(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxStemBytes)], "")
}

// StartUpload implements [Store].
func (d *Dir) StartUpload() (*blob.Upload, error) {
	if d.root == "" {
		return nil, errors.New("there is no directory for artifacts: set storage.artifact-dir")
	}
	return blob.Create(d.root, math.MaxInt64)
}

// Put implements [Store]. The file name is prefixed with the ID only if the artifact's name is too long, reserved,
// or already used in another letter case.
func (d *Dir) Put(_ context.Context, a *stream.Artifact, staged string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	dir, err := d.dir()
	if err != nil {
		return err
	}
	name := GetFileName(*a)
	if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) || !filepath.IsLocal(name) || strings.EqualFold(name, manifestName) {
		name = strconv.FormatInt(a.ID, 10) + "-" + truncateName(name)
	}
	a.Path = filepath.Join(dir, name)
	// A past modification time makes any later write detectable, even with coarse timestamps.
	if err := os.Chtimes(staged, time.Time{}, time.Now().Add(-2*time.Second)); err != nil {
		return err
	}
	stored, err := os.Stat(staged)
	if err != nil {
		return err
	}
	if err := appendToManifest(dir, name); err != nil {
		return err
	}
	d.storedFiles[a.ID] = stored
	return os.Rename(staged, a.Path)
}

// Get implements [Store]. Hashing a file is as slow as copying it, so it is done only if the file was modified or
// is from an earlier run.
func (d *Dir) Get(_ context.Context, a stream.Artifact) (string, error) {
	if a.Producer != "" {
		return "", errors.New("the artifact is stored in Buildkite, not on this machine")
	}
	d.mu.Lock()
	stored := d.storedFiles[a.ID]
	d.mu.Unlock()
	if now, err := os.Stat(a.Path); err == nil && stored != nil && now.Size() == stored.Size() && now.ModTime().Equal(stored.ModTime()) {
		return a.Path, nil
	}
	return a.Path, verifyDigest(a.Path, a.Digest)
}

// Remove implements [Store]. It does not delete the file of an earlier run.
func (d *Dir) Remove(a stream.Artifact) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.storedFiles[a.ID] != nil {
		_ = os.Remove(a.Path) // it is no longer listed either way
	}
}
