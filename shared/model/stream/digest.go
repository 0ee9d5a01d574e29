package stream

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"
)

// A Digest is "sha256:" followed by the hash of a record's canonical form: its JSON as this package writes
// it, without the digest. White space, escapes and key order in the input therefore do not matter.
type Digest string

// Abbreviate returns a prefix of d for use in messages.
func (d Digest) Abbreviate() string { return fmt.Sprintf("%.19s", string(d)) }

// RecordHeader is embedded in each record that has a digest.
type RecordHeader struct {
	Kind   kindField `json:"kind,omitzero"`
	Digest Digest    `json:"digest,omitempty"`
}

// kindField accepts and discards the `kind` of a record, which its Go type already implies.
type kindField struct{}

func (*kindField) UnmarshalJSON([]byte) error { return nil }

// GetDigest returns the record's digest.
func (s *RecordHeader) GetDigest() Digest { return s.Digest }

func (s *RecordHeader) header() *RecordHeader { return s }

// DigestedRecord is a record that has a digest.
type DigestedRecord interface {
	GetDigest() Digest
	header() *RecordHeader
}

var draftCounter atomic.Uint64

// SetDigest is [SetDigest] for a record of s. In a draft it assigns a serial number instead of a hash.
func (s *Stream) SetDigest(record DigestedRecord) {
	if s.SkipDigests {
		record.header().Digest = Digest("draft:" + strconv.FormatUint(draftCounter.Add(1), 10))
	} else {
		SetDigest(record)
	}
}

// SetDigest sets the digest of a finished record and returns the record.
func SetDigest[R DigestedRecord](record R) R {
	record.header().Digest = ""
	var content any = record
	if w, ok := content.(*Workflow); ok {
		content = &Workflow{Root: w.Root, Path: w.Path, Text: w.Text, Definition: w.Definition, IsSecondRun: w.IsSecondRun}
	}
	record.header().Digest = ComputeDigest(content)
	return record
}

// ComputeDigest returns the digest of the JSON encoding of v.
func ComputeDigest(v any) Digest {
	hash := sha256.New()
	if err := newEncoder(hash).Encode(v); err != nil {
		panic(err) // records hold only types that encode
	}
	return Digest("sha256:" + hex.EncodeToString(hash.Sum(nil)))
}

// ComputeFileDigest returns the digest of the content of the file at path, in constant memory.
func ComputeFileDigest(path string) (Digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Digest("sha256:" + hex.EncodeToString(hash.Sum(nil))), err
}

// newEncoder uses encoding/json v1, whose output defines the digests of format 1.
func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}
