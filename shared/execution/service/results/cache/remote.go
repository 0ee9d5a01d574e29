package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
)

const callTimeout = 30 * time.Second

// A Remote is a [Store] that forwards to another cache service, which enforces scopes. The job sees neither that
// service's token nor its signed URLs, and needs no network access of its own.
type Remote struct {
	URL   string
	Token string
	// Renew returns a new token when the service rejects one, which may have expired during a long job.
	Renew func(context.Context) (string, error)

	mu sync.Mutex // for Token
}

// Find implements [Store].
func (r *Remote) Find(ctx context.Context, keys []string, version string) (*Hit, error) {
	var response FindResponse
	if err := r.callService(ctx, FindRoute, FindRequest{keys[0], keys[1:], version}, &response); err != nil || !response.OK {
		return nil, err
	}
	content, err := newBlobProxy(response.URL)
	if err != nil {
		return nil, err
	}
	return &Hit{response.MatchedKey, content}, nil
}

// Create implements [Store].
func (r *Remote) Create(ctx context.Context, key, version string) (Draft, error) {
	var response CreateResponse
	err := r.callService(ctx, CreateRoute, CreateRequest{key, version}, &response)
	switch {
	case hasCode(err, twirp.AlreadyExists), err == nil && !response.OK && response.Message == "":
		return nil, ErrExists
	case err != nil:
		return nil, err
	case !response.OK:
		return nil, errors.New(response.Message)
	}
	content, err := newBlobProxy(response.URL)
	if err != nil {
		return nil, err
	}
	return &remoteDraft{content, r, CommitRequest{Key: key, Version: version}}, nil
}

type remoteDraft struct {
	http.Handler
	store   *Remote
	request CommitRequest
}

func (d *remoteDraft) Commit(ctx context.Context, size int64) (int64, error) {
	var response CommitResponse
	d.request.Size = twirp.Int64(size)
	err := d.store.callService(ctx, CommitRoute, d.request, &response)
	if err == nil && !response.OK {
		err = errors.New(cmp.Or(response.Message, "the cache service did not accept the entry"))
	}
	return int64(response.ID), err
}

// Discard has nothing to do: the protocol leaves a draft to expire.
func (d *remoteDraft) Discard() {}

func (r *Remote) callService(ctx context.Context, route string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	client := httpclient.New(httpclient.Options{Redirects: httpclient.NoRedirects})
	address := strings.TrimSuffix(r.URL, "/") + route
	r.mu.Lock()
	token := r.Token
	r.mu.Unlock()
	err := twirp.Call(ctx, client, address, token, in, out)
	if !hasCode(err, twirp.Unauthenticated) {
		return err
	}
	if token, err = r.renewToken(ctx, token); err != nil {
		return err
	}
	return twirp.Call(ctx, client, address, token, in, out)
}

// renewToken calls Renew once for all the calls that failed with rejectedToken.
func (r *Remote) renewToken(ctx context.Context, rejectedToken string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Token == rejectedToken {
		token, err := r.Renew(ctx)
		if err != nil {
			return "", err
		}
		r.Token = token
	}
	return r.Token, nil
}

func hasCode(err error, code twirp.Code) bool {
	twirpErr, ok := errors.AsType[*twirp.Error](err)
	return ok && twirpErr.Code == code
}

// newBlobProxy forwards blob requests to a signed URL. Only the block parameters of the caller's URL are
// forwarded.
func newBlobProxy(signed string) (http.Handler, error) {
	target, err := url.Parse(signed)
	if err != nil || target.Host == "" {
		return nil, errors.New("the cache service gave no usable URL")
	}
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			forwarded := *target
			for _, name := range []string{"comp", "blockid"} {
				if value := r.In.URL.Query().Get(name); value != "" {
					forwarded.RawQuery = strings.TrimPrefix(forwarded.RawQuery+"&"+name+"="+url.QueryEscape(value), "&")
				}
			}
			r.Out.URL, r.Out.Host = &forwarded, ""
		},
		ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			blob.WriteError(w, &blob.Error{Status: http.StatusServiceUnavailable, Code: "ServerBusy", Message: fmt.Sprint("cache service: ", err)})
		},
	}, nil
}
