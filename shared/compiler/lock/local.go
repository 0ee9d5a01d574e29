package lock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/worktree"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/model/stream"
)

// A localRepository reads files under dir, which it opens on first use. It follows no link out of dir.
type localRepository struct {
	dir  string
	root *os.Root
	// extract, if not nil, must be called to put a path into dir before it is read.
	extract func(name string) error

	files  fs.FS  // replaces dir if not nil
	prefix string // the repository's path in files
}

func (l *localRepository) openRoot() (_ *os.Root, err error) {
	if l.root == nil {
		l.root, err = os.OpenRoot(l.dir)
	}
	return l.root, err
}

func (l *localRepository) close() {
	if l.root != nil {
		l.root.Close()
		l.root = nil
	}
}

// openRootWith opens the directory after making name available in it.
func (l *localRepository) openRootWith(name string) (*os.Root, error) {
	if l.extract != nil {
		if err := l.extract(name); err != nil {
			return nil, err
		}
	}
	return l.openRoot()
}

func (l *localRepository) openFile(name string) (io.ReadCloser, error) {
	if l.files != nil {
		return l.files.Open(path.Join(l.prefix, name))
	}
	root, err := l.openRootWith(name)
	if err != nil {
		return nil, err
	}
	file, err := filetree.OpenRegularFile(root, name)
	if filetree.IsNotExist(err) {
		return nil, fs.ErrNotExist
	}
	return file, err
}

// readText is the [textReader] for workflows and lockfiles, which must be valid UTF-8.
func (l *localRepository) readText(name string) (string, error) {
	return l.decodeFile(name, textfile.ReadAll)
}

// readLossyText is the [textReader] for actions, in which GitHub's runner accepts invalid UTF-8.
func (l *localRepository) readLossyText(name string) (string, error) {
	return l.decodeFile(name, textfile.ReadAllLossy)
}

func (l *localRepository) decodeFile(name string, decode func(reader io.Reader, limit int) (string, error)) (string, error) {
	file, err := l.openFile(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return decode(file, worktree.MaxTextSize)
}

// listNames returns the names in dir, or none if dir is unreadable.
func (l *localRepository) listNames(dir string) (names []string) {
	var entries []fs.DirEntry
	if l.files != nil {
		entries, _ = fs.ReadDir(l.files, path.Join(l.prefix, dir))
	} else if root, err := l.openRootWith(dir); err != nil {
		return nil
	} else if dirRoot, err := filetree.OpenDir(root, dir); err == nil {
		defer dirRoot.Close()
		entries, _ = fs.ReadDir(dirRoot.FS(), ".")
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// suggestPath returns help that names an existing path similar to that of n, or "".
func (l *localRepository) suggestPath(n *node) (help string) {
	if !n.isWorkflow && slices.Contains(actionFileNames, path.Base(n.lock.Path)) {
		return "name the action's directory, not its file"
	}
	existingPath := ""
	for component := range strings.SplitSeq(n.lock.Path, "/") {
		if names := l.listNames(existingPath); component != "" && !slices.Contains(names, component) {
			closest, ok := diag.FindClosest(component, names)
			if !ok {
				return ""
			}
			component = closest
		}
		existingPath = path.Join(existingPath, component)
	}
	if existingPath == n.lock.Path {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", n.lock.Uses[:len("./")]+existingPath)
}

func (r *resolver) loadLocal(ctx context.Context, n *node) {
	var err error
	if n.isWorkflow {
		err = n.loadWorkflow(r.local.readText, r.parsedWorkflows)
	} else {
		err = r.loadLocalAction(ctx, n)
	}
	switch {
	case err == nil:
	case !errors.Is(err, fs.ErrNotExist):
		n.loadError = newLoadDiagnostic(n, err)
	case n.isWorkflow:
		n.loadError = newDiagnostic(codes.WorkflowNotFound, "there is no workflow at %s", n.lock.Uses).WithHelp("%s", r.local.suggestPath(n))
	default:
		n.markUnlocked(r.explainMissingAction(n))
		r.predictSteps(n)
	}
}

const unlockedSuffix = " yet, so it cannot be locked; an earlier step must create it"

// markUnlocked records that n's action is not in the repository. That is an error unless a step can create it in the workspace.
func (n *node) markUnlocked(help string) {
	lock := n.lock
	*lock = stream.Lock{Type: stream.LockUnlocked, Uses: lock.Uses, Root: lock.Root, Path: lock.Path, Workspace: lock.Workspace}
	n.diagnostics = nil
	if lock.Workspace {
		n.missingWarning = newDiagnostic(codes.UnlockedAction, "there is no action at %s%s", lock.Uses, unlockedSuffix).
			WithSeverity(diag.Warning).WithHelp("%s", help)
	} else {
		n.loadError = newDiagnostic(codes.ActionNotFound, "there is no action at %s", lock.Uses).WithHelp("%s", help)
	}
}
