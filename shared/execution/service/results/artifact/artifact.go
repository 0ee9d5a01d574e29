// Package artifact stores the artifacts of a workflow run.
//
// A [Set] holds their names, IDs and digests, and a [Store] their content: [Dir] on this machine, [Remote] across
// machines. An artifact is listed only after it is stored, and reading one that has changed since is an error.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/model/stream"
)

// Zip is the media type of every artifact but a single file that was uploaded as it is.
const Zip = "application/zip"

const maxNameBytes = 255

// The errors that a client can act on.
var (
	ErrExists   = errors.New("an artifact with this name already exists on the workflow run")
	ErrNotFound = errors.New("the workflow run has no artifact with this name")
)

// A Store holds the content of artifacts. It must be safe for concurrent use.
type Store interface {
	// StartUpload starts an upload in a location from which Put can rename it.
	StartUpload() (*blob.Upload, error)
	// Put moves a staged file into the store and sets a's location.
	Put(ctx context.Context, a *stream.Artifact, staged string) error
	// Get returns a file with an artifact's content, or an error if that has changed.
	Get(ctx context.Context, a stream.Artifact) (path string, err error)
	// Remove deletes an artifact's content where possible.
	Remove(a stream.Artifact)
}

// A Set is the artifacts of one workflow run that this process knows of. Concurrent jobs can share it.
type Set struct {
	store Store

	mu           sync.Mutex
	byName       map[string]stream.Artifact
	pendingNames map[string]bool
	lastID       int64
	newest       time.Time
}

// NewSet returns a set that starts with the records of earlier jobs, in any order. If independent jobs used the
// same name, the newest record wins.
func NewSet(store Store, inherited []stream.Artifact) (*Set, error) {
	s := &Set{store: store, byName: map[string]stream.Artifact{}, pendingNames: map[string]bool{}}
	// Machines share no counter, so each starts at a random ID, small enough for JavaScript and expressions to
	// print exactly.
	s.lastID = rand.Int64N(1 << 49)

	for _, a := range CompactRecords(inherited) {
		if err := CheckName(a.Name); err != nil {
			return nil, fmt.Errorf("result of an earlier job: %w", err)
		}
		s.byName[a.Name] = a
		s.newest = a.Created
		if a.Deleted {
			delete(s.byName, a.Name)
		}
	}
	return s, nil
}

// CompactRecords returns one record for each artifact, oldest first. A deletion supersedes the upload.
func CompactRecords(records []stream.Artifact) []stream.Artifact {
	byID := map[int64]stream.Artifact{}
	for _, a := range records {
		if !byID[a.ID].Deleted {
			byID[a.ID] = a
		}
	}
	return slices.SortedFunc(maps.Values(byID), compareByAge)
}

func compareByAge(a, b stream.Artifact) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
}

// CheckName rejects the names that the toolkit rejects, and others that are unsafe as a directory name or in a
// terminal.
func CheckName(name string) error {
	switch {
	case len(name) > maxNameBytes:
		return fmt.Errorf("artifact name %.40q... is longer than %d bytes", name, maxNameBytes)
	case strings.Trim(name, ". ") == "":
		return fmt.Errorf("artifact name %q cannot name a directory", name)
	case strings.ContainsAny(name, `"*/:<>?\|`) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf(`artifact name %q has a control character or one of " * / : < > ? \ |`, name)
	}
	return nil
}

// GetFileName returns the file name of an artifact that is saved without being extracted.
func GetFileName(a stream.Artifact) string {
	if a.MediaType == Zip && !strings.HasSuffix(strings.ToLower(a.Name), ".zip") {
		return a.Name + ".zip"
	}
	return a.Name
}

// List returns the artifacts, oldest first.
func (s *Set) List() []stream.Artifact {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.byName), compareByAge)
}

// Find returns the artifact of that name, or [ErrNotFound].
func (s *Set) Find(name string) (stream.Artifact, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, ok := s.byName[name]
	if !ok {
		return a, ErrNotFound
	}
	return a, nil
}

// StartUpload starts the upload of an artifact, or returns [ErrExists].
func (s *Set) StartUpload(name string) (*blob.Upload, error) {
	if _, err := s.Find(name); err == nil {
		return nil, ErrExists
	}
	return s.store.StartUpload()
}

// Add stores a staged file as the artifact that a describes, and returns its record.
//
// As on GitHub, the client's digest is used if it sends one. A wrong digest affects only that client's artifact.
func (s *Set) Add(ctx context.Context, a stream.Artifact, staged string) (_ stream.Artifact, err error) {
	if a.Digest == "" {
		if a.Digest, err = stream.ComputeFileDigest(staged); err != nil {
			return a, err
		}
	}
	if err := s.reserveName(&a); err != nil {
		return a, err
	}
	err = s.store.Put(ctx, &a, staged)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.pendingNames, a.Name)
	if err == nil {
		s.byName[a.Name] = a
	}
	return a, err
}

func (s *Set) reserveName(a *stream.Artifact) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.byName[a.Name]; ok || s.pendingNames[a.Name] {
		return ErrExists
	}
	s.pendingNames[a.Name] = true
	s.lastID++
	// An artifact is newer than every artifact that its job knows of, despite clock skew between machines.
	s.newest = slices.MaxFunc([]time.Time{time.Now().UTC(), s.newest.Add(time.Microsecond)}, time.Time.Compare)
	a.ID, a.Created = s.lastID, s.newest
	return nil
}

// Open returns a file that holds an artifact as it was uploaded.
func (s *Set) Open(ctx context.Context, a stream.Artifact) (path string, err error) {
	return s.store.Get(ctx, a)
}

// Delete removes the named artifact and returns the deletion record, or [ErrNotFound].
func (s *Set) Delete(name string) (stream.Artifact, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, ok := s.byName[name]
	if !ok {
		return a, ErrNotFound
	}
	delete(s.byName, name)
	s.store.Remove(a)
	a.Deleted = true
	return a, nil
}

func verifyDigest(path string, expected stream.Digest) error {
	actual, err := stream.ComputeFileDigest(path)
	if err == nil && actual != expected {
		err = fmt.Errorf("the content differs from what was uploaded: expected %s, got %s", expected.Abbreviate(), actual.Abbreviate())
	}
	return err
}
