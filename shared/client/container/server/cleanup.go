package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gha-project/gha/shared/base/tempdir"
)

// dirLockTimeout is how long a dying runner may keep the lock on its directory after closing our input.
const dirLockTimeout = time.Second

// removeOrphanedJobs removes what the sessions of dead processes left. It ignores failures, which the next session retries.
func (s *session) removeOrphanedJobs(ctx context.Context) {
	networks, _ := s.backend.ListNetworks(ctx)
	self := getCurrentOwner()
	for _, network := range networks {
		if hasOwnerExited(network.Owner, self) {
			_ = s.removeOrphanedJob(ctx, network, 0)
		}
	}
}

// removeOrphanedJob removes a job whose runner has died. It deletes the job's directory only if it gets the
// directory's lock within lockTimeout, because the job's next run uses the same path.
func (s *session) removeOrphanedJob(ctx context.Context, network Network, lockTimeout time.Duration) error {
	lockedDir, err := tempdir.LockExisting(network.Dir)
	for deadline := time.Now().Add(lockTimeout); errors.Is(err, tempdir.ErrBusy) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		lockedDir, err = tempdir.LockExisting(network.Dir)
	}
	switch {
	case err == nil:
		defer lockedDir.Release()
	case errors.Is(err, tempdir.ErrBusy) && network.Dir != s.network.Dir:
		return err // another session may be removing the same job
	case !errors.Is(err, errors.ErrUnsupported): // without file locks, no path is reused
		return s.removeJob(ctx, network.Name, "", false)
	}
	return s.removeJob(ctx, network.Name, network.Dir, !network.KeepDir)
}

// removeJob removes a job's containers, volumes and network, and makes dir deletable by the host's user.
// The network goes last, so that a later session finds the job again after a failure.
func (s *session) removeJob(ctx context.Context, job, dir string, deleteDir bool) error {
	err := s.backend.RemoveJobResources(ctx, job)
	if err == nil {
		err = s.reclaimDir(ctx, job, dir)
	}
	if err == nil && deleteDir {
		err = os.RemoveAll(dir)
	}
	if err == nil {
		err = s.backend.RemoveNetwork(ctx, job)
	}
	if err != nil {
		return fmt.Errorf("the job's containers left something behind: %w", err)
	}
	return nil
}

func (s *session) reclaimDir(ctx context.Context, job, dir string) error {
	if dir == "" || makeDeletable(dir) {
		return nil
	}
	if err := s.backend.ReclaimDir(ctx, job, dir); err != nil {
		return err
	}
	if !makeDeletable(dir) {
		return fmt.Errorf("%s contains directories of other users", dir)
	}
	return nil
}

// makeDeletable restores the owner's permissions on each directory under dir. It returns false if one belongs to another user.
func makeDeletable(dir string) bool {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		switch info, err := entry.Info(); {
		case err != nil:
			return err
		case !isOwnedByUser(info):
			return fs.ErrPermission
		case info.Mode()&0o700 != 0o700:
			return os.Chmod(path, info.Mode()|0o700)
		}
		return nil
	})
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
