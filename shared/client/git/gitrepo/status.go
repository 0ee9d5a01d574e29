package gitrepo

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/retry"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// A Mode is the mode of a tree entry, in octal.
type Mode string

// The modes of tree entries.
const (
	ModeAbsent     Mode = "000000"
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
)

// An Entry is a file or submodule of a tree or an index.
type Entry struct {
	Path string
	Mode Mode
	Hash Hash
}

// Status is how the working tree differs from a commit.
type Status struct {
	// Changes are the entries that `git add --all` would change, sorted by path. A deletion has [ModeAbsent].
	// Their blobs are in the overlay.
	Changes []Entry
	// Submodules are all the submodules in the working tree, at their checked-out commits.
	Submodules []Entry
}

// ReadStatus compares the working tree with base, which is empty before the first commit.
// Untracked files at or under excludedPaths are ignored.
func (o *Overlay) ReadStatus(ctx context.Context, base Hash, excludedPaths ...string) (status Status, err error) {
	git, err := o.prepareWorkTree(excludedPaths)
	if err != nil {
		return status, err
	}
	defer os.Remove(o.getPath("info", "attributes")) // the user's private attributes must not apply to checkouts
	// Git fails if another process deletes or truncates a file while it is being read.
	err = retry.Do(ctx, retry.Policy{MaxAttempts: 3}, func() (err error) {
		scan := &statusScan{overlay: o, git: git, files: map[string]*fileStatus{}}
		status, err = scan.run(ctx, base)
		return err
	})
	if err != nil {
		return Status{}, fmt.Errorf("read the working tree %s: %w", o.workTree, err)
	}
	return status, nil
}

// A fileStatus is one path that may differ from the base commit.
type fileStatus struct {
	base, current Entry
	// isDirty means that current.Hash is the index's, if any, and that the file on disk may differ from it.
	isDirty bool
}

// A statusScan is one attempt of [Overlay.ReadStatus].
type statusScan struct {
	overlay *Overlay
	git     gitcmd.Runner
	files   map[string]*fileStatus
}

func (s *statusScan) run(ctx context.Context, base Hash) (status Status, err error) {
	if err := s.overlay.setHead(base); err != nil {
		return status, err
	}
	statusOutput, indexOutput, err := s.readListings(ctx)
	if err != nil {
		return status, err
	}
	for _, record := range gitcmd.SplitNUL(statusOutput) {
		s.addStatusRecord(record)
	}
	if status.Submodules, err = s.scanIndex(ctx, indexOutput); err != nil {
		return status, err
	}
	if err := s.hashDirtyFiles(ctx); err != nil {
		return status, err
	}
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		file := s.files[path]
		if file.current.Mode != file.base.Mode || file.current.Mode != ModeAbsent && file.current.Hash != file.base.Hash {
			status.Changes = append(status.Changes, file.current)
		}
	}
	return status, nil
}

// readListings runs `git status` and `git ls-files` concurrently. A plain directory has no index to list.
func (s *statusScan) readListings(ctx context.Context) (statusOutput, indexOutput string, err error) {
	var indexListing sync.WaitGroup
	var indexErr error
	if s.overlay.repo != nil {
		indexListing.Go(func() { indexOutput, indexErr = s.git.Output(ctx, "ls-files", "-z", "-v", "--stage") })
	}
	// Git would run each submodule's own filters to find edits in it, so those are ignored.
	statusOutput, err = s.git.Output(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty")
	indexListing.Wait()
	return statusOutput, indexOutput, cmp.Or(err, indexErr)
}

// addStatusRecord parses a record of `git status --porcelain=v2`. Untracked files come last.
func (s *statusScan) addStatusRecord(record string) {
	switch record[0] {
	case '1': // 1 XY SUBMODULE MODE_HEAD MODE_INDEX MODE_DISK HASH_HEAD HASH_INDEX PATH
		fields := strings.SplitN(record, " ", 9)
		path := fields[8]
		file := &fileStatus{base: Entry{path, Mode(fields[3]), Hash(fields[6])}, current: Entry{path, Mode(fields[4]), Hash(fields[7])}}
		if fields[1][1] != '.' {
			file.current.Mode, file.isDirty = Mode(fields[5]), true
		}
		s.files[path] = file
	case 'u': // u XY SUBMODULE MODE_1 MODE_2 MODE_3 MODE_DISK HASH_1 HASH_2 HASH_3 PATH
		fields := strings.SplitN(record, " ", 11)
		path := fields[10]
		s.files[path] = &fileStatus{current: Entry{path, Mode(fields[6]), Hash(fields[8])}, isDirty: true}
	case '?':
		path := record[len("? "):]
		if s.files[path] == nil {
			s.files[path] = &fileStatus{base: Entry{Mode: ModeAbsent}}
		}
		s.files[path].current, s.files[path].isDirty = Entry{Path: path, Mode: s.getUntrackedMode(path)}, true
	}
}

func (s *statusScan) getDiskPath(path string) string { return filepath.Join(s.overlay.workTree, path) }

// getUntrackedMode returns the mode that `git add` would record, or ModeAbsent for a nested repository or a special file.
func (s *statusScan) getUntrackedMode(path string) Mode {
	info, err := os.Lstat(s.getDiskPath(path))
	switch {
	case err != nil || info.Mode().Type()&^fs.ModeSymlink != 0:
		return ModeAbsent
	case !info.Mode().IsRegular():
		return ModeSymlink
	case info.Mode()&0o100 != 0 && s.trustsExecutableBit():
		return ModeExecutable
	}
	return ModeFile
}

func (s *statusScan) trustsExecutableBit() bool {
	if s.overlay.repo == nil {
		return runtime.GOOS != "windows"
	}
	return !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(s.overlay.repo.GetConfig("core.filemode")))
}

