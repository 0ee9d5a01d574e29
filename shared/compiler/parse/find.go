package parse

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Target is one workflow file, or a path at which none was found.
type Target struct {
	Root string // as in [stream.Workflow]
	Path string
	Dir  string // if not empty, Path is read from here instead of from Root
	Err  error
	// Suggestion is an existing path that the user may have intended. It is set only with Err.
	Suggestion string
}

// Name returns the name of the target's workflow in a stream.
func (t Target) Name() string { return (&stream.Workflow{Root: t.Root, Path: t.Path}).Name() }

var (
	errNoWorkflows  = errors.New("no workflow files in .github/workflows")
	errNotCommitted = errors.New("HEAD has no workflow at this path, and --committed ignores the working tree")
)

// FindTargets lists the workflows at paths, each a file or a directory, relative to dir.
// With no paths it lists those of the repository that contains dir.
func FindTargets(dir string, paths []string) []Target {
	if len(paths) == 0 {
		paths = []string{FindRepositoryRoot(dir)}
	}
	var targets []Target
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		root, files, err := listWorkflowFiles(filepath.Clean(path))
		if err != nil {
			parent, name := filepath.Split(filepath.FromSlash(makeRelative(dir, path)))
			targets = append(targets, Target{Root: filepath.ToSlash(filepath.Clean(parent)), Path: name, Err: err, Suggestion: suggestPath(dir, path)})
		}
		for _, file := range files {
			targets = append(targets, Target{Root: makeRelative(dir, root), Path: makeRelative(root, file)})
		}
	}
	return sortTargets(targets)
}

// sortTargets also removes duplicates.
func sortTargets(targets []Target) []Target {
	slices.SortStableFunc(targets, func(a, b Target) int {
		return cmp.Or(strings.Compare(a.Root, b.Root), strings.Compare(a.Path, b.Path))
	})
	return slices.CompactFunc(targets, func(a, b Target) bool { return a.Name() == b.Name() })
}

// suggestPath returns, relative to dir, the workflow that has path's base name or,
// if path is a .github directory, its workflows directory. It returns "" if that does not exist.
func suggestPath(dir, path string) string {
	parent, name := filepath.Split(filepath.Clean(path))
	candidate := filepath.Join(FindRepositoryRoot(filepath.Clean(parent)), ".github", "workflows", name)
	if name == ".github" {
		candidate = filepath.Join(path, "workflows")
	}
	if _, err := os.Stat(candidate); err != nil {
		return ""
	}
	return makeRelative(dir, candidate)
}

// GroupByRepository splits the result of [FindTargets] into one list for each repository.
func GroupByRepository(targets []Target) (groups [][]Target) {
	for len(targets) > 0 {
		count := 1
		for count < len(targets) && targets[count].Root == targets[0].Root {
			count++
		}
		groups = append(groups, targets[:count])
		targets = targets[count:]
	}
	return groups
}

func listWorkflowFiles(path string) (root string, files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", nil, err
	}
	if !info.IsDir() {
		return FindRepositoryRoot(filepath.Dir(path)), []string{path}, nil
	}
	root, workflowDir := path, filepath.Join(path, ".github", "workflows")
	if filepath.Base(path) == "workflows" && !textfile.Exists(workflowDir) {
		root, workflowDir = FindRepositoryRoot(path), path
	}
	entries, err := os.ReadDir(workflowDir)
	for _, entry := range entries {
		if !entry.IsDir() && IsWorkflowFileName(entry.Name()) {
			files = append(files, filepath.Join(workflowDir, entry.Name()))
		}
	}
	if len(files) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		err = errNoWorkflows
	}
	return root, files, err
}

// IsWorkflowFileName reports whether a file in .github/workflows is a workflow. It excludes the
// files that tools create beside one: Emacs's lock (.#NAME) and macOS's metadata (._NAME).
func IsWorkflowFileName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return (extension == ".yml" || extension == ".yaml") && !strings.HasPrefix(name, ".#") && !strings.HasPrefix(name, "._")
}

// FindRepositoryRoot returns the nearest directory at or above dir that is a repository or has workflows, or else dir.
func FindRepositoryRoot(dir string) string {
	for current := dir; ; current = filepath.Dir(current) {
		if textfile.Exists(filepath.Join(current, ".github", "workflows")) || textfile.Exists(filepath.Join(current, ".git")) {
			return current
		}
		if current == filepath.Dir(current) {
			return dir
		}
	}
}

// makeRelative returns path relative to dir if either contains the other, and otherwise unchanged.
func makeRelative(dir, path string) string {
	relative, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(relative) && filepath.Base(relative) != ".." {
		relative = path
	}
	return filepath.ToSlash(relative)
}
