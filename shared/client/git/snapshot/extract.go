package snapshot

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

const maxSymlinkDepth = 40

// An extractor writes parts of a snapshot to a directory, on demand.
type extractor struct {
	mu   sync.Mutex
	root *tree // nil until first use
}

// A tree is the files of one commit: the snapshot's, or a submodule's.
type tree struct {
	source       *Source
	dir          string // where the files are written
	git          gitcmd.Runner
	entries      []gitrepo.Entry // sorted by path
	missingBlobs map[gitrepo.Hash]bool
	written      map[string]bool
	submodules   map[string]*tree // nil for one that is unavailable
}

// Extract writes the file or directory at name, as a checkout would, and returns the directory that
// name is relative to. It follows symbolic links and enters initialized submodules. It also
// writes the .gitignore files above name. A name that does not exist is not an error.
func (s *Snapshot) Extract(ctx context.Context, name string) (rootDir string, err error) {
	s.extractor.mu.Lock()
	defer s.extractor.mu.Unlock()
	location, err := s.locate(ctx, name)
	if err != nil {
		return "", err
	}
	if location.tree != nil {
		err = location.tree.writeEntries(ctx, location.tree.selectEntries(location.path))
	}
	return s.extractor.root.dir, err
}

// A Listing is the content of one directory of a snapshot.
type Listing struct {
	// Files are sorted and relative to the directory. A submodule is one path that ends in a slash.
	Files         []string
	IsInSubmodule bool
}

// ListFiles lists the directory dir recursively, following symbolic links in dir itself.
func (s *Snapshot) ListFiles(ctx context.Context, dir string) (listing Listing, err error) {
	s.extractor.mu.Lock()
	defer s.extractor.mu.Unlock()
	location, err := s.locate(ctx, dir)
	if err != nil || location.tree == nil {
		return listing, err
	}
	listing.IsInSubmodule = location.tree != s.extractor.root
	for _, entry := range location.tree.listDir(location.path) {
		name := entry.Path
		if location.path != "." {
			name = name[len(location.path+"/"):]
		}
		if entry.Mode == gitrepo.ModeSubmodule {
			name += "/"
		}
		listing.Files = append(listing.Files, name)
	}
	slices.Sort(listing.Files)
	return listing, nil
}

// A location is a path without symbolic links. tree is nil if the path leads out of the snapshot.
type location struct {
	tree *tree
	path string
}

// locate resolves name, and writes the symbolic links that it passes.
func (s *Snapshot) locate(ctx context.Context, name string) (location, error) {
	if s.extractor.root == nil {
		root, err := loadTree(ctx, s.Source, s.Record.Commit, filepath.Join(s.scratchDir, "files"))
		if err != nil {
			return location{}, err
		}
		s.extractor.root = root
	}
	name = path.Clean(name)
	for range maxSymlinkDepth {
		if !filepath.IsLocal(name) {
			break
		}
		found, redirect, err := s.extractor.root.walkPath(ctx, "", name)
		if redirect == "" {
			return found, err
		}
		name = redirect
	}
	return location{}, nil
}

// walkPath follows name in the tree that is mounted at mountPath. At a symbolic link it
// stops, and returns the path from the snapshot's root that name then stands for.
func (t *tree) walkPath(ctx context.Context, mountPath, name string) (found location, redirect string, err error) {
	parts := strings.Split(name, "/")
	for index := range parts {
		prefix, rest := path.Join(parts[:index+1]...), path.Join(parts[index+1:]...)
		switch entry := t.findEntry(prefix); entry.Mode {
		case gitrepo.ModeSymlink:
			if err := t.writeEntries(ctx, []gitrepo.Entry{entry}); err != nil {
				return location{}, "", err
			}
			target, err := os.Readlink(filepath.Join(t.dir, prefix))
			if err != nil || filepath.IsAbs(target) { // without core.symlinks it is a plain file
				return location{}, "", nil
			}
			return location{}, path.Join(mountPath, path.Dir(prefix), filepath.ToSlash(target), rest), nil
		case gitrepo.ModeSubmodule:
			submodule, err := t.loadSubmodule(ctx, entry)
			if submodule == nil {
				return location{}, "", err
			}
			return submodule.walkPath(ctx, path.Join(mountPath, prefix), path.Clean(rest))
		}
	}
	return location{t, name}, "", nil
}

