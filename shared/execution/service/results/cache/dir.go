package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/execution/service/results/blob"
)

// An entry is a directory, entries/GROUP/NAME, that is published atomically by a rename. GROUP is a hash of the
// repository, the scope and the version.
const (
	entriesDir  = "entries"
	draftsDir   = "drafts"
	archiveFile = blob.FileName
	recordFile  = "entry.json" // its time of modification is the entry's last use

	// NAME includes the first nameKeyBytes of the key, so that a prefix search opens few entries.
	nameKeyBytes = 80
	hashSize     = 16 // bytes
)

var errNoRoot = errors.New("there is no cache directory: set storage.cache-dir")

// A Dir is a [Store] in a directory. Readers take no lock.
type Dir struct {
	Root   string
	Limit  int64 // bytes, for all repositories together
	Access Access
}

// NewDir returns the store under root for a job with access, and removes the drafts of killed processes.
func NewDir(root string, limit int64, access Access) *Dir {
	if root != "" {
		tempdir.RemoveStale(filepath.Join(root, draftsDir))
	}
	return &Dir{root, limit, access}
}

// A record describes an entry. Repository and Scope are informational.
type record struct {
	Repository string    `json:"repository"`
	Scope      string    `json:"scope"`
	Key        string    `json:"key"`
	Size       int64     `json:"size"`
	Created    time.Time `json:"created"`
	// Checksum is the archive's CRC-32C. Entries that were saved without one are checked only by size.
	Checksum string `json:"crc32c,omitempty"`
	// Fingerprint is the result of readFingerprint for the archive when it was saved.
	Fingerprint string `json:"fingerprint,omitempty"`

	dir string
}

func (d *Dir) getGroupDir(scope, version string) string {
	return filepath.Join(d.Root, entriesDir, hashParts(d.Access.Repository, scope, version))
}

func hashParts(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		inner := sha256.Sum256([]byte(part))
		sum.Write(inner[:])
	}
	return hex.EncodeToString(sum.Sum(nil)[:hashSize])
}

func encodeKeyPrefix(key string) string {
	return hex.EncodeToString([]byte(key[:min(len(key), nameKeyBytes)]))
}

func formatEntryName(key string) string { return encodeKeyPrefix(key) + "-" + hashParts(key) }

// loadRecord returns the entry in dir, or nil if it is missing, damaged or being evicted.
func loadRecord(dir string) *record {
	r := &record{dir: dir}
	text, err := os.ReadFile(filepath.Join(dir, recordFile))
	if err != nil || json.Unmarshal(text, r) != nil {
		return nil
	}
	if info, err := os.Stat(filepath.Join(dir, archiveFile)); err != nil || info.Size() != r.Size {
		return nil
	}
	return r
}

// isRestorable is isIntact, but does not read an archive that was not modified since it was saved.
// It cannot detect corruption below the file system. Create does, when a job saves the key after a failed extraction.
func (r *record) isRestorable() bool {
	isUnmodified := r != nil && r.Fingerprint != "" && r.Fingerprint == readFingerprint(filepath.Join(r.dir, archiveFile))
	return isUnmodified || r.isIntact()
}

// isIntact reports whether r is non-nil and its archive matches its checksum. It reads the whole archive.
func (r *record) isIntact() bool {
	if r == nil || r.Checksum == "" {
		return r != nil
	}
	checksum, err := computeChecksum(filepath.Join(r.dir, archiveFile))
	return err == nil && checksum == r.Checksum
}

// computeChecksum uses a CRC because it detects corruption at memory speed. A cryptographic hash would add
// nothing: whoever can write the archive can also write the record.
func computeChecksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	checksum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, err = io.CopyBuffer(checksum, io.LimitReader(file, math.MaxInt64), make([]byte, 256<<10)) // File.WriteTo would ignore the buffer
	return hex.EncodeToString(checksum.Sum(nil)), err
}

