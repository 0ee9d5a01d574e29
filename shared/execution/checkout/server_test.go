//go:build unix

package checkout_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// server serves the bare repositories in a directory, with their LFS objects.
// Those with "private" in their name need the password "granted" or "managed".
type server struct {
	root, git, log string
	mu             sync.Mutex
}

// startServer sets the variable called name to its URL, and logs each request's password to NAME.log.
func startServer(env *testscript.Env, name, git string) error {
	s := httptest.NewTLSServer(&server{root: filepath.Join(env.WorkDir, "srv"), git: git, log: filepath.Join(env.WorkDir, name+".log")})
	env.Defer(s.Close)
	env.Setenv(name, s.URL)
	certificate := filepath.Join(env.WorkDir, "ca.pem")
	env.Setenv("SSL_CERT_FILE", certificate)
	env.Setenv("GIT_SSL_CAINFO", certificate)
	return os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o644)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	s.logRequest(r.URL.Path, password)
	if strings.Contains(r.URL.Path, "private") && password != "granted" && password != "managed" {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if os.Remove(filepath.Join(s.root, "fail-once")) == nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	repository, rest, isLFS := strings.Cut(r.URL.Path, "/info/lfs/objects/")
	switch {
	case !isLFS:
		backend := cgi.Handler{Path: s.git, Args: []string{"-c", "uploadpack.allowFilter=true", "http-backend"}, Env: []string{
			"GIT_PROJECT_ROOT=" + s.root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + password,
		}}
		backend.ServeHTTP(w, r)
	case rest == "batch":
		serveLFSBatch(w, r)
	default:
		http.ServeFile(w, r, filepath.Join(s.root, repository, "lfs/objects", rest[:2], rest[2:4], rest))
	}
}

func (s *server) logRequest(path, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if file, err := os.OpenFile(s.log, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		fmt.Fprintf(file, "%s <%s>\n", path, password)
		file.Close()
	}
}

func serveLFSBatch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Objects []struct {
			OID     string                       `json:"oid"`
			Size    int                          `json:"size"`
			Actions map[string]map[string]string `json:"actions"`
		} `json:"objects"`
	}
	if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for i, object := range batch.Objects {
		href := "https://" + r.Host + strings.TrimSuffix(r.URL.Path, "batch") + object.OID
		batch.Objects[i].Actions = map[string]map[string]string{"download": {"href": href}}
	}
	w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
	_ = json.NewEncoder(w).Encode(batch)
}
