// Package cache stores the entries that actions save between runs.
//
// [ComputeAccess] computes, by GitHub's rules, which entries a job may read and write. A [Store] serves one job: [Dir]
// from a directory that many processes can share, [Remote] from another service with the same protocol.
package cache

import (
	"context"
	"errors"
	"net/http"
)

// ErrExists means that the job's own scope has the entry already. Entries never change.
var ErrExists = errors.New("a cache entry with this key, version and scope already exists")

// A Store is one job's view of the cache. It must be safe for concurrent use.
type Store interface {
	// Find returns the best entry for a key and the restore keys after it, or nil.
	Find(ctx context.Context, keys []string, version string) (*Hit, error)
	// Create starts an entry, or returns [ErrExists].
	Create(ctx context.Context, key, version string) (Draft, error)
}

// A Hit is an entry that was found.
type Hit struct {
	Key     string
	Content http.Handler // serves the blob requests that read it
}

// A Draft is an unpublished entry. It serves the blob requests that upload its content.
type Draft interface {
	http.Handler
	// Commit publishes the entry if the upload is complete and has size bytes.
	Commit(ctx context.Context, size int64) (id int64, err error)
	// Discard removes the draft's temporary files, whether or not it was committed.
	Discard()
}
