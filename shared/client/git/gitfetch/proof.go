package gitfetch

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // the hash function of Git objects
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gha-project/gha/shared/base/filetree"
)

// ErrProofMismatch means that a proof does not link a revision to a tree.
var ErrProofMismatch = errors.New("the files are not those of the commit")

// appendObject appends the encoding that Git hashes: "KIND SIZE", NUL and the content.
func appendObject(proof []byte, o object) []byte {
	return append(fmt.Appendf(proof, "%s %d\x00", o.kind, len(o.content)), o.content...)
}

// parseProof returns the objects before the first malformed one, by their computed hashes.
func parseProof(proof []byte) map[plumbing.Hash]object {
	objects := map[plumbing.Hash]object{}
	for {
		header, rest, hasHeader := bytes.Cut(proof, []byte{0})
		kindName, sizeText, _ := strings.Cut(string(header), " ")
		kind, kindErr := plumbing.ParseObjectType(kindName)
		size, sizeErr := strconv.Atoi(sizeText)
		if !hasHeader || kindErr != nil || sizeErr != nil || size < 0 || size > len(rest) {
			return objects
		}
		objects[plumbing.ComputeHash(kind, rest[:size])] = object{kind, rest[:size]}
		proof = rest[size:]
	}
}

// VerifyProof checks that tree has exactly the files that [Pack.Export] writes for revision, and returns
// the commit of revision. Neither proof nor tree has to be trusted.
//
// scan must read each regular file of tree, copy its content to the writer that newWriter returns, and
// fail unless the content matches tree. VerifyProof returns that error, or else [ErrProofMismatch].
func VerifyProof(revision string, proof []byte, tree filetree.Tree, scan func(newWriter func(filetree.Entry) io.Writer) error) (commit string, err error) {
	blobHashers := map[string]hash.Hash{}
	err = scan(func(entry filetree.Entry) io.Writer {
		hasher := sha1.New() //nolint:gosec // see the import
		fmt.Fprintf(hasher, "blob %d\x00", entry.Size)
		blobHashers[entry.Path] = hasher
		return hasher
	})
	if err != nil {
		return "", err
	}
	objects := parseProof(proof)
	files, err := listFiles(plumbing.NewHash(revision), func(hash plumbing.Hash) (object, error) { return objects[hash], nil })
	if err != nil || len(files.tree) != len(tree) {
		return "", ErrProofMismatch
	}
	for index, expected := range files.tree {
		actual := tree[index]
		hasSameContent := actual.Sum == expected.Sum
		if expected.Kind != filetree.Link {
			hasher := blobHashers[expected.Path]
			hasSameContent = hasher != nil && plumbing.Hash(hasher.Sum(nil)) == files.blobs[expected.Path]
		}
		if actual.Path != expected.Path || actual.Kind != expected.Kind || !hasSameContent {
			return "", ErrProofMismatch
		}
	}
	return files.commit.String(), nil
}
