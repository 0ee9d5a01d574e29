package snapshot

import (
	"context"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

// A Source is a local repository, submodule or plain directory, plus the objects of
// its snapshot. Commits are read and fetched from Overlay. It is safe for concurrent use.
type Source struct {
	Dir     string
	Overlay *gitrepo.Overlay
	// PartialCloneFilter is empty unless objects may be missing.
	PartialCloneFilter string
	// CheckoutSettings apply wherever the source's files are written, so that every copy has the same bytes.
	CheckoutSettings []gitcmd.Setting

	store      *Store
	scratchDir string
	dataDir    string // shared with submodules
	submodules memo.Map[string, *Source]

	mu           sync.Mutex          // guards the fields below
	repo         *gitrepo.Repository // nil for a plain directory
	capturedRefs []gitrepo.Ref
	peeledRefs   map[string]gitrepo.Ref
}

// openSource stores new objects in dataDir, or in a new directory if that is empty.
func (st *Store) openSource(ctx context.Context, dir, dataDir string) (*Source, error) {
	scratchDir, err := st.makeScratchDir()
	if err != nil {
		return nil, err
	}
	if dataDir == "" {
		dataDir = filepath.Join(scratchDir, "data")
	}
	s := &Source{Dir: dir, store: st, scratchDir: scratchDir, dataDir: dataDir}
	gitDir := filepath.Join(scratchDir, "git")
	if !gitrepo.IsWorkTreeRoot(dir) {
		s.Overlay, err = gitrepo.NewPlainOverlay(dir, gitDir, dataDir, st.environ)
		return s, err
	}
	if s.repo, err = st.openRepository(ctx, dir); err != nil {
		return nil, err
	}
	s.PartialCloneFilter = s.repo.GetPartialCloneFilter()
	// Of GitHub's runners, only those for Windows convert line endings.
	if autoCRLF := s.repo.GetConfig("core.autocrlf"); autoCRLF != "" && runtime.GOOS == "windows" {
		s.CheckoutSettings = []gitcmd.Setting{gitcmd.NewSetting("core.autocrlf", autoCRLF)}
	}
	s.Overlay, err = s.repo.NewOverlay(gitDir, dataDir)
	return s, err
}

func (s *Source) readHead() (ref string, head *gitrepo.Commit, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repo == nil {
		return "", nil, nil
	}
	defer s.repo.Close()
	return s.repo.ReadHead()
}

// HasCommit reports whether the source has the commit with a full ID.
func (s *Source) HasCommit(ctx context.Context, commit string) (bool, error) {
	output, err := s.Overlay.Git().Query(ctx, "rev-parse", "--verify", "--quiet", commit+"^{commit}")
	return output == commit, err
}

// FindSubmodule returns the source of a submodule entry, or nil if it is not initialized or lacks the entry's commit.
func (s *Source) FindSubmodule(ctx context.Context, entry gitrepo.Entry) (*Source, error) {
	if !gitrepo.IsWorkTreeRoot(filepath.Join(s.Dir, entry.Path)) {
		return nil, nil
	}
	submodule, err := s.openSubmodule(ctx, entry.Path)
	if err != nil {
		return nil, err
	}
	if exists, err := submodule.HasCommit(ctx, string(entry.Hash)); !exists {
		return nil, err
	}
	return submodule, nil
}

func (s *Source) openSubmodule(ctx context.Context, path string) (*Source, error) {
	return s.submodules.Do(ctx, path, func() (*Source, error) { return s.store.openSource(ctx, filepath.Join(s.Dir, path), s.dataDir) })
}

// CaptureRefs fixes the values that [Source.LoadRefs] returns. Later calls do nothing.
func (s *Source) CaptureRefs() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repo == nil || s.capturedRefs != nil {
		return nil
	}
	refs, err := s.repo.ListRefs()
	if err == nil {
		s.capturedRefs = refs
	}
	return err
}

// LoadRefs returns the refs whose objects exist, by full name, and makes them fetchable from Overlay.
// The caller must not modify the map.
func (s *Source) LoadRefs(ctx context.Context) (map[string]gitrepo.Ref, error) {
	if err := s.CaptureRefs(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.peeledRefs != nil {
		return s.peeledRefs, nil
	}
	refs, err := s.Overlay.PeelRefs(ctx, s.capturedRefs)
	if err != nil {
		return nil, err
	}
	if err := s.Overlay.WriteRefs(refs); err != nil {
		return nil, err
	}
	s.peeledRefs = make(map[string]gitrepo.Ref, len(refs))
	for _, ref := range refs {
		s.peeledRefs[ref.Name] = ref
	}
	return s.peeledRefs, nil
}
