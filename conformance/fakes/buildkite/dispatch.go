package buildkite

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// listAgentRoutes returns the endpoints through which an agent registers, accepts a job and reports on it.
func (s *Server) listAgentRoutes() map[string]handler {
	acknowledge := func(*apiCall, *Agent) (any, error) { return nil, nil }
	return map[string]handler{
		"POST /v3/register":                withJSONBody(s.registerAgent),
		"POST /v3/connect":                 s.requireAgentToken(acknowledge),
		"POST /v3/heartbeat":               s.requireAgentToken(acknowledge),
		"POST /v3/disconnect":              s.requireAgentToken(func(_ *apiCall, a *Agent) (any, error) { a.markLost(); return nil, nil }),
		"GET /v3/ping":                     s.requireAgentToken(servePing),
		"PUT /v3/jobs/{job}/accept":        s.requireAssignedAgent(s.acceptJob),
		"PUT /v3/jobs/{job}/start":         s.requireAssignedAgent(s.startJob),
		"GET /v3/jobs/{job}":               s.requireAssignedAgent(func(_ *apiCall, j *job) (any, error) { return wireJob{ID: j.ID, State: j.State}, nil }),
		"POST /v3/jobs/{job}/chunks":       s.requireAssignedAgent(appendLog),
		"POST /v3/jobs/{job}/header_times": s.requireAssignedAgent(func(*apiCall, *job) (any, error) { return nil, nil }),
		"PUT /v3/jobs/{job}/finish":        s.requireAssignedAgent(finishJob),
	}
}

func (s *Server) findAgent(accessToken string) *Agent {
	for _, a := range s.agents {
		if a.accessToken == accessToken {
			return a
		}
	}
	return nil
}

func (s *Server) requireAgentToken(f func(*apiCall, *Agent) (any, error)) handler {
	return func(c *apiCall) (any, error) {
		if a := s.findAgent(c.token); a != nil {
			return f(c, a)
		}
		return nil, errBadToken
	}
}

// requireAssignedAgent accepts only the token of the job, or of the agent that it is assigned to.
func (s *Server) requireAssignedAgent(f func(*apiCall, *job) (any, error)) handler {
	return func(c *apiCall) (any, error) {
		j := s.jobs[c.PathValue("job")]
		if j == nil || j.agent == nil || c.job != j && c.token != j.agent.accessToken {
			return nil, errBadToken
		}
		return f(c, j)
	}
}

type registration struct {
	ID                string   `json:"id"`
	Name              string   `json:"name"`
	Tags              []string `json:"meta_data"`
	AccessToken       string   `json:"access_token"`
	PingInterval      int      `json:"ping_interval"` // seconds
	JobStatusInterval int      `json:"job_status_interval"`
	HeartbeatInterval int      `json:"heartbeat_interval"`
}

func (s *Server) registerAgent(c *apiCall, request registration) (any, error) {
	i := slices.IndexFunc(s.agents, func(a *Agent) bool { return a.joinToken == c.token })
	if i < 0 {
		return nil, errBadToken
	}
	a := s.agents[i]
	a.tags = parseTags(request.Tags)
	return registration{a.id, a.Name, request.Tags, a.accessToken, 1, 1, 60}, nil
}

func parseTags(pairs []string) tags {
	all := tags{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

type wireJob struct {
	ID        string            `json:"id"`
	State     State             `json:"state"`
	Token     string            `json:"token,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	ChunkSize int               `json:"chunks_max_size_bytes,omitempty"`
}

// servePing serves an agent that polls, which it does at most once a second.
func servePing(_ *apiCall, a *Agent) (any, error) {
	a.isListening = true
	var response struct {
		Job *wireJob `json:"job,omitempty"`
	}
	if a.job != nil && a.job.State == Assigned {
		response.Job = &wireJob{ID: a.job.ID, State: Assigned}
	}
	return response, nil
}

// streamPings pushes each job to its agent the moment it is assigned. It is
// the gRPC method in the agent's api/proto, whose two messages are written out here.
func (s *Server) streamPings(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // until then, the server does not detect a disconnect
	var a *Agent
	if s.mutateState(func() error {
		if a = s.findAgent(extractToken(r)); a == nil {
			return errBadToken
		}
		a.isListening = true
		return nil
	}) != nil {
		http.Error(w, errBadToken.Error(), http.StatusUnauthorized)
		return
	}
	const resume, jobAssigned = 2, 5
	field := func(number byte, content []byte) []byte { // content is under 128 bytes
		return append([]byte{number<<3 | 2, byte(len(content))}, content...)
	}
	w.Header().Set("Content-Type", "application/grpc")
	var sent *job
	for next := field(resume, nil); ; next = field(jobAssigned, field(1, field(1, []byte(sent.ID)))) {
		_, err := w.Write(append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(next))), next...))
		if cmp.Or(err, http.NewResponseController(w).Flush()) != nil {
			return
		}
		if s.waitUntil(r.Context(), func() bool {
			fresh := a.job != nil && a.job != sent && a.job.State == Assigned
			if fresh {
				sent = a.job
			}
			return fresh
		}) != nil {
			return
		}
	}
}

func (s *Server) acceptJob(_ *apiCall, j *job) (any, error) {
	if j.State != Assigned {
		return nil, newUnprocessableError("The job is %s and cannot be accepted", j.State)
	}
	j.State, j.Env, j.token = Accepted, j.buildEnvironment(), newToken("bkaj")
	s.jobTokens[j.token] = j
	return wireJob{ID: j.ID, State: j.State, Token: j.token, Env: j.Env, ChunkSize: 100 << 10}, nil
}

func (s *Server) startJob(_ *apiCall, j *job) (any, error) {
	if !j.Started.IsZero() {
		return nil, nil
	}
	j.Started = time.Now()
	if j.State == Accepted {
		j.State = Running
	}
	return nil, nil
}

// appendLog writes a chunk at its offset, because the agent sends chunks concurrently.
func appendLog(c *apiCall, j *job) (any, error) {
	offset, err := strconv.ParseUint(c.URL.Query().Get("offset"), 10, 30)
	if err != nil {
		return nil, newBadRequestError("Invalid offset")
	}
	j.log = append(j.log, make([]byte, max(int(offset)+len(c.body)-len(j.log), 0))...)
	copy(j.log[offset:], c.body)
	return nil, nil
}

func finishJob(c *apiCall, j *job) (any, error) {
	var request struct {
		Status int `json:"exit_status,string"`
	}
	if err := json.Unmarshal(c.body, &request); err != nil {
		return nil, newBadRequestError("Problems parsing JSON: %v", err)
	}
	j.finish(request.Status)
	return nil, nil
}
