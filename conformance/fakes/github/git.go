package github

import (
	"crypto/rand"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
)

// Scopes name the repositories that a token can use. Push implies Read.
type Scopes struct{ Read, Push []string }

// NewToken returns a token with those scopes.
func (s *Server) NewToken(scopes Scopes) string {
	token := "ghs_" + rand.Text()
	s.SetToken(token, scopes)
	return token
}

// SetToken registers an existing token with scopes.
func (s *Server) SetToken(token string, scopes Scopes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tokens[token] = scopes
}

// AddHostAlias serves the repositories under another host too, to simulate another Git provider.
func (s *Server) AddHostAlias(host string) { s.Handle(host+"/", http.HandlerFunc(s.serveRepository)) }

// Redirect sends requests for a repository to another address, as after a rename.
func (s *Server) Redirect(name, url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.redirects[strings.ToLower(name)] = url
}

func (s *Server) serveRepository(w http.ResponseWriter, r *http.Request) {
	parts := strings.SplitN(r.URL.Path, "/", 4)
	if len(parts) < 4 {
		http.NotFound(w, r)
		return
	}
	name, rest := strings.ToLower(parts[1]+"/"+strings.TrimSuffix(parts[2], ".git")), "/"+parts[3]
	s.mu.Lock()
	repo, redirectURL := s.repos[name], s.redirects[name]
	s.mu.Unlock()
	switch {
	case redirectURL != "":
		http.Redirect(w, r, strings.TrimSuffix(redirectURL+rest+"?"+r.URL.RawQuery, "?"), http.StatusMovedPermanently)
	case strings.HasPrefix(rest, lfsPath):
		s.serveLFS(w, r, repo, strings.TrimPrefix(rest, lfsPath))
	case s.authorize(w, r, repo, rest == "/git-receive-pack" || r.URL.Query().Get("service") == "git-receive-pack"):
		serveGit(w, r, repo, rest)
	}
}

// authorize reports whether r may access repo, and otherwise responds as GitHub does: a private repository looks like a missing one.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request, repo *Repository, push bool) bool {
	s.mu.Lock()
	scopes, known := s.tokens[getToken(r)]
	s.mu.Unlock()
	has := func(names []string) bool {
		return repo != nil && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, repo.Name) })
	}
	readable := repo != nil && !repo.Private || has(scopes.Read) || has(scopes.Push)
	switch {
	case !known && (getToken(r) != "" || !readable || push):
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Authentication failed.", http.StatusUnauthorized)
	case !readable:
		http.Error(w, "Repository not found.", http.StatusNotFound)
	case push && !has(scopes.Push):
		http.Error(w, "Write access to repository not granted.", http.StatusForbidden)
	default:
		return true
	}
	return false
}

func serveGit(w http.ResponseWriter, r *http.Request, repo *Repository, rest string) {
	git, err := exec.LookPath("git")
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	backend := cgi.Handler{
		Path: git, Dir: repo.Dir, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env:  append(buildGitEnv(), "GIT_PROJECT_ROOT="+repo.Dir, "GIT_HTTP_EXPORT_ALL=1"),
		Args: []string{"-c", "http.receivepack=true", "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true", "http-backend"},
	}
	r.URL.Path = rest
	if r.Method != http.MethodGet {
		backend.ServeHTTP(w, r)
		return
	}
	response := httptest.NewRecorder()
	backend.ServeHTTP(response, r)
	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	if strings.HasPrefix(response.Body.String(), "000eversion 2") { // RunGitHub names the service first; Git does not
		_, _ = io.WriteString(w, "001e# service=git-upload-pack\n0000")
	}
	_, _ = response.Body.WriteTo(w)
}
