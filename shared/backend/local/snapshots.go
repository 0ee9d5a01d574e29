package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/model/stream"
)

// openSnapshots fixes the files and refs of each repository before any job starts, and returns the snapshots by root.
func openSnapshots(ctx context.Context, store *snapshot.Store, s *stream.Stream, workflows []*plan.WorkflowInstance) (map[string]*snapshot.Snapshot, error) {
	if !slices.ContainsFunc(s.Locks, mayReadRepository) {
		return nil, nil
	}
	snapshots := map[string]*snapshot.Snapshot{}
	for _, workflow := range workflows {
		opened, err := store.Get(ctx, s, workflow.TopLevel.Root)
		if err != nil {
			return nil, err
		}
		if err := opened.CaptureRefs(); err != nil {
			return nil, err
		}
		snapshots[workflow.TopLevel.Root] = opened
	}
	return snapshots, nil
}

// checkSecretFiles refuses a secret file that a checkout would copy into the workspace, where every action can read it.
func checkSecretFiles(ctx context.Context, snapshots map[string]*snapshot.Snapshot, paths []string) error {
	for _, opened := range snapshots {
		for _, path := range paths {
			if isIncluded, err := opened.HasUncommittedFile(ctx, path); err != nil {
				return err
			} else if isIncluded {
				return &OptionError{fmt.Errorf("the secret file %s is in the snapshot of the working tree, which jobs check out: move it outside the repository, or untrack it and add it to .gitignore", path)}
			}
		}
	}
	return nil
}

func mayReadRepository(lock *stream.Lock) bool {
	return lock.Type == stream.LockCheckout || lock.Type == stream.LockUnlocked || lock.Type == stream.LockAction && lock.Repository == ""
}
