package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// maxChangedPaths bounds a diff, since a few small trees can expand to billions of paths.
const maxChangedPaths = 1_000_000

// ListChangesBetween returns the paths that differ between two commits. A nil base has no files.
// A rename is both of its paths. Paths are sorted and relative to the opened
// directory; those outside it are omitted.
func (r *Repository) ListChangesBetween(ctx context.Context, base, head *Commit) ([]string, error) {
	args := []string{"ls-tree", "-r", "-z", "--name-only", head.Hash.String()}
	if base != nil {
		args = []string{"diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", base.Hash.String(), head.Hash.String()}
	}
	var paths pathBuffer
	if err := r.git.Stream(ctx, &paths, args...); err != nil {
		return nil, cmp.Or(paths.err, err)
	}
	return r.selectOpenedDir(gitcmd.SplitNUL(paths.output.String())), nil
}

// ListChangesSince is [Repository.ListChangesBetween] for base and the working tree,
// including untracked files that are not ignored.
func (r *Repository) ListChangesSince(ctx context.Context, base *Commit) ([]string, error) {
	scratch, err := tempdir.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer scratch.Discard()
	overlay, err := r.NewOverlay(filepath.Join(scratch.Path, "git"), filepath.Join(scratch.Path, "data"))
	if err != nil {
		return nil, err
	}
	status, err := overlay.ReadStatus(ctx, base.Hash, scratch.Path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, change := range status.Changes {
		paths = append(paths, change.Path)
	}
	return r.selectOpenedDir(paths), nil
}

func (r *Repository) selectOpenedDir(paths []string) (selected []string) {
	for _, path := range paths {
		if relativePath, ok := strings.CutPrefix(path, r.prefix); ok {
			selected = append(selected, relativePath)
		}
	}
	slices.Sort(selected)
	return selected
}

// A pathBuffer collects at most maxChangedPaths NUL-terminated paths.
type pathBuffer struct {
	output    strings.Builder
	pathCount int
	err       error
}

func (b *pathBuffer) Write(data []byte) (int, error) {
	b.pathCount += bytes.Count(data, []byte{0})
	if b.pathCount > maxChangedPaths {
		b.err = fmt.Errorf("the change is larger than the limit of %d paths", maxChangedPaths)
		return 0, b.err
	}
	return b.output.Write(data)
}
