// Package stream is the JSON Lines format that the tools pass to each other.
//
// A stage is a function that changes a [Stream]. [Read] rejects a stream that
// is truncated or holds an edited record, and [Stream.Write] gives the same
// bytes for the same records. Records refer to each other by [Digest].
package stream

import (
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/lang/diag"
)

// Format is the version of the stream's layout.
const Format = 1

// A Stream is the records between `begin` and `end`, by kind.
type Stream struct {
	Begin       Begin
	Workflows   []*Workflow
	Events      []*Event
	Facts       []*Facts
	Locks       []*Lock
	Jobs        []*Job
	Plans       []*Plan
	Deferred    []*Deferred
	Diagnostics diag.List
	Admission   *Admission
	Results     []*Result

	// SkipDigests marks a stream that is never written. Its records get serial numbers instead of digests, and a
	// [Writer] discards them.
	SkipDigests bool
}

// Begin opens a stream.
type Begin struct {
	Format  int    `json:"format"`  // of the stream's layout
	Version string `json:"version"` // of the tools
	// Dir is where the stream was started. Roots are relative to it, so that
	// digests do not depend on where a repository is checked out.
	Dir string `json:"dir"`
	// Snapshots has one entry for each root whose files a stage has needed.
	Snapshots []Snapshot `json:"snapshots,omitempty"`
}

// New returns an empty stream for work in the absolute directory dir.
func New(dir string) *Stream {
	return &Stream{Begin: Begin{Format: Format, Version: version.Get(), Dir: dir}}
}

// ResolveRoot returns the directory of a repository root.
func (s *Stream) ResolveRoot(root string) string {
	if root = filepath.FromSlash(root); filepath.IsAbs(root) {
		return root
	}
	return filepath.Join(s.Begin.Dir, root)
}

// AddDiagnostics adds diagnostics for a top-level workflow. Those without a path refer to its file.
func (s *Stream) AddDiagnostics(w *Workflow, list ...*diag.Diagnostic) {
	w.File().Locate(list...)
	for _, d := range list {
		clone := *d // several callers can share the diagnostics of one called workflow
		clone.Workflow = w.Name()
		s.Diagnostics = append(s.Diagnostics, &clone)
	}
}

// FindFailedWorkflows returns the names of the workflows that have errors.
func (s *Stream) FindFailedWorkflows() map[string]bool {
	failed := map[string]bool{}
	for _, d := range s.Diagnostics {
		if d.Severity == diag.Error {
			failed[d.Workflow] = true
		}
	}
	return failed
}

// ListRunnableWorkflows returns the workflows that are triggered and have no error so far.
func (s *Stream) ListRunnableWorkflows() []*Workflow {
	failed := s.FindFailedWorkflows()
	var runnable []*Workflow
	for _, w := range s.Workflows {
		if w.Untriggered == "" && !failed[w.Name()] {
			runnable = append(runnable, w)
		}
	}
	return runnable
}

// formatPath returns the path of file, in the repository at root, as messages and records show it.
func formatPath(root, file string) string {
	if root == "." || root == "" {
		return file
	}
	return strings.TrimSuffix(root, "/") + "/" + file // both are clean already
}
