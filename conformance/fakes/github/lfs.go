package github

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
)

const lfsPath = "/info/lfs/objects/"

// StoreLFSObject stores a large file and returns the pointer to commit in its place.
func (r *Repository) StoreLFSObject(content string) string {
	r.server.t.Helper()
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	r.server.requireNoError(os.WriteFile(r.getLFSPath(oid), []byte(content), 0o644))
	return fmt.Sprintf("version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %d\n", oid, len(content))
}

func (r *Repository) getLFSPath(oid string) string {
	return filepath.Join(r.Dir, "lfs-"+filepath.Base(oid))
}

// These follow git-lfs's docs/api/batch.md.
type (
	lfsBatch struct {
		Operation string      `json:"operation,omitempty"`
		Objects   []lfsObject `json:"objects"`
	}
	lfsObject struct {
		OID     string               `json:"oid"`
		Size    int64                `json:"size"`
		Actions map[string]lfsAction `json:"actions,omitempty"`
		Error   *lfsError            `json:"error,omitempty"`
	}
	lfsAction struct {
		Href   string            `json:"href"`
		Header map[string]string `json:"header,omitempty"`
	}
	lfsError struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
)

func (s *Server) serveLFS(w http.ResponseWriter, r *http.Request, repo *Repository, name string) {
	switch {
	case name == "batch":
		s.serveBatch(w, r, repo)
	case !s.authorize(w, r, repo, r.Method == http.MethodPut):
	case r.Method == http.MethodPut:
		content, err := io.ReadAll(r.Body)
		if err != nil || fmt.Sprintf("%x", sha256.Sum256(content)) != name {
			http.Error(w, "the object does not match its name", http.StatusUnprocessableEntity)
		} else if err := os.WriteFile(repo.getLFSPath(name), content, 0o644); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	default:
		http.ServeFile(w, r, repo.getLFSPath(name))
	}
}

func (s *Server) serveBatch(w http.ResponseWriter, r *http.Request, repo *Repository) {
	var batch lfsBatch
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	upload := batch.Operation == "upload"
	if !s.authorize(w, r, repo, upload) {
		return
	}
	for i, object := range batch.Objects {
		action := lfsAction{Href: repo.URL() + lfsPath + object.OID}
		if token := getToken(r); token != "" {
			action.Header = map[string]string{"Authorization": "Bearer " + token}
		}
		_, err := os.Stat(repo.getLFSPath(object.OID))
		switch stored := err == nil; {
		case stored != upload:
			batch.Objects[i].Actions = map[string]lfsAction{batch.Operation: action}
		case !stored:
			batch.Objects[i].Error = &lfsError{http.StatusNotFound, "Object does not exist on the server"}
		}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(lfsBatch{Objects: batch.Objects})
}
