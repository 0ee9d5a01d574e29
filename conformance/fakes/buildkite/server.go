// Package buildkite is a fake of the Buildkite service, on loopback, that
// the real, unmodified buildkite-agent registers with and takes jobs from.
//
// [Start] a server, give it agents with [Server.StartAgents], create a build with
// [Server.NewBuild], then [Build.Wait] and inspect the result. The services of a build
// and its injected faults are its own [BuildOptions], so many builds
// can share one server and its agents.
//
// The wire protocol is the agent's, and the scheduling rules are those in
// Buildkite's documentation; none of it has been compared with the live service.
// A step attribute that is not implemented rejects its upload.
package buildkite

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// Organization is the slug of the one organization that a server has.
const Organization = "acme"

// Config applies to a whole server. Only Agent is required.
type Config struct {
	Agent  string // the path of buildkite-agent, from [InstalledAgent]
	Quotas Quotas
}

// Quotas are an organization's limits. Zero selects Buildkite's default.
type Quotas struct {
	JobsPerUpload, UploadsPerBuild, JobsPerBuild int
	ArtifactsPerJob, ArtifactCallsPerMinute      int
}

// A Server is one Buildkite organization. Its methods, and those of its
// builds and agents, may be called from any goroutine.
type Server struct {
	URL      string // the Agent API is at URL/v3, the REST API at URL/v2 and GraphQL at URL/graphql
	APIToken string // for the REST API

	config     Config
	http       *http.Server
	dir        string // holds the agents' directories
	signingKey func() (*rsa.PrivateKey, error)

	mu            sync.Mutex
	changed       chan struct{} // closed and replaced at each change
	agents        []*Agent
	builds        []*Build
	jobs          map[string]*job
	jobTokens     map[string]*job
	artifacts     map[string]*artifact
	artifactCalls rateLimiter
	stepCount     int // numbers steps in order of creation
	faults        []*Fault
	requests      []*Request
}

// Start starts a server with no agents. The caller must close it.
func Start(config Config) (*Server, error) {
	q := config.Quotas
	config.Quotas = Quotas{
		cmp.Or(q.JobsPerUpload, 500), cmp.Or(q.UploadsPerBuild, 500), cmp.Or(q.JobsPerBuild, 4000),
		cmp.Or(q.ArtifactsPerJob, 5000), cmp.Or(q.ArtifactCallsPerMinute, 600),
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bk") // short, because the agents' sockets are in it
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{
		URL: "http://" + listener.Addr().String(), APIToken: newToken("bkua"),
		config: config, dir: dir, changed: make(chan struct{}),
		signingKey: sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }),
		jobs:       map[string]*job{}, jobTokens: map[string]*job{}, artifacts: map[string]*artifact{},
	}
	s.http = &http.Server{Handler: s.newRouter(), ReadHeaderTimeout: time.Minute}
	go s.http.Serve(listener) //nolint:errcheck // it returns only once Close has been called
	return s, nil
}

// Close stops the agents, which cancel their jobs, and removes their files.
func (s *Server) Close() error {
	s.mu.Lock()
	agents := s.agents
	s.faults = nil // an agent would keep retrying
	for _, b := range s.builds {
		b.faults = nil
	}
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, a := range agents {
		stopping.Go(a.Stop)
	}
	stopping.Wait()
	return errors.Join(s.http.Close(), os.RemoveAll(s.dir))
}

// mutateState runs f with the lock held, and then schedules the jobs that became ready.
func (s *Server) mutateState(f func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.scheduleJobs()
	return f()
}

// waitUntil returns once ready, which is called with the lock held, is true.
func (s *Server) waitUntil(ctx context.Context, ready func() bool) error {
	for {
		s.mu.Lock()
		done, changed := ready(), s.changed
		s.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func newToken(kind string) string { return fmt.Sprintf("%s_%s", kind, rand.Text()) }

// A rateLimiter holds the times of recent requests.
type rateLimiter []time.Time

// allowRequest counts a request, or returns the delay until one is allowed.
func (w *rateLimiter) allowRequest(limit int, per time.Duration) (wait time.Duration) {
	for len(*w) > 0 && time.Since((*w)[0]) >= per {
		*w = (*w)[1:]
	}
	if len(*w) >= limit {
		return per - time.Since((*w)[0])
	}
	*w = append(*w, time.Now())
	return 0
}
