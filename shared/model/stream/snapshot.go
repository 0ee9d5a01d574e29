package stream

import (
	"slices"
	"strings"
)

// A Snapshot names the commit that local actions are locked from, and that jobs on this machine check out.
type Snapshot struct {
	Root string `json:"root"` // as in [Workflow]
	// Commit is Head, or a child of it that adds the uncommitted changes and exists only in gha's cache.
	Commit string `json:"commit"`
	Tree   string `json:"tree"`           // of Commit
	Head   string `json:"head,omitempty"` // empty before the first commit and outside a repository
	Ref    string `json:"ref,omitempty"`  // the checked-out branch, if any
	// Committed means that uncommitted changes are excluded, also from workflows and the lockfile.
	Committed bool `json:"committed,omitempty"`
}

// FindSnapshot returns the snapshot of a repository root, if a stage has taken one.
func (s *Stream) FindSnapshot(root string) (Snapshot, bool) {
	index := slices.IndexFunc(s.Begin.Snapshots, func(snapshot Snapshot) bool { return snapshot.Root == root })
	if index < 0 {
		return Snapshot{}, false
	}
	return s.Begin.Snapshots[index], true
}

// AddSnapshot records the snapshot of a root that has none. The order does not depend on that of the calls.
func (s *Stream) AddSnapshot(snapshot Snapshot) {
	s.Begin.Snapshots = append(slices.Clip(s.Begin.Snapshots), snapshot)
	slices.SortFunc(s.Begin.Snapshots, func(a, b Snapshot) int { return strings.Compare(a.Root, b.Root) })
}
