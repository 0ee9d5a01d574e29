// Package hashfiles computes the hashFiles expression function.
//
// [ComputeHash] finds the files that @actions/glob finds, in the same order, and
// hashes them as the runner's hashFiles.ts does, so cache keys are GitHub's.
// Like the runner, it follows a link to a file even outside the workspace.
package hashfiles

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

const followOption = "--follow-symbolic-links"

var (
	errEmpty      = errors.New("the pattern is empty")
	errDotSegment = errors.New(`"." and ".." are not allowed`)
)

// ComputeHash returns the SHA-256 of the SHA-256 digests of the workspace's files that
// match, or "" if none does. The patterns are the function's arguments, so the
// first may be --follow-symbolic-links.
func ComputeHash(ctx context.Context, workspace string, patterns []string) (string, error) {
	w := walker{total: sha256.New(), file: sha256.New(), buffer: make([]byte, 64<<10)}
	if len(patterns) > 0 && strings.HasPrefix(patterns[0], "--") {
		if !strings.EqualFold(patterns[0], followOption) {
			return "", fmt.Errorf("invalid option %q: the only one is %s", patterns[0], followOption)
		}
		w.followLinks, patterns = true, patterns[1:]
	}
	workspace, err := filepath.Abs(workspace)
	if err != nil {
		return "", err
	}
	workspaceSegments := splitPath(workspace)
	if w.patterns, err = parsePatterns(workspaceSegments, patterns); err != nil {
		return "", err
	}
	for _, root := range findSearchRoots(workspaceSegments, w.patterns) {
		if err := w.searchRoot(ctx, workspace, workspaceSegments, root); err != nil {
			return "", err
		}
	}
	if !w.found {
		return "", nil
	}
	return hex.EncodeToString(w.total.Sum(nil)), nil
}

// findSearchRoots returns the paths to walk, in the patterns' order, omitting those outside the workspace or
// inside another root.
func findSearchRoots(workspace []string, patterns []pattern) (roots [][]string) {
	var all [][]string
	for _, p := range patterns {
		if root := p.getLiteralPrefix(); !p.negated && isWithin(workspace, root) {
			return [][]string{workspace}
		} else if !p.negated && isWithin(root, workspace) {
			all = append(all, root)
		}
	}
	for i, root := range all {
		covered := slices.ContainsFunc(all, func(other []string) bool { return len(other) < len(root) && isWithin(root, other) })
		if !covered && !slices.ContainsFunc(all[:i], func(other []string) bool { return isWithin(root, other) }) {
			roots = append(roots, root)
		}
	}
	return roots
}

func isWithin(path, dir []string) bool {
	return len(path) >= len(dir) && slices.EqualFunc(path[:len(dir)], dir, func(a, b string) bool { return foldCase(a) == foldCase(b) })
}

type walker struct {
	patterns    []pattern
	followLinks bool
	parents     []fs.FileInfo // the directories being read, for detecting link cycles

	total, file hash.Hash
	buffer      []byte
	found       bool
}

func (w *walker) searchRoot(ctx context.Context, workspace string, workspaceSegments, root []string) error {
	states := make([]matchState, len(w.patterns))
	for i := range states {
		states[i].next = []int{0}
	}
	for _, name := range root {
		states = w.advanceMatch(states, name)
	}
	path, stat := filepath.Join(workspace, filepath.Join(root[len(workspaceSegments):]...)), os.Lstat
	if path == workspace {
		stat = os.Stat
	}
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return w.visitEntry(ctx, path, info.Mode().Type(), states)
}

func (w *walker) advanceMatch(states []matchState, name string) []matchState {
	next := make([]matchState, len(states))
	for i, p := range w.patterns {
		next[i] = p.advanceMatch(states[i], name)
	}
	return next
}

// evaluatePatterns reports whether the path with these states is included, by the last matching pattern, and
// whether a path below it could be.
func (w *walker) evaluatePatterns(states []matchState) (isIncluded, mayMatchBelow bool) {
	for i, p := range w.patterns {
		if states[i].parentMatched || !p.dirOnly && p.isFullMatch(states[i]) {
			isIncluded = !p.negated
		}
		mayMatchBelow = mayMatchBelow || !p.negated && (states[i].parentMatched || len(states[i].next) > 0)
	}
	return isIncluded, mayMatchBelow
}

func (w *walker) visitEntry(ctx context.Context, path string, kind fs.FileMode, states []matchState) error {
	isIncluded, mayMatchBelow := w.evaluatePatterns(states)
	if isLink(kind) && (isIncluded || mayMatchBelow && w.followLinks) {
		target, err := os.Stat(path)
		switch {
		case w.followLinks && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case target.IsDir() && !w.followLinks:
			return nil
		}
		kind = target.Mode().Type()
		if isNullDevice(target) {
			kind = 0
		}
	}
	switch {
	case kind.IsDir() && mayMatchBelow:
		return w.visitDir(ctx, path, states)
	case kind.IsDir() || !isIncluded:
		return nil
	case !kind.IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	return w.hashFile(ctx, path)
}

func isNullDevice(info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

func (w *walker) visitDir(ctx context.Context, path string, states []matchState) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if w.followLinks {
		info, err := os.Stat(path)
		if err != nil || slices.ContainsFunc(w.parents, func(p fs.FileInfo) bool { return os.SameFile(p, info) }) {
			return err
		}
		w.parents = append(w.parents, info)
		defer func() { w.parents = w.parents[:len(w.parents)-1] }()
	}
	entries, err := readDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if err := w.visitEntry(ctx, path+string(filepath.Separator)+name, entry.Type(), w.advanceMatch(states, name)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) hashFile(ctx context.Context, path string) error {
	// O_NONBLOCK also saves the four system calls with which package os would set and clear it.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	w.file.Reset()
	for ctx.Err() == nil {
		n, err := file.Read(w.buffer)
		w.file.Write(w.buffer[:n])
		if errors.Is(err, io.EOF) {
			w.total.Write(w.file.Sum(w.buffer[:0]))
			w.found = true
			return nil
		} else if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
