// Package results is the service that actions call for artifacts and caches.
//
// It implements GitHub's protocols, so any current client works. Each job gets its own [Service] on loopback, with
// a token that is valid only for that service. [Options] fix what the job can access; no request can extend that.
// Starting a service only opens a socket: no file is accessed before the first request.
package results

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
	"github.com/gha-project/gha/shared/model/stream"
)

// Options define what one job can access.
type Options struct {
	Artifacts *artifact.Set
	Cache     cache.Store
	// Access has the mode, which the service enforces, and the scopes, which it only reports in the token.
	Access cache.Access
	// Warn reports an error that the client treats as a cache miss.
	Warn func(message string)
}

// A Service serves one job.
type Service struct {
	opts   Options
	token  string
	server http.Server
	addr   *net.TCPAddr

	// ctx lasts until Close. Slow operations use it instead of the request's context, so that a client that times
	// out and retries finds them still running.
	ctx            context.Context
	cancel         context.CancelFunc
	activeRequests sync.WaitGroup

	mu      sync.Mutex
	closed  bool
	blobs   map[string]signedBlob // by path
	uploads map[string]*upload
	drafts  map[cache.CreateRequest]*draft
	changes []stream.Artifact
	warned  sync.Map // by message
}

// A signedBlob is accessible to anyone with its URL, because blob clients send no token.
type signedBlob struct {
	signature string
	content   http.Handler
}

// Start starts a service. It takes no context, because the last steps of a cancelled job still upload;
// [Service.Close] stops it.
func Start(opts Options) (*Service, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("results service: %w", err)
	}
	s := &Service{
		opts: opts, token: newToken(opts.Access), addr: listener.Addr().(*net.TCPAddr),
		blobs: map[string]signedBlob{}, uploads: map[string]*upload{}, drafts: map[cache.CreateRequest]*draft{},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.server.Handler, s.server.ErrorLog = http.HandlerFunc(s.serveRequest), log.New(io.Discard, "", 0)
	go func() { _ = s.server.Serve(listener) }() // until Close
	return s, nil
}

// Port returns the port on 127.0.0.1. It can be forwarded, because responses use the address from the client's
// request.
func (s *Service) Port() int { return s.addr.Port }

// Token returns the job's token, for masking.
func (s *Service) Token() string { return s.token }

// Env returns the environment variables through which actions find the service.
func (s *Service) Env() map[string]string {
	url := "http://" + s.addr.String() + "/"
	return map[string]string{
		"ACTIONS_RUNTIME_TOKEN":    s.token,
		"ACTIONS_RESULTS_URL":      url,
		"ACTIONS_CACHE_SERVICE_V2": "True",
		"ACTIONS_CACHE_MODE":       string(s.opts.Access.Mode),
		// Current clients check that these are set. Retired clients call them and get an explanatory error.
		"ACTIONS_CACHE_URL":   url,
		"ACTIONS_RUNTIME_URL": url,
	}
}

// Close stops the service and discards unfinished uploads. It returns the job's artifact uploads and deletions in
// chronological order.
func (s *Service) Close() []stream.Artifact {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.cancel()
	_ = s.server.Close() // a close error needs no handling
	s.activeRequests.Wait()
	for _, u := range s.uploads {
		u.blob.Discard()
	}
	for _, d := range s.drafts {
		d.Discard()
	}
	return s.changes
}

func (s *Service) serveRequest(w http.ResponseWriter, r *http.Request) {
	if !s.beginRequest() {
		return
	}
	defer s.activeRequests.Done()
	r.URL.Path = path.Clean("/" + r.URL.Path) // some clients double the slash that ends our URL
	switch {
	case strings.HasPrefix(r.URL.Path, blobRoute):
		s.serveBlob(w, r)
	case !s.isAuthorized(r):
		twirp.WriteError(w, twirp.Errorf(twirp.Unauthenticated, "the token is not this job's"))
	case strings.HasPrefix(r.URL.Path, "/_apis/"):
		s.serveRetiredProtocol(w, r)
	default:
		s.serveTwirp(w, r)
	}
}

func (s *Service) beginRequest() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.activeRequests.Add(1)
	}
	return !s.closed
}

// warnOnce deduplicates warnings, because some clients make thousands of calls.
func (s *Service) warnOnce(message string) {
	if _, isDuplicate := s.warned.LoadOrStore(message, true); !isDuplicate {
		s.opts.Warn(message)
	}
}

func (s *Service) isAuthorized(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && isEqualConstantTime(token, s.token)
}

func isEqualConstantTime(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

func (s *Service) serveTwirp(w http.ResponseWriter, r *http.Request) {
	const artifacts = "POST /twirp/github.actions.results.api.v1.ArtifactService/"
	switch route := r.Method + " " + r.URL.Path; route {
	case artifacts + "CreateArtifact":
		twirp.Serve(w, r, s.createArtifact)
	case artifacts + "FinalizeArtifact":
		twirp.Serve(w, r, s.finalizeArtifact)
	case artifacts + "ListArtifacts":
		twirp.Serve(w, r, s.listArtifacts)
	case artifacts + "GetSignedArtifactURL":
		twirp.Serve(w, r, s.openArtifact)
	case artifacts + "DeleteArtifact":
		twirp.Serve(w, r, s.deleteArtifact)
	case "POST " + cache.FindRoute:
		twirp.Serve(w, r, s.findCache)
	case "POST " + cache.CreateRoute:
		twirp.Serve(w, r, s.createCache)
	case "POST " + cache.CommitRoute:
		twirp.Serve(w, r, s.commitCache)
	default:
		twirp.WriteError(w, twirp.Errorf(twirp.BadRoute, "gha does not serve %q", route))
	}
}

// serveRetiredProtocol responds to the protocols that GitHub has shut down, with a status that their clients do not retry.
func (s *Service) serveRetiredProtocol(w http.ResponseWriter, r *http.Request) {
	library := "@actions/artifact 2"
	if strings.HasPrefix(r.URL.Path, "/_apis/artifactcache/") {
		library = "@actions/cache 4"
	}
	message := "this action uses a protocol that GitHub has retired: move to a release that is built on " + library + " or later"
	s.warnOnce(message)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusGone)
	fmt.Fprintf(w, `{"message":%q}`, message)
}

// Azure's clients read an account and a container from the path of a URL with an IP address.
const blobRoute = "/gha/blobs/"

// createSignedURL returns a URL for a blob. Clients mask the parameter called sig.
func (s *Service) createSignedURL(r *http.Request, content http.Handler) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	route, signature := fmt.Sprint(blobRoute, len(s.blobs)+1), rand.Text()
	s.blobs[route] = signedBlob{signature, content}
	return "http://" + r.Host + route + "?sig=" + signature
}

func (s *Service) serveBlob(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	b, ok := s.blobs[r.URL.Path]
	s.mu.Unlock()
	if !ok || !isEqualConstantTime(r.URL.Query().Get("sig"), b.signature) {
		blob.WriteError(w, &blob.Error{Status: http.StatusForbidden, Code: "AuthenticationFailed", Message: "the signature does not match"})
		return
	}
	b.content.ServeHTTP(w, r)
}
