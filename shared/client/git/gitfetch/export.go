package gitfetch

import (
	"crypto/sha256"
	"encoding/hex"
	"io"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gha-project/gha/shared/base/filetree"
)

// An Export describes the files that [Pack.Export] wrote.
type Export struct {
	Commit string
	Tree   filetree.Tree
	// Proof holds the Git objects that link the requested revision to the blob hash of each file. See [VerifyProof].
	Proof []byte
}

// Export writes the files of the commit as GitHub's archive has them, plus all its workflows.
// It writes nothing unless the whole tree is safe and within the limits.
func (p *Pack) Export(writer *filetree.Writer) (Export, error) {
	var proof []byte
	isInProof := map[plumbing.Hash]bool{}
	files, err := listFiles(p.revision, func(hash plumbing.Hash) (object, error) {
		location := p.objects[hash]
		content, err := p.readContent(location)
		if !isInProof[hash] {
			isInProof[hash] = true
			proof = appendObject(proof, object{location.kind, content})
		}
		return object{location.kind, content}, err
	})
	if err != nil {
		return Export{}, err
	}
	if err := p.setFileSizes(files); err != nil {
		return Export{}, err
	}
	for index, entry := range files.tree {
		blob, hash := p.objects[files.blobs[entry.Path]], sha256.New()
		if err := writer.WriteEntry(entry, io.TeeReader(io.NewSectionReader(p.file, blob.offset, blob.size), hash)); err != nil {
			return Export{}, err
		}
		if entry.Kind != filetree.Link {
			files.tree[index].Sum = hex.EncodeToString(hash.Sum(nil))
		}
	}
	return Export{Commit: files.commit.String(), Tree: files.tree, Proof: proof}, nil
}

// setFileSizes sets the Size of each regular file, and checks the sizes against the limits.
func (p *Pack) setFileSizes(files *listing) error {
	for index, entry := range files.tree {
		if entry.Kind == filetree.Link {
			continue
		}
		blob := p.objects[files.blobs[entry.Path]]
		if blob.kind != plumbing.BlobObject {
			return newMissingObjectError(plumbing.BlobObject, files.blobs[entry.Path])
		}
		if err := files.addSize(blob.size); err != nil {
			return err
		}
		files.tree[index].Size = blob.size
	}
	return nil
}
