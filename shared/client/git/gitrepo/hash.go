package gitrepo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// hashDirtyFiles stores the content of each dirty file as a blob, converted as `git add` would convert it.
func (s *statusScan) hashDirtyFiles(ctx context.Context) error {
	files, err := s.listDirtyFiles(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	unmodified, err := s.findUnmodifiedFilteredFiles(ctx)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(file *fileStatus) bool { return unmodified[file.current.Path] })
	unconverted, err := s.findUnconvertedFiles(ctx, files)
	if err != nil {
		return err
	}
	var convertedFiles, rawFiles []*fileStatus
	for _, file := range files {
		if unconverted[file.current.Path] {
			rawFiles = append(rawFiles, file)
		} else {
			convertedFiles = append(convertedFiles, file)
		}
	}
	if err := s.hashFiles(ctx, convertedFiles); err != nil {
		return err
	}
	return s.hashFiles(ctx, rawFiles, "--no-filters")
}

// getWriter returns a runner that does not see the user's objects. Git would update the mtime of one that it finds it already has.
func (s *statusScan) getWriter() gitcmd.Runner {
	return s.git.WithEnv("GIT_OBJECT_DIRECTORY="+s.overlay.getDataObjectsDir(), "GIT_INDEX_FILE="+s.overlay.getPath("index"))
}

func (s *statusScan) hashFiles(ctx context.Context, files []*fileStatus, options ...string) error {
	if len(files) == 0 {
		return nil
	}
	var paths strings.Builder
	for _, file := range files {
		paths.WriteString(gitcmd.QuotePath(file.current.Path) + "\n")
	}
	output, err := s.getWriter().WithStdin(strings.NewReader(paths.String())).Output(ctx, append([]string{"hash-object", "-w", "--stdin-paths"}, options...)...)
	if err != nil {
		return err
	}
	hashes := strings.Fields(output)
	if len(hashes) != len(files) {
		return fmt.Errorf("git hash-object: expected %d object IDs, got %d", len(files), len(hashes))
	}
	for index, file := range files {
		file.current.Hash = Hash(hashes[index])
	}
	return nil
}

func (s *statusScan) hashSymlink(ctx context.Context, file *fileStatus) error {
	target, err := os.Readlink(s.getDiskPath(file.current.Path))
	if err != nil {
		return err
	}
	hash, err := s.getWriter().WithStdin(strings.NewReader(filepath.ToSlash(target))).Output(ctx, "hash-object", "-w", "--stdin")
	file.current.Mode, file.current.Hash = ModeSymlink, Hash(hash)
	return err
}

// findUnconvertedFiles returns the files that have CRLF in the index under automatic conversion.
// `git add` leaves their line endings alone, but `git hash-object` does not read the index.
func (s *statusScan) findUnconvertedFiles(ctx context.Context, files []*fileStatus) (map[string]bool, error) {
	const maxPathsPerCommand = 100
	var trackedPaths []string
	for _, file := range files {
		if !file.current.Hash.IsZero() {
			trackedPaths = append(trackedPaths, file.current.Path)
		}
	}
	unconverted := map[string]bool{}
	for paths := range slices.Chunk(trackedPaths, maxPathsPerCommand) {
		output, err := s.git.Output(ctx, append([]string{"--literal-pathspecs", "ls-files", "-z", "--eol", "--"}, paths...)...)
		if err != nil {
			return nil, err
		}
		for _, record := range gitcmd.SplitNUL(output) { // i/EOL w/EOL attr/ATTRIBUTES, a tab and the path
			metadata, path, _ := strings.Cut(record, "\t")
			_, attributes, _ := strings.Cut(metadata, "attr/")
			hasCRLF := strings.HasPrefix(metadata, "i/crlf") || strings.HasPrefix(metadata, "i/mixed")
			unconverted[path] = hasCRLF && (strings.TrimSpace(attributes) == "" || strings.HasPrefix(attributes, "text=auto"))
		}
	}
	return unconverted, nil
}

// indexStatPattern matches a record of `git ls-files -z --debug`, and captures its path, mtime and size.
const indexStatPattern = `([^\x00]+)\x00  ctime: .*\n  mtime: (\d+:\d+)\n.*\n.*\n  size: (\d+)\t.*\n`

// findUnmodifiedFilteredFiles returns the files that have a clean filter which the overlay does not run,
// and whose mtime and size equal the index's. Git rereads such a file if it is as new as the
// index, and without the filter reports it as modified.
func (s *statusScan) findUnmodifiedFilteredFiles(ctx context.Context) (map[string]bool, error) {
	if s.overlay.repo == nil {
		return nil, nil
	}
	var pathspecs []string
	for _, driver := range s.overlay.repo.listFilterDrivers() {
		const pathspecCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
		if strings.Trim(driver, pathspecCharacters) == "" && (driver != "lfs" || s.overlay.findLFS() == "") {
			pathspecs = append(pathspecs, ":(attr:filter="+driver+")")
		}
	}
	if len(pathspecs) == 0 {
		return nil, nil
	}
	output, err := s.git.Output(ctx, append([]string{"ls-files", "-z", "--debug", "--"}, pathspecs...)...)
	unmodified := map[string]bool{}
	for _, match := range regexp.MustCompile(indexStatPattern).FindAllStringSubmatch(output+"\n", -1) {
		path, indexTime, indexSize := match[1], match[2], match[3]
		if info, err := os.Lstat(s.getDiskPath(path)); err == nil {
			diskTime := fmt.Sprintf("%d:%d", info.ModTime().Unix(), info.ModTime().Nanosecond())
			unmodified[path] = diskTime == indexTime && fmt.Sprint(uint32(info.Size())) == indexSize
		}
	}
	return unmodified, err
}