func loadTree(ctx context.Context, source *Source, commit, dir string) (*tree, error) {
	indexDir, err := source.store.makeScratchDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	t := &tree{source: source, dir: dir, missingBlobs: map[gitrepo.Hash]bool{}, written: map[string]bool{}, submodules: map[string]*tree{}}
	t.git = source.Overlay.Git().WithDir(dir).WithEnv("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+filepath.Join(indexDir, "index")).
		WithConfig(gitcmd.NewSetting("core.attributesFile", os.DevNull)).WithConfig(source.CheckoutSettings...)
	if err := t.git.Run(ctx, "read-tree", commit); err != nil {
		return nil, err
	}
	output, err := t.git.Output(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, err
	}
	for _, record := range gitcmd.SplitNUL(output) {
		t.entries = append(t.entries, gitrepo.ParseIndexEntry(record))
	}
	if source.PartialCloneFilter == "" {
		return t, nil
	}
	output, err = t.git.Output(ctx, "rev-list", "--objects", "--quiet", "--missing=print", commit+"^{tree}")
	for line := range strings.FieldsSeq(output) {
		t.missingBlobs[gitrepo.Hash(strings.TrimPrefix(line, "?"))] = true
	}
	return t, err
}

func (t *tree) loadSubmodule(ctx context.Context, entry gitrepo.Entry) (*tree, error) {
	if submodule, ok := t.submodules[entry.Path]; ok {
		return submodule, nil
	}
	source, err := t.source.FindSubmodule(ctx, entry)
	var submodule *tree
	if source != nil {
		submodule, err = loadTree(ctx, source, string(entry.Hash), filepath.Join(t.dir, entry.Path))
	}
	if err == nil {
		t.submodules[entry.Path] = submodule
	}
	return submodule, err
}

func (t *tree) searchEntries(name string) (index int, found bool) {
	return slices.BinarySearchFunc(t.entries, name, func(entry gitrepo.Entry, name string) int { return strings.Compare(entry.Path, name) })
}

// findEntry returns the zero Entry if name is a directory or does not exist.
func (t *tree) findEntry(name string) gitrepo.Entry {
	if index, found := t.searchEntries(name); found {
		return t.entries[index]
	}
	return gitrepo.Entry{}
}

func (t *tree) listDir(dir string) []gitrepo.Entry {
	if dir == "." {
		return slices.Clip(t.entries)
	}
	start, _ := t.searchEntries(dir + "/")
	end, _ := t.searchEntries(dir + "0") // the character after the slash
	return t.entries[start:end:end]
}

// selectEntries returns the entries at or under name, and the .gitignore files above it.
func (t *tree) selectEntries(name string) []gitrepo.Entry {
	entries := append(t.listDir(name), t.findEntry(name))
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		entries = append(entries, t.findEntry(path.Join(dir, ".gitignore")))
	}
	return entries
}

// writeEntries writes the entries that are not on disk yet. It skips zero entries.
func (t *tree) writeEntries(ctx context.Context, entries []gitrepo.Entry) error {
	pending := map[string]bool{}
	for _, entry := range entries {
		if t.missingBlobs[entry.Hash] {
			return fmt.Errorf("%s is a partial clone that has not downloaded %s: run `git sparse-checkout disable`", t.source.Dir, entry.Path)
		}
		if entry.Path != "" && !t.written[entry.Path] {
			pending[entry.Path] = true
		}
	}
	if len(pending) == 0 {
		return nil
	}
	if len(t.written) == 0 { // most local actions are in .github, so one process then serves them all
		for _, entry := range t.selectEntries(".github") {
			if entry.Path != "" && !t.missingBlobs[entry.Hash] {
				pending[entry.Path] = true
			}
		}
	}
	var input strings.Builder
	for name := range pending {
		input.WriteString(name + "\x00")
	}
	if err := t.git.WithStdin(strings.NewReader(input.String())).Run(ctx, "checkout-index", "--force", "-z", "--stdin"); err != nil {
		return err
	}
	for name := range pending {
		t.written[name] = true
	}
	return nil
}
