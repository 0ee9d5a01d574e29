package cache

import "github.com/gha-project/gha/shared/execution/service/results/twirp"

// The routes of version 2 of the cache protocol. They and the messages follow
// packages/cache/src/generated/results/api/v1/cache.ts in actions/toolkit.
const (
	service = "/twirp/github.actions.results.api.v1.CacheService/"

	FindRoute   = service + "GetCacheEntryDownloadURL"
	CreateRoute = service + "CreateCacheEntry"
	CommitRoute = service + "FinalizeCacheEntryUpload"
)

// A FindRequest looks for an entry.
type FindRequest struct {
	Key         string   `json:"key" proto:"2"`
	RestoreKeys []string `json:"restore_keys,omitempty" proto:"3"`
	Version     string   `json:"version" proto:"4"`
}

// A FindResponse is not OK for a miss.
type FindResponse struct {
	OK         bool   `json:"ok" proto:"1"`
	URL        string `json:"signed_download_url" proto:"2"`
	MatchedKey string `json:"matched_key" proto:"3"`
}

// A CreateRequest starts an entry.
type CreateRequest struct {
	Key     string `json:"key" proto:"2"`
	Version string `json:"version" proto:"3"`
}

// A CreateResponse has the upload URL or an error message.
type CreateResponse struct {
	OK      bool   `json:"ok" proto:"1"`
	URL     string `json:"signed_upload_url" proto:"2"`
	Message string `json:"message,omitempty" proto:"3"`
}

// A CommitRequest publishes an entry.
type CommitRequest struct {
	Key     string      `json:"key" proto:"2"`
	Size    twirp.Int64 `json:"size_bytes" proto:"3"`
	Version string      `json:"version" proto:"4"`
}

// A CommitResponse has the entry's ID or an error message.
type CommitResponse struct {
	OK      bool        `json:"ok" proto:"1"`
	ID      twirp.Int64 `json:"entry_id" proto:"2"`
	Message string      `json:"message,omitempty" proto:"3"`
}
