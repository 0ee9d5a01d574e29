package buildkite

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"
	"uuid"
)

// An Artifact is a file that a job uploaded.
type Artifact struct {
	Job     string // its id
	Step    string // the key of that job's step
	Path    string
	Content []byte
}

type artifact struct {
	Artifact
	id, batch string
	job       *job
	finished  bool
	// recorded is the metadata from the uploader, which Tamper does not change.
	recorded wireArtifact
}

type wireArtifact struct {
	ID      string    `json:"id"`
	Path    string    `json:"path"`
	Size    int       `json:"file_size"`
	SHA1    string    `json:"sha1sum"`
	SHA256  string    `json:"sha256sum"`
	Job     string    `json:"job_id"`
	Created time.Time `json:"created_at"`
	URL     string    `json:"url"`
	State   string    `json:"state,omitempty"`
}

type artifactBatch struct {
	ID        string         `json:"id"`
	Artifacts []wireArtifact `json:"artifacts"`
}

func (s *Server) listArtifactRoutes() map[string]handler {
	return map[string]handler{
		"POST /v3/jobs/{job}/artifacts":           s.requireOwnJobToken(withJSONBody(s.createArtifacts)),
		"PUT /v3/jobs/{job}/artifacts":            s.requireOwnJobToken(withJSONBody(s.updateArtifacts)),
		"GET /v3/builds/{build}/artifacts/search": s.requireJobToken(s.searchArtifacts),
		// These two fake the object store, whose URLs need no other credential.
		"POST /storage/{artifact}": s.withArtifact(storeArtifact),
		"GET /storage/{artifact}":  s.withArtifact(func(_ *apiCall, a *artifact) (any, error) { return a.Content, nil }),
	}
}

// Artifacts returns the build's artifacts, oldest first.
func (b *Build) Artifacts() []Artifact {
	return readLocked(b, func() (all []Artifact) {
		for _, a := range b.artifacts {
			if a.finished {
				all = append(all, a.Artifact)
			}
		}
		return all
	})
}

// AddArtifact stores a file as if the latest job of a step had uploaded it.
func (b *Build) AddArtifact(step, path string, content []byte) error {
	return b.withJob(step, func(j *job) error {
		a := j.newArtifact(wireArtifact{
			Path: path, Size: len(content), SHA1: fmt.Sprintf("%x", sha1.Sum(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)),
		})
		a.Content, a.finished = content, true
		return nil
	})
}

// RemoveArtifacts deletes the artifacts that match, and returns how many there were.
func (b *Build) RemoveArtifacts(match func(Artifact) bool) int {
	return readLocked(b, func() (removed int) {
		for _, a := range slices.Clone(b.artifacts) {
			if match(a.Artifact) {
				a.remove()
				removed++
			}
		}
		return removed
	})
}

func (a *artifact) remove() {
	b := a.job.build()
	b.artifacts = slices.DeleteFunc(b.artifacts, func(other *artifact) bool { return other == a })
	delete(b.server.artifacts, a.id)
}

func (j *job) newArtifact(file wireArtifact) *artifact {
	b := j.build()
	file.ID, file.Job, file.Created = uuid.New().String(), j.ID, time.Now().UTC()
	file.URL = b.server.URL + "/storage/" + file.ID
	a := &artifact{Job: j.ID, Step: j.step.Key, Path: file.Path, id: file.ID, job: j, recorded: file}
	b.artifacts, b.server.artifacts[a.id] = append(b.artifacts, a), a
	j.artifacts++
	return a
}

func (s *Server) countArtifactCall() error {
	if wait := s.artifactCalls.allowRequest(s.config.Quotas.ArtifactCallsPerMinute, time.Minute); wait > 0 {
		return newRateLimitError(wait)
	}
	return nil
}

type uploadInstructions struct {
	Action struct {
		URL       string `json:"url"`
		Method    string `json:"method"`
		Path      string `json:"path"`
		FileInput string `json:"file_input"`
	} `json:"action"`
}

func (s *Server) createArtifacts(c *apiCall, request artifactBatch) (any, error) {
	if err := s.countArtifactCall(); err != nil {
		return nil, err
	}
	// The agent repeats a batch, under the same id, if it received no response.
	batch := slices.DeleteFunc(slices.Clone(c.job.build().artifacts), func(a *artifact) bool { return a.batch != request.ID || a.job != c.job })
	if len(batch) == 0 {
		if limit := s.config.Quotas.ArtifactsPerJob; c.job.artifacts+len(request.Artifacts) > limit {
			return nil, newUnprocessableError("A job may upload at most %d artifacts", limit)
		}
		for _, file := range request.Artifacts {
			batch = append(batch, c.job.newArtifact(file))
		}
	}
	response := struct {
		ID           string                        `json:"id"`
		IDs          []string                      `json:"artifact_ids"`
		Instructions map[string]uploadInstructions `json:"per_artifact_instructions"`
	}{ID: request.ID, Instructions: map[string]uploadInstructions{}}
	for _, a := range batch {
		var to uploadInstructions
		to.Action.URL, to.Action.Method, to.Action.Path, to.Action.FileInput = s.URL, "POST", "/storage/"+a.id, "file"
		a.batch, response.IDs, response.Instructions[a.id] = request.ID, append(response.IDs, a.id), to
	}
	return response, nil
}

func (s *Server) withArtifact(f func(*apiCall, *artifact) (any, error)) handler {
	return func(c *apiCall) (any, error) {
		if a := s.artifacts[c.PathValue("artifact")]; a != nil {
			return f(c, a)
		}
		return nil, newNotFoundError("No such key")
	}
}

func storeArtifact(c *apiCall, a *artifact) (any, error) {
	c.Body = io.NopCloser(bytes.NewReader(c.body))
	form, err := c.MultipartReader()
	if err != nil || a.finished {
		return nil, newBadRequestError("The upload is not expected")
	}
	file, err := form.NextPart()
	if err != nil {
		return nil, newBadRequestError("The upload has no file")
	}
	a.Content, err = io.ReadAll(file)
	return nil, err
}

func (s *Server) updateArtifacts(c *apiCall, request artifactBatch) (any, error) {
	if err := s.countArtifactCall(); err != nil {
		return nil, err
	}
	for _, update := range request.Artifacts {
		a := s.artifacts[update.ID]
		if a == nil || a.job != c.job || a.finished || update.State != "finished" {
			continue
		}
		a.finished = true
		if tamper := c.job.build().opts.Tamper; tamper != nil && !tamper(&a.Artifact) {
			a.remove()
		}
	}
	return nil, nil
}

func (s *Server) searchArtifacts(c *apiCall) (any, error) {
	b, err := s.findBuild(c.PathValue("build"))
	if err != nil {
		return nil, err
	}
	params := c.URL.Query()
	query, scope := params.Get("query"), params.Get("scope")
	found, paths := []wireArtifact{}, map[string]bool{}
	for _, a := range b.artifacts {
		st := a.job.step
		if !a.finished || !matchWildcard(query, a.Path) || a.job.isRetried() && params.Get("include_retried_jobs") != "true" ||
			!slices.Contains([]string{"", a.job.ID, st.id, st.Key, st.Label}, scope) {
			continue
		}
		if paths[a.Path] && params.Get("include_duplicates") != "true" {
			return nil, newBadRequestError("Multiple artifacts were found for query: `%s`. Try scoping by the job ID or name.", query)
		}
		file := a.recorded
		file.Path = a.Path
		found, paths[a.Path] = append(found, file), true
	}
	return found, nil
}
