package results

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
)

// The limits are GitHub's.
const (
	maxKeys      = 10
	maxKeyLength = 512
)

// A draft is the latest attempt to save one entry. It is committed once, even if the client retries.
type draft struct {
	cache.Draft

	commit sync.Once
	id     int64
	err    error
}

func checkKeys(version string, keys ...string) error {
	switch {
	case version == "" || keys[0] == "":
		return twirp.Errorf(twirp.InvalidArgument, "a cache entry needs a key and a version")
	case len(keys) > maxKeys+1: // BuildKit repeats the key among the restore keys
		return twirp.Errorf(twirp.InvalidArgument, "a search takes at most %d restore keys", maxKeys)
	}
	for _, key := range keys {
		if utf8.RuneCountInString(key) > maxKeyLength || strings.Contains(key, ",") || !utf8.ValidString(key) {
			return twirp.Errorf(twirp.InvalidArgument, "cache key %.40q must be text of at most %d characters, without commas", key, maxKeyLength)
		}
	}
	return nil
}

func (s *Service) findCache(r *http.Request, request cache.FindRequest) (response cache.FindResponse, err error) {
	keys := append([]string{request.Key}, request.RestoreKeys...)
	if err := checkKeys(request.Version, keys...); err != nil {
		return response, err
	}
	if mode := s.opts.Access.Mode; !mode.AllowsRead() {
		// Clients recognize this error, and the one for a write, by its first three words.
		return response, twirp.Errorf(twirp.PermissionDenied, "cache read denied: the job's cache-mode is %s", mode)
	}
	hit, err := s.opts.Cache.Find(r.Context(), keys, request.Version)
	if err != nil {
		s.warnOnce("the cache is unavailable, which counts as a miss: " + err.Error())
	}
	if hit == nil {
		return response, nil
	}
	return cache.FindResponse{OK: true, URL: s.createSignedURL(r, hit.Content), MatchedKey: hit.Key}, nil
}

func (s *Service) createCache(r *http.Request, request cache.CreateRequest) (response cache.CreateResponse, err error) {
	if err := checkKeys(request.Version, request.Key); err != nil {
		return response, err
	}
	if mode := s.opts.Access.Mode; !mode.AllowsWrite() {
		return cache.CreateResponse{Message: "cache write denied: the job's cache-mode is " + string(mode)}, nil
	}
	created, err := s.opts.Cache.Create(r.Context(), request.Key, request.Version)
	if errors.Is(err, cache.ErrExists) {
		return response, twirp.Errorf(twirp.AlreadyExists, "%v", err)
	} else if err != nil {
		// Most clients ignore the message and report a conflict with another job.
		s.warnOnce("the cache entry is not saved: " + err.Error())
		return response, nil
	}

	s.mu.Lock()
	previous := s.drafts[request]
	s.drafts[request] = &draft{Draft: created}
	s.mu.Unlock()
	if previous != nil {
		previous.Discard()
	}
	return cache.CreateResponse{OK: true, URL: s.createSignedURL(r, created)}, nil
}

func (s *Service) commitCache(_ *http.Request, request cache.CommitRequest) (response cache.CommitResponse, err error) {
	s.mu.Lock()
	d := s.drafts[cache.CreateRequest{Key: request.Key, Version: request.Version}]
	s.mu.Unlock()
	if d == nil {
		return response, twirp.Errorf(twirp.NotFound, "this job is not saving a cache entry with the key %.80q", request.Key)
	}
	d.commit.Do(func() {
		defer d.Discard()
		if d.id, d.err = d.Commit(s.ctx, int64(request.Size)); errors.Is(d.err, cache.ErrExists) {
			d.err = nil // another job saved the key first
		}
	})
	if d.err != nil {
		return response, twirp.Errorf(twirp.FailedPrecondition, "the cache entry is not saved: %v", d.err)
	}
	return cache.CommitResponse{OK: true, ID: twirp.Int64(d.id)}, nil
}
