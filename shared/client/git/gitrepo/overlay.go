package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/base/atomicfile"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// workTreeKeys are the user's settings that describe the working tree's files. None names a program.
var workTreeKeys = []string{
	"core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode", "core.longpaths",
	"core.excludesfile", "core.attributesfile", "core.trustctime", "core.checkstat",
}

// An Overlay is a private Git directory that reads the user's objects as an alternate.
// It has none of the user's hooks, filters or remotes, and Git writes only to it and to DataDir.
type Overlay struct {
	GitDir string
	// DataDir receives new Git objects in objects/, and new LFS objects in lfs/. Overlays may share one.
	DataDir string
	// ShallowCommits are the commits whose parents the user's repository lacks.
	ShallowCommits []Hash

	git      gitcmd.Runner
	workTree string
	repo     *Repository // nil for a plain directory
}

// NewOverlay creates an overlay of the repository in the new directory gitDir.
func (r *Repository) NewOverlay(gitDir, dataDir string) (*Overlay, error) {
	layout, err := r.loadLayout()
	if err != nil {
		return nil, err
	}
	o := &Overlay{GitDir: gitDir, DataDir: dataDir, workTree: r.workTree, repo: r}
	if err := o.create(r.environ, layout.objectFormat, filepath.Join(layout.commonDir, "objects")); err != nil {
		return nil, err
	}
	shallow, err := os.ReadFile(filepath.Join(layout.commonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return o, nil
	}
	for hash := range strings.FieldsSeq(string(shallow)) {
		o.ShallowCommits = append(o.ShallowCommits, Hash(hash))
	}
	return o, errors.Join(err, os.WriteFile(filepath.Join(gitDir, "shallow"), shallow, 0o600))
}

// NewPlainOverlay creates an overlay of a directory that is not the root of a repository. All its files are untracked.
func NewPlainOverlay(workTree, gitDir, dataDir string, environ []string) (*Overlay, error) {
	workTree, err := filepath.EvalSymlinks(workTree)
	if err != nil {
		return nil, err
	}
	o := &Overlay{GitDir: gitDir, DataDir: dataDir, workTree: workTree}
	return o, o.create(environ, "sha1")
}

// create writes the minimal layout of gitrepository-layout(5), which saves a `git init`.
func (o *Overlay) create(environ []string, objectFormat string, alternates ...string) error {
	o.git = gitcmd.New(gitcmd.Isolated, environ).WithDir(o.GitDir).WithEnv("GIT_DIR="+o.GitDir, "GIT_OPTIONAL_LOCKS=0",
		// HOME locates the user's ignore and attributes files, but not their configuration.
		"GIT_CONFIG_GLOBAL="+os.DevNull, "HOME="+cmp.Or(process.Getenv(environ, "HOME"), process.Getenv(environ, "USERPROFILE")),
		"XDG_CONFIG_HOME="+process.Getenv(environ, "XDG_CONFIG_HOME"))
	for _, dir := range []string{o.getPath("objects", "info"), o.getPath("refs"), o.getPath("info"), o.getDataObjectsDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	var alternatesFile strings.Builder
	for _, dir := range append(alternates, o.getDataObjectsDir()) {
		alternatesFile.WriteString(gitcmd.QuotePath(filepath.ToSlash(dir)) + "\n")
	}
	return errors.Join(
		o.setHead(""),
		os.WriteFile(o.getPath("objects", "info", "alternates"), []byte(alternatesFile.String()), 0o600),
		gitcmd.AppendConfig(o.getPath("config"), gitcmd.NewSetting("core.repositoryFormatVersion", "1"), gitcmd.NewSetting("extensions.objectFormat", objectFormat),
			gitcmd.NewSetting("core.compression", "1"), gitcmd.NewSetting("core.safecrlf", "false")),
	)
}

func (o *Overlay) getPath(names ...string) string {
	return filepath.Join(o.GitDir, filepath.Join(names...))
}

func (o *Overlay) getDataObjectsDir() string { return filepath.Join(o.DataDir, "objects") }

// setHead detaches HEAD at commit, or makes it unborn if commit is empty.
func (o *Overlay) setHead(commit Hash) error {
	return os.WriteFile(o.getPath("HEAD"), []byte(cmp.Or(string(commit), "ref: refs/heads/gha-unborn")+"\n"), 0o600)
}

// Git returns a runner for commands that only read objects.
func (o *Overlay) Git() gitcmd.Runner { return o.git }

// ListLFSDirs returns the directories that can hold LFS objects, in Git LFS's layout.
func (o *Overlay) ListLFSDirs() []string {
	dirs := []string{filepath.Join(o.DataDir, "lfs")}
	if o.repo == nil {
		return dirs
	}
	storage := cmp.Or(o.repo.GetConfig("lfs.storage"), "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(o.repo.layout.commonDir, storage)
	}
	return append(dirs, storage)
}

// PeelRefs returns the refs whose objects exist, with [Ref.Peeled] set. It omits symbolic refs.
func (o *Overlay) PeelRefs(ctx context.Context, refs []Ref) ([]Ref, error) {
	return peelRefs(ctx, o.git, slices.DeleteFunc(slices.Clone(refs), func(ref Ref) bool { return ref.symbolicTarget != "" }))
}

// WriteRefs sets the refs that a fetch from the overlay sees.
func (o *Overlay) WriteRefs(refs []Ref) error {
	var packedRefs strings.Builder
	for _, ref := range refs {
		packedRefs.WriteString(string(ref.Hash) + " " + ref.Name + "\n")
	}
	return atomicfile.WriteFile(o.getPath("packed-refs"), []byte(packedRefs.String()), 0o600)
}

// prepareWorkTree returns a runner that reads the user's working tree and index with the user's
// ignore rules and conversions. excludedPaths are treated as ignored.
func (o *Overlay) prepareWorkTree(excludedPaths []string) (gitcmd.Runner, error) {
	git := o.git.WithDir(o.workTree).WithEnv("GIT_WORK_TREE=" + o.workTree)
	var excludes []byte
	if o.repo != nil {
		layout := o.repo.layout
		git = git.WithEnv("GIT_INDEX_FILE=" + filepath.Join(layout.gitDir, "index")).WithConfig(o.getWorkTreeSettings()...)
		excludes, _ = os.ReadFile(filepath.Join(layout.commonDir, "info", "exclude")) // Git too skips an unreadable file
		// Git looks for the base of a split index in its Git directory.
		sharedIndexes, _ := fs.Glob(os.DirFS(layout.gitDir), "sharedindex.*")
		copies := map[string]string{filepath.Join(layout.commonDir, "info", "attributes"): o.getPath("info", "attributes")}
		for _, name := range sharedIndexes {
			copies[filepath.Join(layout.gitDir, name)] = o.getPath(name)
		}
		for source, destination := range copies {
			if err := copyFileIfExists(source, destination); err != nil {
				return git, err
			}
		}
	} else {
		git = git.WithConfig(gitcmd.NewSetting("core.fileMode", strconv.FormatBool(runtime.GOOS != "windows")))
	}
	escapeGlob := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace
	for _, path := range excludedPaths {
		if name, isInside := o.LocateInWorkTree(path); isInside {
			excludes = append(excludes, "\n/"+escapeGlob(name)+"\n"...)
		}
	}
	return git, os.WriteFile(o.getPath("info", "exclude"), excludes, 0o600)
}

// LocateInWorkTree returns Git's name for the file or directory that path resolves to.
// isInside is false if that does not exist or is outside the working tree.
func (o *Overlay) LocateInWorkTree(path string) (name string, isInside bool) {
	absolutePath, absErr := filepath.Abs(path)
	realPath, linkErr := filepath.EvalSymlinks(absolutePath)
	name, relErr := filepath.Rel(o.workTree, realPath)
	return filepath.ToSlash(name), errors.Join(absErr, linkErr, relErr) == nil && filepath.IsLocal(name)
}

// getWorkTreeSettings omits the user's filters, which are programs that the checkout
// chooses. The exception is Git LFS, for which the program on PATH is used.
func (o *Overlay) getWorkTreeSettings() (settings []gitcmd.Setting) {
	for _, setting := range o.repo.config {
		if slices.Contains(workTreeKeys, setting.Key) {
			settings = append(settings, setting)
		}
	}
	if lfsPath := o.findLFS(); lfsPath != "" {
		settings = append(settings, gitcmd.NewSetting("filter.lfs.process", gitcmd.QuoteShell(lfsPath, "filter-process")),
			gitcmd.NewSetting("filter.lfs.required", "true"), gitcmd.NewSetting("lfs.storage", filepath.Join(o.DataDir, "lfs")))
	}
	return settings
}

// findLFS returns the absolute path of git-lfs if the user has enabled it, or "".
func (o *Overlay) findLFS() string {
	if !slices.Contains(o.repo.listFilterDrivers(), "lfs") {
		return ""
	}
	path, _ := process.LookPath("git-lfs", process.Getenv(o.repo.environ, "PATH"))
	return path
}

func copyFileIfExists(source, destination string) error {
	content, err := os.ReadFile(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(destination, content, 0o600)
}
