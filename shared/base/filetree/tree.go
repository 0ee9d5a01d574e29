// Package filetree computes the digest of a set of files, and copies, compares and validates such sets.
//
// The digest is "t1:" followed by the SHA-256 of one record for each file, in
// byte order of the paths:
//
//	KIND " " SHA256-OF-CONTENT " " PATH "\x00"
//
// KIND is f for a file, x for an executable file and l for a symbolic link, whose
// content is its target. Directories, timestamps and owners are not covered.
package filetree

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// DigestPrefix is the version prefix of a digest.
const DigestPrefix = "t1:"

// Kind is the file type of an [Entry].
type Kind string

// The only file types that a tree can contain.
const (
	File       Kind = "f"
	Executable Kind = "x"
	Link       Kind = "l"
)

// An Entry is one file of a tree.
type Entry struct {
	Path   string `json:"path"` // slash-separated
	Kind   Kind   `json:"kind"`
	Size   int64  `json:"size"`
	Sum    string `json:"sum"`
	Target string `json:"target,omitempty"` // only for a Link
}

// NewLink returns the entry of a symbolic link.
func NewLink(path, target string) Entry {
	return Entry{Path: path, Kind: Link, Size: int64(len(target)), Sum: HashContent([]byte(target)), Target: target}
}

// A Tree is a list of entries, sorted by path.
type Tree []Entry

// HashContent returns the hexadecimal SHA-256 of content, as in [Entry.HashContent].
func HashContent(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// ComputeDigest returns the digest of t.
func (t Tree) ComputeDigest() string {
	hash := sha256.New()
	for _, entry := range t {
		fmt.Fprintf(hash, "%s %s %s\x00", entry.Kind, entry.Sum, entry.Path)
	}
	return DigestPrefix + hex.EncodeToString(hash.Sum(nil))
}

// MatchesDigest reports whether an untrusted t is the tree that digest identifies. Beyond comparing
// [Tree.ComputeDigest], it rejects a field that contains a record separator, and a Target that differs from its Sum.
func (t Tree) MatchesDigest(digest string) bool {
	isMalformed := func(entry Entry) bool {
		isValidKind := entry.Kind == File || entry.Kind == Executable || entry.Kind == Link && entry.Sum == HashContent([]byte(entry.Target))
		return !isValidKind || len(entry.Sum) != 2*sha256.Size || strings.Contains(entry.Path, "\x00")
	}
	return !slices.ContainsFunc(t, isMalformed) && t.ComputeDigest() == digest
}

// IsDigest reports whether text has the syntax of a digest.
func IsDigest(text string) bool {
	sum, ok := strings.CutPrefix(text, DigestPrefix)
	return ok && len(sum) == 2*sha256.Size && strings.Trim(sum, "0123456789abcdef") == ""
}

// AbbreviateDigest abbreviates digest for a message.
func AbbreviateDigest(digest string) string { return fmt.Sprintf("%.15s", digest) }

// ListExecutables returns the paths of the executable files. The result is never nil.
func (t Tree) ListExecutables() []string {
	paths := []string{}
	for _, entry := range t {
		if entry.Kind == Executable {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// FindEntry returns the entry at path, without following links.
func (t Tree) FindEntry(path string) (Entry, bool) {
	index, ok := slices.BinarySearchFunc(t, path, func(entry Entry, path string) int { return strings.Compare(entry.Path, path) })
	if !ok {
		return Entry{}, false
	}
	return t[index], true
}

// DescribeDifference describes the first difference between t and expected, or returns "".
func (t Tree) DescribeDifference(expected Tree) string {
	for _, entry := range t {
		switch expectedEntry, ok := expected.FindEntry(entry.Path); {
		case !ok:
			return fmt.Sprintf("%q was added", entry.Path)
		case entry.Sum != expectedEntry.Sum:
			return fmt.Sprintf("%q was changed", entry.Path)
		case entry.Kind != expectedEntry.Kind:
			return fmt.Sprintf("the mode of %q was changed", entry.Path)
		}
	}
	for _, expectedEntry := range expected {
		if _, ok := t.FindEntry(expectedEntry.Path); !ok {
			return fmt.Sprintf("%q was removed", expectedEntry.Path)
		}
	}
	return ""
}

// An UnsafeError reports a file that a tree must not contain.
type UnsafeError struct{ Path, Reason string }

func (e *UnsafeError) Error() string { return fmt.Sprintf("%.200q %s", e.Path, e.Reason) }
