package cache

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/gha-project/gha/shared/base/atomicfile"
)

const (
	lockFile = "lock"
	// usageFile caches the total size, which saves a walk of all entries for each new one. It is updated before an
	// entry is published, so a crash leaves it too high, never too low.
	usageFile = "usage"

	entryOverhead = 8 << 10 // a directory and a record
	lockTimeout   = time.Minute
)

// publishDraft evicts entries as needed and renames a finished draft to its final path.
func (d *Dir) publishDraft(ctx context.Context, draft string, entry record) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(d.Root, lockFile))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	if loadRecord(entry.dir).isIntact() {
		return ErrExists
	}
	if err := os.RemoveAll(entry.dir); err != nil { // a corrupt entry
		return err
	}
	if err := d.reserveSpace(entry.Size + entryOverhead); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(entry.dir), 0o700); err != nil {
		return err
	}
	return os.Rename(draft, entry.dir)
}

func (d *Dir) reserveSpace(size int64) error {
	path := filepath.Join(d.Root, usageFile)
	text, _ := os.ReadFile(path) // if it is missing, evict recomputes the usage
	used, err := strconv.ParseInt(string(text), 10, 64)
	isForeignFile := err != nil && len(text) > 0
	if err != nil || used+size > d.Limit {
		if used, err = d.evictEntries(size); err != nil {
			return err
		}
	}
	if isForeignFile {
		return nil
	}
	return atomicfile.WriteFile(path, strconv.AppendInt(nil, used+size, 10), 0o600)
}

type entryUsage struct {
	dir      string
	size     int64
	lastUsed time.Time
}

// evictEntries removes the least recently used entries if size more bytes would exceed the limit, and returns the
// remaining usage. It frees 2% more than necessary, so that a full cache is not walked for every small entry.
func (d *Dir) evictEntries(size int64) (used int64, err error) {
	entries := d.listEntries()
	for _, e := range entries {
		used += e.size
	}
	if used+size <= d.Limit {
		return used, nil
	}
	slices.SortFunc(entries, func(a, b entryUsage) int { return a.lastUsed.Compare(b.lastUsed) })
	for _, e := range entries {
		if used+size <= d.Limit-d.Limit/50 {
			break
		}
		if err = os.RemoveAll(e.dir); err == nil { // Windows refuses while it is read
			used -= e.size
			_ = os.Remove(filepath.Dir(e.dir)) // succeeds only if the group is empty
		}
	}
	if used+size <= d.Limit {
		return used, nil
	}
	return used, err
}

// listEntries returns every entry. One without an archive counts as never used.
func (d *Dir) listEntries() (all []entryUsage) {
	for _, group := range listSubdirs(filepath.Join(d.Root, entriesDir), isHashName) {
		for _, dir := range listSubdirs(group, isEntryName) {
			u := entryUsage{dir: dir, size: entryOverhead}
			if info, err := os.Stat(filepath.Join(dir, archiveFile)); err == nil {
				u.size, u.lastUsed = u.size+info.Size(), info.ModTime()
				// Find updates the record's time. The first release updated the archive's.
				if info, err := os.Stat(filepath.Join(dir, recordFile)); err == nil && info.ModTime().After(u.lastUsed) {
					u.lastUsed = info.ModTime()
				}
			}
			all = append(all, u)
		}
	}
	return all
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }

func isHashName(name string) bool { return len(name) == 2*hashSize && isHex(name) }

func isEntryName(name string) bool {
	keyPrefix, keyHash, _ := strings.Cut(name, "-")
	return isHex(keyPrefix) && isHashName(keyHash)
}

// listSubdirs returns the directories in dir whose names this package generates. Eviction leaves anything else alone.
func listSubdirs(dir string, isGeneratedName func(string) bool) (paths []string) {
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		if entry.IsDir() && isGeneratedName(entry.Name()) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}
