package stream

import (
	"fmt"
	"strings"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// A Workflow record is one top-level workflow file that parsed.
type Workflow struct {
	RecordHeader
	Root       string             `json:"root"` // its repository, relative to [Begin.Dir]
	Path       string             `json:"path"` // in that repository
	Text       string             `json:"text"`
	Definition *workflow.Workflow `json:"definition"`
	Annotations
	// IsSecondRun marks the copy of a workflow that both events of a pull request update start. The copy runs on
	// `pull_request`, and other records refer to it by its path followed by `@pull_request`.
	IsSecondRun bool `json:"second_run,omitempty"`
}

// SecondRunSuffix ends the name of a workflow that has [Workflow.IsSecondRun].
const SecondRunSuffix = "@pull_request"

// Annotations are the annotations that later stages add to a [Workflow]. Its digest omits them; job records refer
// to the locks that they use.
type Annotations struct {
	// Untriggered is why the event does not start the workflow.
	Untriggered string `json:"untriggered,omitempty"`
	// PathsUnverified is why its path filter counts as matched although the changed files are unknown.
	PathsUnverified string `json:"paths_unproven,omitempty"`
	// Inputs are the typed inputs that the event gives the workflow.
	Inputs Pairs `json:"inputs,omitempty"`
	// Locks maps each `uses` in the file to its lock. It is nil until the workflow is locked.
	Locks map[string]Digest `json:"locks,omitzero"`
	// KeepLocks makes the workflow be locked even if the event does not start it.
	KeepLocks bool `json:"keep_locks,omitempty"`
	// Planned distinguishes a workflow whose plans were filtered out from one that was never planned.
	Planned bool `json:"planned,omitempty"`
	// Event names the workflow's event if that is not the first of its repository.
	Event string `json:"event,omitempty"`
	// Ambiguity is set if a dispatch or schedule could be for this workflow or another. It lists the choices.
	Ambiguity string `json:"ambiguity,omitempty"`
}

// Name identifies the workflow in the stream: its path from where the stream began.
func (w *Workflow) Name() string {
	if w.IsSecondRun {
		return w.File().Path + SecondRunSuffix
	}
	return w.File().Path
}

// WorkflowPath returns the path of the job's top-level workflow file from where the stream began.
func (r JobRef) WorkflowPath() string { return strings.TrimSuffix(r.Workflow, SecondRunSuffix) }

// File returns the workflow's text, for diagnostics.
func (w *Workflow) File() diag.File { return diag.File{Path: formatPath(w.Root, w.Path), Text: w.Text} }

// LockType is the kind of source that a [Lock] resolved to.
type LockType string

// The things that `uses` can name.
const (
	LockAction   LockType = "action"
	LockWorkflow LockType = "workflow"
	LockImage    LockType = "image"    // docker://IMAGE
	LockCheckout LockType = "checkout" // actions/checkout, which the runner does itself
	// LockUnlocked is a local action that exists only once a step has run.
	LockUnlocked LockType = "unlocked"
	// LockUnresolved is a remote source that was not resolved. Validation can plan with it, but it is never
	// admitted.
	LockUnresolved LockType = "unresolved"
)

// A Lock record pins what one `uses` means.
type Lock struct {
	RecordHeader
	Type LockType `json:"type"`
	Uses string   `json:"uses"`

	// Root is set for a source in a local repository; Repository, Ref and Commit for a remote one.
	Root       string `json:"root,omitempty"`
	Repository string `json:"repository,omitempty"`
	Ref        string `json:"ref,omitempty"`
	Commit     string `json:"commit,omitempty"`
	// Path is the action's directory or the workflow's file, in its repository.
	Path string `json:"path,omitempty"`
	// Workspace marks a `./` action, which runs from the job's workspace.
	Workspace bool `json:"workspace,omitempty"`
	// Private marks a workflow that was fetched with the operator's credentials.
	Private bool `json:"private,omitempty"`
	// ResolvedAtRuntime marks an unlocked action that a running job has read from its
	// workspace. It has no Tree, and no stream can carry the mark.
	ResolvedAtRuntime bool `json:"-"`

	// Tree is the digest of a remote repository, or of a local action's directory.
	Tree string `json:"tree,omitempty"`
	// Executables are that tree's executable files. Absent means "use file modes"; empty means none.
	Executables []string `json:"executables,omitzero"`
	// Files are the paths that a local action's Tree covers, so that a job can
	// tell them from its own output. One that ends in a slash is a submodule.
	Files []string `json:"files,omitempty"`
	// Ignores are the .gitignore files that apply to that directory, by location. They determine which files a
	// step may add to it, so a step must not be able to edit them.
	Ignores map[string]string `json:"ignores,omitempty"`
	// LFSObjects has the SHA-256 of the content of each Git LFS pointer in Files. A job may have either form.
	LFSObjects map[string]string `json:"lfs_objects,omitempty"`

	// Source is the file that Action or Workflow was read from, in its repository, and Text its content.
	Source   string             `json:"source,omitempty"`
	Text     string             `json:"text,omitempty"`
	Action   *workflow.Action   `json:"action,omitempty"`
	Workflow *workflow.Workflow `json:"workflow,omitempty"`
	// PredictedSteps are the steps of an unlocked action that are predicted, from the file in Source, to use remote
	// actions. They are locked and admitted, but add no grants.
	PredictedSteps []*workflow.Step `json:"foreseen,omitempty"`
	// Locks maps each `uses` in that file to its lock.
	Locks map[string]Digest `json:"locks,omitempty"`
	// Dockerfile is the text of the Dockerfile that a Docker action builds, if it was readable at lock time.
	Dockerfile string `json:"dockerfile,omitempty"`
}

// File returns the text that the lock was read from, for diagnostics.
func (l *Lock) File() diag.File {
	if l.Repository != "" {
		return diag.File{Path: fmt.Sprintf("%s/%s@%s", l.Repository, l.Source, l.Ref), Text: l.Text}
	}
	return diag.File{Path: formatPath(l.Root, l.Source), Text: l.Text}
}
