package parse

import (
	"context"
	"path/filepath"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/model/stream"
)

// FindCommitted is [FindTargets] for the files in each repository's HEAD. It records
// HEAD as the repository's snapshot, so later stages also ignore the working tree.
func FindCommitted(ctx context.Context, s *stream.Stream, store *snapshot.Store, paths []string) (targets []Target, err error) {
	dir := s.Begin.Dir
	if len(paths) == 0 {
		paths = []string{FindRepositoryRoot(dir)}
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		rootDir := FindRepositoryRoot(filepath.Clean(path))
		root := makeRelative(dir, rootDir)
		head, err := store.PinHead(ctx, s, root)
		if err != nil {
			return nil, err
		}
		found, err := findInSnapshot(ctx, head, root, makeRelative(rootDir, path))
		if err != nil {
			return nil, err
		}
		targets = append(targets, found...)
	}
	return sortTargets(targets), nil
}

func findInSnapshot(ctx context.Context, head *snapshot.Snapshot, root, path string) (targets []Target, err error) {
	if path == "." {
		path = ".github/workflows"
	}
	extractedDir, err := head.Extract(ctx, path)
	if err != nil {
		return nil, err
	}
	_, files, err := listWorkflowFiles(filepath.Join(extractedDir, path))
	if err != nil {
		return []Target{{Root: root, Path: path, Err: errNotCommitted}}, nil
	}
	for _, file := range files {
		target := Target{Root: root, Path: makeRelative(extractedDir, file), Dir: extractedDir}
		_, target.Err = head.Extract(ctx, target.Path) // the file may be a symbolic link
		targets = append(targets, target)
	}
	return targets, nil
}
