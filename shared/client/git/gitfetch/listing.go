package gitfetch

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/gitignore"
)

// The file types in the mode of a tree entry.
const (
	typeMask      = 0o170000
	typeDir       = 0o040000
	typeFile      = 0o100000
	typeLink      = 0o120000
	typeSubmodule = 0o160000
)

const (
	maxPathLength = 1024
	maxPathDepth  = 100
	// maxAttributeRules is low because every path is matched against every rule.
	maxAttributeRules = 1000
	workflowsDir      = ".github/workflows"
)

// An object is a Git object. The zero value means a missing one.
type object struct {
	kind    plumbing.ObjectType
	content []byte
}

// A listing holds the files of a commit as GitHub's archive has them: without submodules, and without
// paths marked export-ignore. Workflows are always included, because GitHub reads them from Git.
type listing struct {
	readObject func(plumbing.Hash) (object, error)

	commit plumbing.Hash
	tree   filetree.Tree            // only links have a Size and a Sum
	blobs  map[string]plumbing.Hash // of the regular files, by path
	// These count each use of an object, because a few nested trees can expand to a billion entries.
	entryCount int
	totalSize  int64
}

// listFiles lists revision, which is a commit or an annotated tag. It reads no regular file except .gitattributes.
func listFiles(revision plumbing.Hash, readObject func(plumbing.Hash) (object, error)) (*listing, error) {
	l := &listing{readObject: readObject, blobs: map[string]plumbing.Hash{}}
	rootTree, err := l.peelRevision(revision)
	if err != nil {
		return nil, err
	}
	if err := l.walkTree("", rootTree, nil, false); err != nil {
		return nil, err
	}
	slices.SortFunc(l.tree, func(a, b filetree.Entry) int { return strings.Compare(a.Path, b.Path) })
	return l, l.tree.CheckLinks()
}

// peelRevision follows annotated tags, sets l.commit and returns the hash of its tree.
func (l *listing) peelRevision(hash plumbing.Hash) (plumbing.Hash, error) {
	for {
		current, err := l.readObject(hash)
		if err != nil {
			return plumbing.ZeroHash, err
		}
		if current.kind != plumbing.TagObject && current.kind != plumbing.CommitObject {
			return plumbing.ZeroHash, ErrNotFound
		}
		// The first line is "object HASH" in a tag and "tree HASH" in a commit.
		firstLine, _, _ := bytes.Cut(current.content, []byte("\n"))
		_, hexHash, _ := bytes.Cut(firstLine, []byte(" "))
		target := plumbing.NewHash(string(hexHash))
		if current.kind == plumbing.CommitObject {
			l.commit = hash
			return target, nil
		}
		hash = target
	}
}

type treeEntry struct {
	mode uint64
	name string
	hash plumbing.Hash
}

// parseTree decodes a tree object. go-git's decoder would link OpenPGP, which slows start-up.
func parseTree(content []byte, maxCount int) ([]treeEntry, error) {
	var entries []treeEntry
	for len(content) > 0 {
		header, rest, _ := bytes.Cut(content, []byte{0})
		octalMode, name, _ := strings.Cut(string(header), " ")
		mode, err := strconv.ParseUint(octalMode, 8, 32)
		if err != nil || len(rest) < len(plumbing.ZeroHash) {
			return nil, newRefusedError("the repository has a malformed tree object")
		}
		if len(entries) == maxCount {
			return nil, newEntryLimitError()
		}
		entries = append(entries, treeEntry{mode, name, plumbing.Hash(rest)})
		content = rest[len(plumbing.ZeroHash):]
	}
	return entries, nil
}

// readContent returns the content of an object of kind, and adds its size to l.totalSize.
func (l *listing) readContent(hash plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	found, err := l.readObject(hash)
	if err != nil {
		return nil, err
	}
	if found.kind != kind {
		return nil, newMissingObjectError(kind, hash)
	}
	return found.content, l.addSize(int64(len(found.content)))
}

func (l *listing) addSize(size int64) error {
	err := checkSize(uint64(size), l.totalSize)
	l.totalSize += size
	return err
}

func newMissingObjectError(kind plumbing.ObjectType, hash plumbing.Hash) error {
	return newRefusedError("the packfile does not contain the %s %s", kind, hash)
}

// walkTree adds the files under dir. It enters an ignored directory only to reach the workflows.
func (l *listing) walkTree(dir string, hash plumbing.Hash, rules gitignore.Rules, isDirIgnored bool) error {
	content, err := l.readContent(hash, plumbing.TreeObject)
	if err != nil {
		return err
	}
	entries, err := parseTree(content, maxEntryCount-l.entryCount)
	if err != nil {
		return err
	}
	l.entryCount += len(entries)
	rules, err = l.appendIgnoreRules(rules, dir, entries)
	if err != nil {
		return err
	}
	names := filetree.NameSet{}
	for _, entry := range entries {
		entryPath, isDir := path.Join(dir, entry.name), entry.mode&typeMask == typeDir
		isIgnored := isDirIgnored || rules.Match(entryPath, isDir)
		if isIgnored && !isWorkflowPath(entryPath, isDir) || entry.mode&typeMask == typeSubmodule {
			continue
		}
		if err := names.Add(dir, entry.name); err != nil {
			return err
		}
		switch {
		case len(entryPath) > maxPathLength || strings.Count(entryPath, "/") > maxPathDepth:
			err = &filetree.UnsafeError{Path: entryPath, Reason: "is too long or too deep"}
		case isDir:
			err = l.walkTree(entryPath, entry.hash, rules, isIgnored)
		default:
			err = l.addFile(entryPath, entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isWorkflowPath reports whether entryPath is a file in workflowsDir, or a directory that leads to one.
func isWorkflowPath(entryPath string, isDir bool) bool {
	if isDir {
		return entryPath == workflowsDir || entryPath == path.Dir(workflowsDir)
	}
	return path.Dir(entryPath) == workflowsDir
}

// appendIgnoreRules adds the export-ignore rules of the .gitattributes file among entries, if there is one.
func (l *listing) appendIgnoreRules(rules gitignore.Rules, dir string, entries []treeEntry) (gitignore.Rules, error) {
	index := slices.IndexFunc(entries, func(e treeEntry) bool { return e.name == ".gitattributes" && e.mode&typeMask == typeFile })
	if index < 0 {
		return rules, nil
	}
	content, err := l.readContent(entries[index].hash, plumbing.BlobObject)
	if err != nil {
		return nil, err
	}
	rules = rules.AppendAttributeRules(dir, string(content), "export-ignore")
	if len(rules) > maxAttributeRules {
		return nil, newRefusedError("the repository exceeds the limit of %d export-ignore rules", maxAttributeRules)
	}
	return rules, nil
}

func (l *listing) addFile(entryPath string, entry treeEntry) error {
	switch entry.mode & typeMask {
	case typeFile:
		kind := filetree.File
		if entry.mode&0o100 != 0 {
			kind = filetree.Executable
		}
		l.tree = append(l.tree, filetree.Entry{Path: entryPath, Kind: kind})
		l.blobs[entryPath] = entry.hash
		return nil
	case typeLink:
		target, err := l.readContent(entry.hash, plumbing.BlobObject)
		if err != nil {
			return err
		}
		if len(target) <= maxPathLength {
			l.tree = append(l.tree, filetree.NewLink(entryPath, string(target)))
			return nil
		}
	}
	return &filetree.UnsafeError{Path: entryPath, Reason: "is neither a file nor a usable link"}
}
