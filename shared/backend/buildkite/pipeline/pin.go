package pipeline

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/gha-project/gha/shared/model/stream"
)

// The subdirectories of an import's artifacts. Each artifact's name starts with its digest.
const (
	ProgramDir = "bin"
	InputDir   = "in"
	StageDir   = "stage"
)

// A Pin is the root of trust of a step. It is part of the step's command.
type Pin struct {
	// ImporterID is the UUID of the job that uploaded the runtime, the plans and the event.
	ImporterID string
	// ImportTag distinguishes the imports of one job. It is [AbbreviateDigest] of the importer's record.
	ImportTag string
	Record    stream.Digest
	Subject   stream.Digest // see [Step.SubjectDigest]
	// StageID is the UUID of the job that uploaded the record, or "" if the importer did.
	StageID string
}

// FormatHex returns digest as it appears in commands and paths.
func FormatHex(digest stream.Digest) string { return strings.TrimPrefix(string(digest), "sha256:") }

// AbbreviateDigest returns the first eight hex digits of digest.
func AbbreviateDigest(digest stream.Digest) string { return fmt.Sprintf("%.8s", FormatHex(digest)) }

// ArtifactPath returns the path of the import's artifact name in subdirectory.
func (p Pin) ArtifactPath(subdirectory, name string) string {
	return p.artifactRoot() + "/" + subdirectory + "/" + name
}

func (p Pin) artifactRoot() string { return "gha/" + p.ImportTag }

func (p Pin) String() string {
	text := p.ImporterID + ":" + encodeDigest(p.Record) + ":" + encodeDigest(p.Subject)
	if p.StageID != "" {
		text += ":" + p.ImportTag + ":" + p.StageID
	}
	return text
}

// encodeDigest uses base64, which is a third shorter than hex. Every step's command has two digests.
func encodeDigest(digest stream.Digest) string {
	sum, _ := hex.DecodeString(FormatHex(digest))
	return base64.RawURLEncoding.EncodeToString(sum)
}

func decodeDigest(text string) stream.Digest {
	sum, _ := base64.RawURLEncoding.DecodeString(text) // FindPin has matched the alphabet and length
	return stream.Digest(fmt.Sprintf("sha256:%x", sum))
}

// FindPin returns the pin in text, which is a step's command or the value of --step.
func FindPin(text string) (Pin, error) {
	const uuid, digest = `([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`, `([\w-]{43})`
	match := regexp.MustCompile(uuid + `:` + digest + `:` + digest + `(?::([0-9a-f]{8}):` + uuid + `)?`).FindStringSubmatch(text)
	if match == nil {
		return Pin{}, errors.New("expected a step pin that gha upload generated")
	}
	record := decodeDigest(match[2])
	return Pin{
		ImporterID: match[1], ImportTag: cmp.Or(match[4], AbbreviateDigest(record)),
		Record: record, Subject: decodeDigest(match[3]), StageID: match[5],
	}, nil
}
