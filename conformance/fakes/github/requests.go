package github

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"

	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// A Request is one entry of the log.
type Request struct {
	Method string
	URL    string // host, path and query
	Header http.Header
	Token  string // the password or bearer token, if any
	// Command is "ls-refs" or "fetch" in version 2 of Git's protocol.
	Command string
}

// Requests returns the log, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// ClearRequests empties the log.
func (s *Server) ClearRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// A Fault makes some requests fail.
type Fault struct {
	// When selects the requests; nil selects all. It may block, or change repositories.
	When func(Request) bool
	// Times is the number of requests that fail; 0 means no limit.
	Times int
	// Status and Header are the response, unless Status is 0.
	Status int
	Header http.Header
	// Drop closes the connection after half of the normal response.
	Drop bool

	matchCount int
}

// NewRateLimitFault returns a fault that responds with 429 and a Retry-After of seconds.
func NewRateLimitFault(times, seconds int) Fault {
	return Fault{Times: times, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {strconv.Itoa(seconds)}}}
}

// InjectFault adds a fault. The first matching fault applies.
func (s *Server) InjectFault(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	// CGI needs the length of a body, which Git sends in chunks when it is large.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	switch fault := s.recordRequest(r, body); {
	case fault != nil && fault.Status != 0:
		maps.Copy(w.Header(), fault.Header)
		http.Error(w, http.StatusText(fault.Status), fault.Status)
	case fault != nil && fault.Drop:
		response := httptest.NewRecorder()
		s.mux.ServeHTTP(response, r)
		maps.Copy(w.Header(), response.Header())
		w.WriteHeader(response.Code)
		_, _ = w.Write(response.Body.Next(response.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// recordRequest logs a request and returns the fault that applies to it, if any.
func (s *Server) recordRequest(r *http.Request, body []byte) *Fault {
	request := Request{Method: r.Method, URL: r.Host + r.URL.RequestURI(), Header: r.Header.Clone(), Token: getToken(r)}
	for _, command := range []string{"ls-refs", "fetch"} {
		if bytes.HasPrefix(body[min(4, len(body)):], []byte("command="+command)) {
			request.Command = command
		}
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	faults := slices.Clone(s.faults)
	s.mu.Unlock()
	for _, f := range faults {
		if (f.When == nil || f.When(request)) && s.consumeFault(f) {
			return f
		}
	}
	return nil
}

func (s *Server) consumeFault(f *Fault) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	f.matchCount++
	return f.Times == 0 || f.matchCount <= f.Times
}

func getToken(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return resthttp.GetBearerToken(r)
}
