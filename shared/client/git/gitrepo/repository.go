// Package gitrepo reads a local repository with installed Git.
//
// [Open] finds the repository around a directory. Nothing is written to it, and its
// configuration, which may be untrusted, starts no program: history is read with plumbing
// commands and no transport, and the working tree through an [Overlay].
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// ErrNoRepository is [Open]'s error for a directory that is in no repository.
var ErrNoRepository = errors.New("not in a Git repository")

// A Repository is one working tree and its history. It is not safe for concurrent use.
type Repository struct {
	ctx      context.Context // bounds the processes of methods that take no context
	environ  []string
	git      gitcmd.Runner
	workTree string
	prefix   string // the opened directory, relative to workTree: empty, or ending in a slash
	config   []gitcmd.Setting

	// These are loaded on first use.
	objects  *objectReader
	branches []Ref
	head     *Commit
	layout   *layout
}

// Open returns the repository that contains dir. Git reads the user's configuration through
// environ, or through this process's environment if that is nil. Cancelling ctx ends
// the repository's Git processes. The caller must close it.
func Open(ctx context.Context, dir string, environ []string) (*Repository, error) {
	workTree, prefix, err := findWorkTree(dir)
	if err != nil {
		return nil, err
	}
	if environ == nil {
		environ = os.Environ()
	}
	r := &Repository{ctx: ctx, environ: environ, workTree: workTree, prefix: prefix}
	// An explicit GIT_DIR also reads a checkout that another user owns, as in a container.
	r.git = gitcmd.New(gitcmd.UserConfig, environ).WithDir(workTree).WithEnv(
		"GIT_DIR="+filepath.Join(workTree, ".git"), "GIT_WORK_TREE="+workTree, "GIT_OPTIONAL_LOCKS=0",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none",
	).WithConfig(gitcmd.NewSetting("core.fsmonitor", ""))
	output, err := r.git.Output(ctx, "config", "-z", "--list")
	if err != nil {
		return nil, fmt.Errorf("read the repository %s: %w", workTree, err)
	}
	r.config = gitcmd.ParseSettings(output)
	return r, nil
}

// Close ends the Git process that reads objects.
func (r *Repository) Close() error {
	r.RefreshObjects()
	return nil
}

// RefreshObjects makes the objects that were fetched since the last read visible.
func (r *Repository) RefreshObjects() {
	if r.objects != nil {
		r.objects.close()
		r.objects = nil
	}
}

// IsWorkTreeRoot reports whether dir has a .git directory or file of its own. It starts no process.
func IsWorkTreeRoot(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	if err != nil || !info.IsDir() {
		return err == nil && info.Mode().IsRegular()
	}
	_, err = os.Stat(filepath.Join(dir, ".git", "HEAD"))
	return !errors.Is(err, os.ErrNotExist)
}

// findWorkTree replaces Git's own discovery, which would accept a bare repository
// that is committed inside the checkout, and would need Git for a plain directory.
func findWorkTree(dir string) (workTree, prefix string, err error) {
	workTree, err = filepath.Abs(dir)
	if err == nil {
		workTree, err = filepath.EvalSymlinks(workTree)
	}
	for err == nil && !IsWorkTreeRoot(workTree) {
		parent := filepath.Dir(workTree)
		if parent == workTree {
			return "", "", ErrNoRepository
		}
		workTree, prefix = parent, filepath.Base(workTree)+"/"+prefix
	}
	return workTree, prefix, err
}

// layout is where and how the repository stores its data.
type layout struct {
	gitDir       string // this working tree's HEAD and index
	commonDir    string // what linked working trees share
	objectFormat string // sha1 or sha256
}

func (r *Repository) loadLayout() (*layout, error) {
	if r.layout != nil {
		return r.layout, nil
	}
	// The usual layout needs no process.
	if gitDir := filepath.Join(r.workTree, ".git"); textfile.Exists(filepath.Join(gitDir, "HEAD")) && !textfile.Exists(filepath.Join(gitDir, "commondir")) {
		r.layout = &layout{gitDir, gitDir, cmp.Or(r.GetConfig("extensions.objectformat"), "sha1")}
		return r.layout, nil
	}
	output, err := r.git.Output(r.ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format")
	if err != nil {
		return nil, err
	}
	lines := strings.Split(output, "\n")
	if len(lines) != 3 {
		return nil, fmt.Errorf("git rev-parse: expected 3 lines, got %q; Git 2.32 or later is required", output)
	}
	r.layout = &layout{filepath.Clean(lines[0]), filepath.Clean(lines[1]), lines[2]}
	return r.layout, nil
}
