package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
	"github.com/gha-project/gha/shared/model/stream"
)

// ErrNoHead is [Store.PinHead]'s error for a directory that has no commit.
var ErrNoHead = errors.New("not the root of a Git repository that has a commit")

// A Snapshot is one commit of a [Source]. It is safe for concurrent use.
type Snapshot struct {
	*Source
	Record stream.Snapshot // its Root may be empty

	extractor extractor
}

func newSnapshot(source *Source, record stream.Snapshot) *Snapshot {
	return &Snapshot{Source: source, Record: record}
}

// HasUncommittedFile reports whether the snapshot has the file at path with content that HEAD does not have there.
func (s *Snapshot) HasUncommittedFile(ctx context.Context, path string) (bool, error) {
	name, isInside := s.Overlay.LocateInWorkTree(path)
	if !isInside || s.Record.Commit == s.Record.Head {
		return false, nil
	}
	git := s.Overlay.Git()
	blob, err := git.Query(ctx, "rev-parse", "--verify", "--quiet", s.Record.Commit+":"+name)
	if blob == "" || s.Record.Head == "" {
		return blob != "", err
	}
	committedBlob, err := git.Query(ctx, "rev-parse", "--verify", "--quiet", s.Record.Head+":"+name)
	return blob != committedBlob, err
}

// take snapshots the working tree at dir or, if isCommitted, only its HEAD.
func (st *Store) take(ctx context.Context, dir string, isCommitted bool) (*Snapshot, error) {
	source, err := st.openSource(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	ref, head, err := source.readHead()
	if err != nil {
		return nil, err
	}
	commit := head
	if !isCommitted {
		commit, err = source.commitWorkTree(ctx, head)
	} else if head == nil {
		err = fmt.Errorf("%s: %w", dir, ErrNoHead)
	}
	if err != nil {
		return nil, err
	}
	record := stream.Snapshot{Commit: string(commit.Hash), Tree: string(commit.Tree), Ref: ref, Committed: isCommitted}
	if head != nil {
		record.Head = string(head.Hash)
	}
	return newSnapshot(source, record), nil
}

// commitWorkTree returns head if the working tree and its submodules are clean, and otherwise a new commit.
//
// The new commit repeats head's message, signatures and dates. Its ID then depends only on
// the content, and a stray file does not change a job that reads the last commit message.
func (s *Source) commitWorkTree(ctx context.Context, head *gitrepo.Commit) (*gitrepo.Commit, error) {
	signature := gitrepo.Signature{Name: "gha", Email: "gha@localhost", When: time.Unix(0, 0).UTC()}
	template := gitrepo.Commit{Author: signature, Committer: signature, Message: "Snapshot of the working tree"}
	if head != nil {
		template = *head
		template.Parents = []gitrepo.Hash{head.Hash}
	}
	status, err := s.Overlay.ReadStatus(ctx, template.Hash, s.store.listExcludedPaths()...)
	if err != nil {
		return nil, err
	}
	changes := status.Changes
	for _, submodule := range status.Submodules {
		commit, err := s.commitSubmodule(ctx, submodule.Path)
		if err != nil {
			return nil, fmt.Errorf("submodule %s: %w", submodule.Path, err)
		}
		if commit != nil && commit.Hash != submodule.Hash {
			changes = append(changes, gitrepo.Entry{Path: submodule.Path, Mode: gitrepo.ModeSubmodule, Hash: commit.Hash})
		}
	}
	if head != nil && len(changes) == 0 {
		return head, nil
	}
	return s.Overlay.WriteCommit(ctx, template, changes)
}

// commitSubmodule returns nil for a submodule that is not initialized.
func (s *Source) commitSubmodule(ctx context.Context, path string) (*gitrepo.Commit, error) {
	if !gitrepo.IsWorkTreeRoot(filepath.Join(s.Dir, path)) {
		return nil, nil
	}
	submodule, err := s.openSubmodule(ctx, path)
	if err != nil {
		return nil, err
	}
	_, head, err := submodule.readHead()
	if head == nil {
		return nil, err
	}
	return submodule.commitWorkTree(ctx, head)
}
