package artifact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/singleflight"

	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/model/stream"
)

const maxRemoteBytes = 10 << 30 // Buildkite's limit

// A Transfer moves files between a directory and the artifacts of a Buildkite
// build. A path has slashes, and is the same on both sides.
type Transfer interface {
	// Upload makes a file an artifact of the running job.
	Upload(ctx context.Context, dir, path string) error
	// Download fetches an artifact of one job.
	Download(ctx context.Context, job, dir, path string) error
}

// A Remote is a [Store] for one job whose artifacts go to jobs on other machines.
type Remote struct {
	Transfer Transfer
	Job      string // the running job's UUID
	Dir      string // for files in transit; the caller removes it

	downloads singleflight.Group
}

// formatRemotePath includes the name, for users who browse the build's artifacts, without the characters that the
// agent interprets as a glob or a list.
func formatRemotePath(a stream.Artifact) string {
	name := []byte(truncateName(GetFileName(a)))
	for i, c := range name {
		if isSafe := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '-'; !isSafe {
			name[i] = '_'
		}
	}
	return fmt.Sprintf("gha/artifacts/%d/%s", a.ID, name)
}

// getLocalPath derives the path from the name and the ID, because the path in another job's record is untrusted.
func (r *Remote) getLocalPath(a stream.Artifact) string {
	return filepath.Join(r.Dir, filepath.FromSlash(formatRemotePath(a)))
}

// StartUpload implements [Store].
func (r *Remote) StartUpload() (*blob.Upload, error) { return blob.Create(r.Dir, maxRemoteBytes) }

// Put implements [Store].
func (r *Remote) Put(ctx context.Context, a *stream.Artifact, staged string) error {
	a.Path, a.Producer = formatRemotePath(*a), r.Job
	defer r.Remove(*a) // few jobs read their own uploads, and disk space is often limited
	if err := os.MkdirAll(filepath.Dir(r.getLocalPath(*a)), 0o700); err != nil {
		return err
	}
	if err := os.Rename(staged, r.getLocalPath(*a)); err != nil {
		return err
	}
	return r.Transfer.Upload(ctx, r.Dir, a.Path)
}

// Get implements [Store]. A client that times out and retries joins the download in progress.
func (r *Remote) Get(ctx context.Context, a stream.Artifact) (string, error) {
	if a.Producer == "" {
		return "", errors.New("the artifact's record has no producer job")
	}
	_, err, _ := r.downloads.Do(r.getLocalPath(a), func() (any, error) {
		if _, err := os.Stat(r.getLocalPath(a)); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.MkdirAll(r.Dir, 0o700); err != nil {
			return nil, err
		}
		err := r.Transfer.Download(ctx, a.Producer, r.Dir, formatRemotePath(a))
		if err != nil {
			r.Remove(a)
		}
		return nil, err
	})
	if err != nil {
		return "", err
	}
	return r.getLocalPath(a), verifyDigest(r.getLocalPath(a), a.Digest)
}

// Remove implements [Store]. A job cannot delete from Buildkite, so only the local copy goes.
func (r *Remote) Remove(a stream.Artifact) { _ = os.Remove(r.getLocalPath(a)) }
