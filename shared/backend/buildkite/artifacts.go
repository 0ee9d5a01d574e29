package buildkite

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/model/stream"
)

var errArtifactMissing = errors.New("the artifact is missing")

func computeDigest(data []byte) stream.Digest {
	return stream.Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(data)))
}

func compareDigests(expected, actual stream.Digest) error {
	if actual != expected {
		return fmt.Errorf("the artifact has been changed: expected digest %s, got %s", expected.Abbreviate(), actual.Abbreviate())
	}
	return nil
}

// verifyFile checks the digest of the file at path without loading it into memory.
func verifyFile(path string, expected stream.Digest) error {
	actual, err := stream.ComputeFileDigest(path)
	if err != nil {
		return err
	}
	return compareDigests(expected, actual)
}

func readVerifiedFile(path string, expected stream.Digest) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return data, compareDigests(expected, computeDigest(data))
}

// readByDigest reads and verifies the file in dir whose name starts with the hex form of digest.
func readByDigest(dir string, digest stream.Digest) ([]byte, error) {
	names, _ := fs.Glob(os.DirFS(dir), pipeline.FormatHex(digest)+"*") // the pattern is well-formed
	if len(names) == 0 {
		return nil, errArtifactMissing
	}
	return readVerifiedFile(filepath.Join(dir, names[0]), digest)
}

// An artifactBatch is the artifacts of one upload command. Both maps are keyed by artifact path.
type artifactBatch struct {
	contents   map[string][]byte
	localPaths map[string]string
}

func (j *Job) uploadArtifacts(ctx context.Context, batch artifactBatch) error {
	dir, err := j.createTempDir("output")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	paths := slices.Concat(slices.Sorted(maps.Keys(batch.contents)), slices.Sorted(maps.Keys(batch.localPaths)))
	for _, path := range paths {
		if err := batch.stageFile(dir, path); err != nil {
			return classifyError(err)
		}
	}
	return classifyError(j.Agent.UploadArtifacts(ctx, dir, paths...))
}

// stageFile creates the artifact path below dir.
func (b artifactBatch) stageFile(dir, path string) error {
	stagedPath := filepath.Join(dir, filepath.FromSlash(path))
	if err := os.MkdirAll(filepath.Dir(stagedPath), 0o700); err != nil {
		return err
	}
	if localPath, ok := b.localPaths[path]; ok {
		return os.Symlink(localPath, stagedPath)
	}
	return os.WriteFile(stagedPath, b.contents[path], 0o600)
}
