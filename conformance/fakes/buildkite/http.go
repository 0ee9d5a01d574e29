package buildkite

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Request is one line of the request log.
type Request struct {
	Route  string // the pattern that matched, such as "POST /v3/jobs/{job}/pipelines"; "" if none did
	URL    string
	Build  string // the ids of the job whose token was used, if one was
	Job    string
	Body   string
	Status int // 0 if the connection was dropped
}

// A Fault makes requests fail.
type Fault struct {
	Route      string // any part of a [Request]'s Route
	Step       string // only for the jobs of the step with this key
	Status     int    // 0 drops the connection
	RetryAfter string // the header
	Skip       int    // how many requests pass first
	Count      int    // how many fail; 0 is all of them
	Applied    bool   // the request takes effect, and only its response is lost
}

// InjectFault adds a fault that applies to every client.
func (s *Server) InjectFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

// Requests returns the request log.
func (s *Server) Requests() []Request { return s.listRequests("") }

func (s *Server) listRequests(build string) (requests []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if build == "" || r.Build == build {
			requests = append(requests, *r)
		}
	}
	return requests
}

// matchCall reports whether the fault applies to c, and counts the match.
func (f *Fault) matchCall(c *apiCall) bool {
	if f.Count < 0 || !strings.Contains(c.Pattern, f.Route) || f.Step != "" && (c.job == nil || c.job.step.Key != f.Step) {
		return false
	}
	if f.Skip > 0 {
		f.Skip--
		return false
	}
	if f.Count > 0 {
		f.Count = cmp.Or(f.Count-1, -1)
	}
	return true
}

// An apiCall is one request with its complete body.
type apiCall struct {
	*http.Request
	body           []byte
	token          string
	job            *job // whose token it is, if it is a job's
	responseHeader http.Header
}

// A handler runs with the lock held. Its result is sent as JSON, or as it is if it is a []byte.
type handler func(*apiCall) (any, error)

// A statusError is an error with an HTTP status.
type statusError struct {
	status     int
	message    string
	retryAfter string
}

func (r *statusError) Error() string { return r.message }

func newStatusError(status int, format string, args ...any) error {
	return &statusError{status: status, message: fmt.Sprintf(format, args...)}
}

func newUnprocessableError(format string, args ...any) error {
	return newStatusError(http.StatusUnprocessableEntity, format, args...)
}

func newNotFoundError(format string, args ...any) error {
	return newStatusError(http.StatusNotFound, format, args...)
}

func newBadRequestError(format string, args ...any) error {
	return newStatusError(http.StatusBadRequest, format, args...)
}

func newRateLimitError(wait time.Duration) error {
	return &statusError{http.StatusTooManyRequests, "Rate limit exceeded", strconv.Itoa(int(wait/time.Second) + 1)}
}

var errBadToken = newStatusError(http.StatusUnauthorized, "Invalid access token")

// withJSONBody adapts f to a handler that decodes the request body.
func withJSONBody[T any](f func(*apiCall, T) (any, error)) handler {
	return func(c *apiCall) (any, error) {
		var request T
		if err := json.Unmarshal(c.body, &request); err != nil {
			return nil, newBadRequestError("Problems parsing JSON: %v", err)
		}
		return f(c, request)
	}
}

func (s *Server) newRouter() http.Handler {
	mux := http.NewServeMux()
	for _, routes := range []map[string]handler{s.listAgentRoutes(), s.listDataRoutes(), s.listArtifactRoutes(), s.listCredentialRoutes(), s.listActionsRoutes(), s.listRESTRoutes()} {
		for pattern, h := range routes {
			mux.Handle(pattern, s.adaptHandler(h))
		}
	}
	mux.HandleFunc("POST /agentedge.v1.AgentEdgeService/StreamPings", s.streamPings)
	unknown := s.adaptHandler(func(*apiCall) (any, error) { return nil, newNotFoundError("Not Found") })
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" || r.Method == http.MethodConnect {
			unknown.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) adaptHandler(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &apiCall{Request: r, token: extractToken(r), responseHeader: w.Header()}
		var err error
		if c.body, err = readBody(r); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		status, response, retryAfter := s.handleCall(c, h)
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		data, raw := response.([]byte)
		if !raw {
			w.Header().Set("Content-Type", "application/json")
			data, _ = json.Marshal(response) // replies hold only types that encode
		}
		w.WriteHeader(status)
		_, _ = w.Write(data) // the client may have disconnected
	})
}

func extractToken(r *http.Request) string {
	scheme := "Token "
	if strings.HasPrefix(r.URL.Path, "/v2/") || r.URL.Path == "/graphql" {
		scheme = "Bearer "
	}
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), scheme); ok {
		return token
	}
	return ""
}

func readBody(r *http.Request) ([]byte, error) {
	data, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Content-Encoding") != "gzip" {
		return data, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unzipped)
}

type message struct {
	Message string `json:"message"`
}

// handleCall runs a handler, unless a fault applies, and logs the request.
func (s *Server) handleCall(c *apiCall, h handler) (status int, response any, retryAfter string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	logged, faults := &Request{Route: c.Pattern, URL: c.URL.String(), Body: string(c.body)}, s.faults
	if c.job = s.jobTokens[c.token]; c.job != nil {
		logged.Build, logged.Job = c.job.build().ID, c.job.ID
		faults = slices.Concat(faults, c.job.build().faults)
	}
	s.requests = append(s.requests, logged)
	defer func() { logged.Status = status }()
	defer s.scheduleJobs()

	if i := slices.IndexFunc(faults, func(f *Fault) bool { return f.matchCall(c) }); i >= 0 {
		if faults[i].Applied {
			_, _ = h(c)
		}
		return faults[i].Status, message{"Injected fault"}, faults[i].RetryAfter
	}
	response, err := h(c)
	if r, ok := errors.AsType[*statusError](err); ok {
		return r.status, message{r.message}, r.retryAfter
	} else if err != nil {
		return http.StatusInternalServerError, message{err.Error()}, ""
	}
	if response == nil {
		response = struct{}{}
	}
	return http.StatusOK, response, ""
}

// requireJobToken accepts only the token of a running job. A job in the path must be of the same build.
func (s *Server) requireJobToken(h handler) handler {
	return func(c *apiCall) (any, error) {
		if c.job == nil || !c.job.isOnAgent() {
			return nil, errBadToken
		}
		if id := c.PathValue("job"); id != "" && (s.jobs[id] == nil || s.jobs[id].build() != c.job.build()) {
			return nil, newNotFoundError("No job found")
		}
		return h(c)
	}
}

// requireOwnJobToken is requireJobToken for requests whose path must name the token's own job.
func (s *Server) requireOwnJobToken(h handler) handler {
	return s.requireJobToken(func(c *apiCall) (any, error) {
		if c.PathValue("job") != c.job.ID {
			return nil, newStatusError(http.StatusForbidden, "The token belongs to another job")
		}
		return h(c)
	})
}
