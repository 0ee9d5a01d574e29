package results

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/blob"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
	"github.com/gha-project/gha/shared/model/stream"
)

const maxUploads = 500 // for each job, as on GitHub

// The messages follow packages/artifact/src/generated/results/api/v1/artifact.ts in actions/toolkit.
type (
	// An artifactRequest has the fields of all five calls, each of which uses a few.
	artifactRequest struct {
		Name       string       `json:"name"`
		MediaType  string       `json:"mime_type"`
		Size       twirp.Int64  `json:"size"`
		Hash       string       `json:"hash"`
		NameFilter *string      `json:"name_filter"`
		IDFilter   *twirp.Int64 `json:"id_filter"`
	}
	artifactResponse struct {
		OK          bool             `json:"ok,omitempty"`
		ID          twirp.Int64      `json:"artifact_id,omitempty"`
		UploadURL   string           `json:"signed_upload_url,omitempty"`
		DownloadURL string           `json:"signed_url,omitempty"`
		Artifacts   []listedArtifact `json:"artifacts,omitzero"`
	}
	listedArtifact struct {
		Run     string        `json:"workflow_run_backend_id"`
		Job     string        `json:"workflow_job_run_backend_id"`
		ID      twirp.Int64   `json:"database_id"`
		Name    string        `json:"name"`
		Size    twirp.Int64   `json:"size"`
		Created time.Time     `json:"created_at"`
		Digest  stream.Digest `json:"digest"`
	}
)

// An upload is the latest attempt to upload one name. It is finalized once, even if the client retries.
type upload struct {
	blob      *blob.Upload
	mediaType string

	finalize sync.Once
	stored   stream.Artifact
	err      error
}

func (s *Service) createArtifact(r *http.Request, request artifactRequest) (response artifactResponse, err error) {
	if err := artifact.CheckName(request.Name); err != nil {
		return response, twirp.Errorf(twirp.InvalidArgument, "%v", err)
	}
	mediaType, _, err := mime.ParseMediaType(cmp.Or(request.MediaType, artifact.Zip))
	if err != nil || len(mediaType) > 255 {
		return response, twirp.Errorf(twirp.InvalidArgument, "%.80q is not a media type", request.MediaType)
	}
	staged, err := s.opts.Artifacts.StartUpload(request.Name)
	if err == nil {
		err = s.registerUpload(request.Name, &upload{blob: staged, mediaType: mediaType})
	}
	if err != nil {
		return response, wrapArtifactError(request.Name, err)
	}
	return artifactResponse{OK: true, UploadURL: s.createSignedURL(r, staged)}, nil
}

// registerUpload records u as the current attempt for name, and discards an abandoned one.
func (s *Service) registerUpload(name string, u *upload) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if previous := s.uploads[name]; previous != nil {
		previous.blob.Discard()
	} else if len(s.uploads) == maxUploads {
		u.blob.Discard()
		return fmt.Errorf("a job can upload at most %d artifacts", maxUploads)
	}
	s.uploads[name] = u
	return nil
}

func (s *Service) finalizeArtifact(_ *http.Request, request artifactRequest) (response artifactResponse, err error) {
	s.mu.Lock()
	u := s.uploads[request.Name]
	s.mu.Unlock()
	if u == nil {
		return response, twirp.Errorf(twirp.NotFound, "this job is not uploading an artifact called %q", request.Name)
	}
	sum, err := hex.DecodeString(strings.TrimPrefix(request.Hash, "sha256:"))
	if request.Hash != "" && (err != nil || len(sum) != 32) {
		return response, twirp.Errorf(twirp.InvalidArgument, "%.80q is not a SHA-256 digest", request.Hash)
	}
	u.finalize.Do(func() {
		defer u.blob.Discard()
		a := stream.Artifact{Name: request.Name, Size: int64(request.Size), MediaType: u.mediaType}
		if request.Hash != "" {
			a.Digest = stream.Digest(fmt.Sprintf("sha256:%x", sum))
		}
		if u.err = u.blob.Finish(a.Size, false); u.err != nil {
			return
		}
		if u.stored, u.err = s.opts.Artifacts.Add(s.ctx, a, u.blob.Path()); u.err == nil {
			s.recordChange(u.stored)
		}
	})
	return artifactResponse{OK: true, ID: twirp.Int64(u.stored.ID)}, wrapArtifactError(request.Name, u.err)
}

func (s *Service) recordChange(change stream.Artifact) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes = append(s.changes, change)
}

func (s *Service) listArtifacts(_ *http.Request, request artifactRequest) (artifactResponse, error) {
	response := artifactResponse{Artifacts: []listedArtifact{}}
	for _, a := range s.opts.Artifacts.List() {
		id := twirp.Int64(a.ID)
		if (request.NameFilter == nil || *request.NameFilter == a.Name) && (request.IDFilter == nil || *request.IDFilter == id) {
			response.Artifacts = append(response.Artifacts, listedArtifact{runID, jobID, id, a.Name, twirp.Int64(a.Size), a.Created, a.Digest})
		}
	}
	return response, nil
}

// openArtifact verifies the content before it returns a URL: clients extract while they download, and most only
// warn about a digest mismatch afterwards.
func (s *Service) openArtifact(r *http.Request, request artifactRequest) (response artifactResponse, err error) {
	a, err := s.opts.Artifacts.Find(request.Name)
	if err != nil {
		return response, wrapArtifactError(request.Name, err)
	}
	path, err := s.opts.Artifacts.Open(s.ctx, a)
	if err != nil {
		return response, wrapArtifactError(request.Name, err)
	}
	response.DownloadURL = s.createSignedURL(r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.ReplaceAll(url.QueryEscape(artifact.GetFileName(a)), "+", "%20")
		w.Header().Set("Content-Disposition", "attachment; filename*=UTF-8''"+name)
		w.Header().Set("Content-Type", a.MediaType)
		blob.Serve(w, r, path)
	}))
	return response, nil
}

func (s *Service) deleteArtifact(_ *http.Request, request artifactRequest) (response artifactResponse, err error) {
	a, err := s.opts.Artifacts.Delete(request.Name)
	if err != nil {
		return response, wrapArtifactError(request.Name, err)
	}
	s.recordChange(a)
	return artifactResponse{OK: true, ID: twirp.Int64(a.ID)}, nil
}

func wrapArtifactError(name string, err error) error {
	code := twirp.FailedPrecondition
	switch {
	case err == nil:
		return nil
	case errors.Is(err, artifact.ErrExists):
		code = twirp.AlreadyExists
	case errors.Is(err, artifact.ErrNotFound):
		code = twirp.NotFound
	}
	return twirp.Errorf(code, "artifact %q: %v", name, err)
}
