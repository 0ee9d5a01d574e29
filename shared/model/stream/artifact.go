package stream

import "time"

// An Artifact is an upload that a job made or, if Deleted is set, removed.
// Jobs elsewhere learn of artifacts only through results, so the digest here
// is what binds a download to its producer.
type Artifact struct {
	ID      int64  `json:"id"`
	Name    string `json:"name"`
	Deleted bool   `json:"deleted,omitempty"`

	Size      int64     `json:"size"`
	Digest    Digest    `json:"digest"` // of the content
	MediaType string    `json:"media_type"`
	Created   time.Time `json:"created"`

	// Path is a file on this machine or, with Producer, an artifact of that Buildkite job.
	Path     string `json:"path"`
	Producer string `json:"producer,omitempty"`
}