// Find implements [Store]. As on GitHub, every key is tried in one scope before any is in the next.
func (d *Dir) Find(_ context.Context, keys []string, version string) (*Hit, error) {
	if d.Root == "" {
		return nil, errNoRoot
	}
	for _, scope := range d.Access.Scopes {
		found, err := searchGroup(d.getGroupDir(scope, version), keys)
		if err != nil {
			return nil, err
		}
		if found != nil {
			archive := filepath.Join(found.dir, archiveFile)
			_ = os.Chtimes(filepath.Join(found.dir, recordFile), time.Time{}, time.Now()) // a cache that is mounted read-only still serves
			serve := func(w http.ResponseWriter, r *http.Request) { blob.Serve(w, r, archive) }
			return &Hit{found.Key, http.HandlerFunc(serve)}, nil
		}
	}
	return nil, nil
}

// searchGroup returns, for the first key that matches, the intact entry with that key or else the newest with that
// prefix.
func searchGroup(group string, keys []string) (_ *record, err error) {
	var entries []os.DirEntry
	for i, key := range keys {
		if exact := loadRecord(filepath.Join(group, formatEntryName(key))); exact.isRestorable() {
			return exact, nil
		}
		if i == 0 {
			if entries, err = os.ReadDir(group); errors.Is(err, fs.ErrNotExist) {
				return nil, nil
			} else if err != nil {
				return nil, err
			}
		}
		var candidates []*record
		prefix := encodeKeyPrefix(key)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			r := loadRecord(filepath.Join(group, entry.Name()))
			if r != nil && strings.HasPrefix(r.Key, key) && r.Key != key {
				candidates = append(candidates, r)
			}
		}
		slices.SortStableFunc(candidates, func(a, b *record) int { return b.Created.Compare(a.Created) })
		if index := slices.IndexFunc(candidates, (*record).isRestorable); index >= 0 {
			return candidates[index], nil
		}
	}
	return nil, nil
}

// Create implements [Store]. Of several jobs that save one key at once, the first to commit wins.
func (d *Dir) Create(_ context.Context, key, version string) (Draft, error) {
	if d.Root == "" {
		return nil, errNoRoot
	}
	scope := d.Access.Scopes[0]
	entry := record{Repository: d.Access.Repository, Scope: scope, Key: key}
	entry.dir = filepath.Join(d.getGroupDir(scope, version), formatEntryName(key))
	if loadRecord(entry.dir).isIntact() {
		return nil, ErrExists
	}
	upload, err := blob.Create(filepath.Join(d.Root, draftsDir), d.Limit-entryOverhead)
	if err != nil {
		return nil, err
	}
	upload.EnableChecksum()
	return &draft{upload, d, entry}, nil
}

type draft struct {
	*blob.Upload
	store *Dir
	entry record
}

func (d *draft) Commit(ctx context.Context, size int64) (int64, error) {
	if err := d.Finish(size, true); err != nil {
		return 0, err
	}
	d.entry.Size, d.entry.Checksum, d.entry.Created = size, fmt.Sprintf("%08x", d.GetChecksum()), time.Now().UTC()
	// The kernel's timestamps are coarse: without this, a write in the same tick would keep the fingerprint.
	if err := os.Chtimes(d.Path(), time.Time{}, d.entry.Created); err != nil {
		return 0, err
	}
	d.entry.Fingerprint = readFingerprint(d.Path())
	text, err := json.Marshal(d.entry)
	if err != nil {
		return 0, err
	}
	dir := filepath.Dir(d.Path())
	if err := os.WriteFile(filepath.Join(dir, recordFile), text, 0o600); err != nil {
		return 0, err
	}
	// The kernel's timestamps are too coarse to order against those that Find sets.
	if err := os.Chtimes(filepath.Join(dir, recordFile), time.Time{}, d.entry.Created); err != nil {
		return 0, err
	}
	return d.entry.Created.UnixMilli(), d.store.publishDraft(ctx, dir, d.entry)
}