// scanIndex adds the files that `git status` does not check, and returns the submodules.
func (s *statusScan) scanIndex(ctx context.Context, indexOutput string) (submodules []Entry, err error) {
	for _, record := range gitcmd.SplitNUL(indexOutput) {
		tag, entry := record[0], ParseIndexEntry(record[len("H "):])
		isUnwatched := tag == 'h' || tag == 's' || tag == 'S' // assume-unchanged or skip-worktree
		if entry.Mode != ModeSubmodule && (!isUnwatched || s.getUntrackedMode(entry.Path) == ModeAbsent) {
			continue
		}
		if s.files[entry.Path] == nil {
			s.files[entry.Path] = &fileStatus{base: entry, current: entry}
		}
		file := s.files[entry.Path]
		file.isDirty = file.isDirty || entry.Mode != ModeSubmodule
		if file.current.Mode != ModeSubmodule {
			continue
		}
		if file.isDirty {
			if err := s.readSubmoduleHead(ctx, file); err != nil {
				return nil, err
			}
		}
		submodules = append(submodules, file.current)
	}
	return slices.Compact(submodules), nil // a conflict lists a path once for each stage
}

// ParseIndexEntry parses a record of `git ls-files --stage`: MODE HASH STAGE, a tab and the path.
func ParseIndexEntry(record string) Entry {
	metadata, path, _ := strings.Cut(record, "\t")
	mode, rest, _ := strings.Cut(metadata, " ")
	hash, _, _ := strings.Cut(rest, " ")
	return Entry{path, Mode(mode), Hash(hash)}
}

func (s *statusScan) readSubmoduleHead(ctx context.Context, file *fileStatus) error {
	file.isDirty = false
	dir := s.getDiskPath(file.current.Path)
	if !IsWorkTreeRoot(dir) {
		return nil
	}
	submodule, err := Open(ctx, dir, s.overlay.repo.environ)
	if err != nil {
		return err
	}
	defer submodule.Close()
	_, head, err := submodule.ReadHead()
	if head != nil {
		file.current.Hash = head.Hash
	}
	return err
}

// listDirtyFiles returns the dirty regular files. It hashes dirty symbolic links, and marks what is neither as absent.
func (s *statusScan) listDirtyFiles(ctx context.Context) (files []*fileStatus, err error) {
	for _, path := range slices.Sorted(maps.Keys(s.files)) {
		file := s.files[path]
		if !file.isDirty || file.current.Mode == ModeAbsent {
			continue
		}
		info, err := os.Lstat(s.getDiskPath(path))
		switch {
		case err != nil && !filetree.IsNotExist(err):
			return nil, err
		case err != nil || info.Mode().Type()&^fs.ModeSymlink != 0:
			file.current.Mode = ModeAbsent
		case info.Mode().IsRegular():
			files = append(files, file)
		default:
			if err := s.hashSymlink(ctx, file); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}
