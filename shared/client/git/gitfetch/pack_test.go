package gitfetch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/gha-project/gha/shared/base/filetree"
)

// encodePackEntry returns one packfile entry whose header has declaredSize.
func encodePackEntry(kind plumbing.ObjectType, declaredSize int, deltaBase, content []byte) []byte {
	var buffer bytes.Buffer
	buffer.WriteByte(0x80 | byte(kind)<<4 | byte(declaredSize&15))
	buffer.Write(binary.AppendUvarint(nil, uint64(declaredSize>>4)))
	buffer.Write(deltaBase)
	compressor := zlib.NewWriter(&buffer)
	_, _ = compressor.Write(content)
	compressor.Close()
	return buffer.Bytes()
}

func encodePack(declaredCount int, entries ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(declaredCount)), slices.Concat(entries...)...)
}

func TestReadPack_RefusesDeclaredSizeOverLimit(t *testing.T) {
	blob := encodePackEntry(plumbing.BlobObject, 1, nil, []byte("x"))
	base := plumbing.ComputeHash(plumbing.BlobObject, []byte("x"))
	delta := binary.AppendUvarint([]byte{1}, 1<<40)
	for name, test := range map[string]struct {
		pack     []byte
		expected string
	}{
		"object count": {encodePack(1 << 30), "200000 files"},
		"file size":    {encodePack(1, encodePackEntry(plumbing.BlobObject, 1<<30, nil, nil)), "128 MiB"},
		"delta result": {encodePack(2, blob, encodePackEntry(plumbing.REFDeltaObject, len(delta), base[:], delta)), "128 MiB"},
	} {
		if _, err := readPack(bytes.NewReader(test.pack), t.TempDir(), ""); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s: expected ErrRefused with %q, got %v", name, test.expected, err)
		}
	}
}

// The two blobs that the trees of these tests refer to.
var (
	blobA = plumbing.ComputeHash(plumbing.BlobObject, []byte("a"))
	blobB = plumbing.ComputeHash(plumbing.BlobObject, []byte("b"))
)

// exportTree exports a commit whose root is treeObject into a new directory.
func exportTree(t *testing.T, treeObject []byte) (Export, *os.Root, error) {
	t.Helper()
	commit := fmt.Appendf(nil, "tree %s\n", plumbing.ComputeHash(plumbing.TreeObject, treeObject))
	data := encodePack(4,
		encodePackEntry(plumbing.CommitObject, len(commit), nil, commit),
		encodePackEntry(plumbing.TreeObject, len(treeObject), nil, treeObject),
		encodePackEntry(plumbing.BlobObject, 1, nil, []byte("a")),
		encodePackEntry(plumbing.BlobObject, 1, nil, []byte("b")))
	pack, err := readPack(bytes.NewReader(data), t.TempDir(), plumbing.ComputeHash(plumbing.CommitObject, commit).String())
	if err != nil {
		t.Fatal(err)
	}
	defer pack.Close()
	root, err := os.OpenRoot(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { root.Close() })
	writer := filetree.NewWriter(root)
	defer writer.Close()
	export, err := pack.Export(writer)
	return export, root, err
}

// scanExport returns the tree under root, which export describes.
func scanExport(root *os.Root, export Export, newWriter func(filetree.Entry) io.Writer) (filetree.Tree, error) {
	paths, err := filetree.ListFiles(root, nil)
	if err != nil {
		return nil, err
	}
	return filetree.Scanner{Executables: export.Tree.ListExecutables(), WrittenTree: export.Tree, Tee: newWriter}.ReadTree(root, paths)
}

func verifyExport(revision string, proof []byte, export Export, root *os.Root) error {
	_, err := VerifyProof(revision, proof, export.Tree, func(newWriter func(filetree.Entry) io.Writer) error {
		_, err := scanExport(root, export, newWriter)
		return err
	})
	return err
}

func TestVerifyProof_RejectsOtherFiles(t *testing.T) {
	genuine, genuineRoot, err := exportTree(t, fmt.Appendf(nil, "100644 a\x00%[1]s120000 link\x00%[1]s", blobA[:]))
	if err := errors.Join(err, verifyExport(genuine.Commit, genuine.Proof, genuine, genuineRoot)); err != nil {
		t.Fatal(err)
	}
	for length := range len(genuine.Proof) {
		if err := verifyExport(genuine.Commit, genuine.Proof[:length], genuine, genuineRoot); !errors.Is(err, ErrProofMismatch) {
			t.Fatalf("proof truncated to %d bytes: expected ErrProofMismatch, got %v", length, err)
		}
	}
	for name, format := range map[string]string{
		"content":      "100644 a\x00%[2]s120000 link\x00%[1]s",
		"mode":         "100755 a\x00%[1]s120000 link\x00%[1]s",
		"name":         "100644 b\x00%[1]s120000 link\x00%[1]s",
		"link target":  "100644 a\x00%[1]s120000 link\x00%[2]s",
		"link as file": "100644 a\x00%[1]s100644 link\x00%[1]s",
		"added file":   "100644 a\x00%[1]s120000 link\x00%[1]s100644 z\x00%[2]s",
		"removed file": "100644 a\x00%[1]s",
	} {
		forged, forgedRoot, err := exportTree(t, fmt.Appendf(nil, format, blobA[:], blobB[:]))
		if err != nil {
			t.Fatal(err)
		}
		for _, proof := range [][]byte{genuine.Proof, forged.Proof, slices.Concat(genuine.Proof, forged.Proof)} {
			if err := verifyExport(genuine.Commit, proof, forged, forgedRoot); !errors.Is(err, ErrProofMismatch) {
				t.Errorf("%s: expected ErrProofMismatch, got %v", name, err)
			}
		}
	}
}

// For any tree object, the exported tree equals the files on disk, and its proof verifies.
func FuzzExport(f *testing.F) {
	f.Add(fmt.Appendf(nil, "100755 a\x00%[1]s120000 b\x00%[1]s100644 .gitattributes\x00%[1]s", blobA[:]))
	f.Fuzz(func(t *testing.T, treeObject []byte) {
		export, root, exportErr := exportTree(t, treeObject)
		actual, err := scanExport(root, export, nil)
		if err != nil || actual.ComputeDigest() != export.Tree.ComputeDigest() {
			t.Errorf("Export returned %v, but %s (error %v)", exportErr, actual.DescribeDifference(export.Tree), err)
		}
		if err := verifyExport(export.Commit, export.Proof, export, root); exportErr == nil && err != nil {
			t.Errorf("the proof of the export does not verify: %v", err)
		}
	})
}
