package github

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// ClientID is the client ID of the fake App.
const ClientID = "Iv23fake"

var getAppKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

// An App is a GitHub App that is installed on all of a server's repositories, and the part
// of the REST API that its tokens can use. It follows GitHub's documentation, and has not
// been compared with the live service.
type App struct {
	KeyPEM []byte

	server      *Server
	key         *rsa.PrivateKey
	permissions map[string]string
	lifetime    time.Duration
	issued      map[string]*Grant // guarded by server.mu
}

// A Grant is what an installation token was issued with.
type Grant struct {
	Repositories []string          `json:"repositories"` // without their owner
	Permissions  map[string]string `json:"permissions"`
	Revoked      bool              `json:"-"`
}

// InstallApp adds an App with the given permissions, whose tokens report an expiry after lifetime.
func (s *Server) InstallApp(owner string, permissions map[string]string, lifetime time.Duration) *App {
	key, err := getAppKey()
	s.requireNoError(err)
	a := &App{
		KeyPEM: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		server: s, key: key, permissions: permissions, lifetime: lifetime, issued: map[string]*Grant{},
	}
	repositoryRoute := "GET api.github.com/repos/" + owner + "/{name}"
	s.Handle(repositoryRoute+"/installation", a.requireAppJWT(func(w http.ResponseWriter, r *http.Request) {
		if s.findRepository(owner+"/"+r.PathValue("name")) == nil {
			resthttp.WriteError(w, http.StatusNotFound, "Not Found")
			return
		}
		resthttp.WriteJSON(w, http.StatusOK, map[string]int{"id": 42})
	}))
	s.Handle("POST api.github.com/app/installations/42/access_tokens", a.requireAppJWT(func(w http.ResponseWriter, r *http.Request) { a.issueToken(w, r, owner) }))
	s.Handle("DELETE api.github.com/installation/token", http.HandlerFunc(a.revokeToken))
	s.Handle(repositoryRoute+"/contents/{path...}", s.requireReadAccess(owner, serveContents))
	s.Handle(repositoryRoute+"/git/ref/{ref...}", s.requireReadAccess(owner, serveRef))
	s.Handle(repositoryRoute+"/git/tags/{hash}", s.requireReadAccess(owner, serveTag))
	s.Handle(repositoryRoute+"/compare/{range}", s.requireReadAccess(owner, serveComparison))
	return a
}

// Issued returns each token that the App has issued.
func (a *App) Issued() map[string]Grant {
	a.server.mu.Lock()
	defer a.server.mu.Unlock()
	all := map[string]Grant{}
	for token, grant := range a.issued {
		all[token] = *grant
	}
	return all
}

func (s *Server) findRepository(name string) *Repository {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.repos[strings.ToLower(name)]
}

func (a *App) requireAppJWT(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var claims jwt.Claims
		parsed, err := jwt.ParseSigned(getToken(r), []jose.SignatureAlgorithm{jose.RS256})
		if err != nil || parsed.Claims(&a.key.PublicKey, &claims) != nil || claims.ValidateWithLeeway(jwt.Expected{Issuer: ClientID}, 0) != nil ||
			claims.IssuedAt == nil || claims.Expiry == nil || time.Until(claims.Expiry.Time()) > 10*time.Minute {
			resthttp.WriteError(w, http.StatusUnauthorized, "A JSON web token could not be decoded")
			return
		}
		serve(w, r)
	}
}

// issueToken defaults to all of the App's permissions and repositories if the request omits them.
func (a *App) issueToken(w http.ResponseWriter, r *http.Request, owner string) {
	grant := &Grant{}
	_ = json.NewDecoder(r.Body).Decode(grant) // the body is optional
	if len(grant.Permissions) == 0 {
		grant.Permissions = a.permissions
	}
	for name, level := range grant.Permissions {
		if has := a.permissions[name]; has != level && has != "write" {
			resthttp.WriteError(w, http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
			return
		}
	}
	s, token := a.server, "ghs_"+rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.Collect(maps.Keys(s.repos))
	if len(grant.Repositories) > 0 {
		names = nil
		for _, name := range grant.Repositories {
			names = append(names, owner+"/"+name)
		}
	}
	a.issued[token] = grant
	s.tokens[token] = map[string]Scopes{"read": {Read: names}, "write": {Read: names, Push: names}}[grant.Permissions["contents"]]
	resthttp.WriteJSON(w, http.StatusCreated, map[string]any{
		"token": token, "expires_at": time.Now().Add(a.lifetime).UTC().Format(time.RFC3339), "permissions": grant.Permissions,
	})
}

func (a *App) revokeToken(w http.ResponseWriter, r *http.Request) {
	a.server.mu.Lock()
	defer a.server.mu.Unlock()
	grant := a.issued[getToken(r)]
	if grant == nil || grant.Revoked {
		resthttp.WriteError(w, http.StatusUnauthorized, "Bad credentials")
		return
	}
	grant.Revoked = true
	delete(a.server.tokens, getToken(r))
	w.WriteHeader(http.StatusNoContent)
}

func (s *Server) requireReadAccess(owner string, serve func(http.ResponseWriter, *http.Request, *Repository)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if repo := s.findRepository(owner + "/" + r.PathValue("name")); s.authorize(w, r, repo, false) {
			serve(w, r, repo)
		}
	}
}

// tryGit runs a Git command that may fail.
func (r *Repository) tryGit(args ...string) (output []byte, ok bool) {
	output, err := r.newGitCommand(args...).Output()
	return output, err == nil
}

func serveContents(w http.ResponseWriter, r *http.Request, repo *Repository) {
	ref := cmp.Or(r.URL.Query().Get("ref"), "HEAD")
	content, ok := repo.tryGit("cat-file", "blob", ref+":"+r.PathValue("path"))
	if !ok {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
		return
	}
	resthttp.WriteFileContents(w, content)
}

func serveRef(w http.ResponseWriter, r *http.Request, repo *Repository) {
	hash, _ := repo.tryGit("show-ref", "--verify", "--hash", "refs/"+r.PathValue("ref"))
	serveObject(w, repo, hash)
}

func serveTag(w http.ResponseWriter, r *http.Request, repo *Repository) {
	hash, _ := repo.tryGit("rev-parse", "--verify", "--end-of-options", r.PathValue("hash")+"^{tag}^{}")
	serveObject(w, repo, hash)
}

// serveObject responds with the object that a ref or a tag points to.
func serveObject(w http.ResponseWriter, repo *Repository, gitOutput []byte) {
	hash := strings.TrimSpace(string(gitOutput))
	kind, ok := repo.tryGit("cat-file", "-t", hash)
	if !ok {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
		return
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{"object": map[string]string{"type": strings.TrimSpace(string(kind)), "sha": hash}})
}

func serveComparison(w http.ResponseWriter, r *http.Request, repo *Repository) {
	base, head, _ := strings.Cut(r.PathValue("range"), "...")
	common, ok := repo.tryGit("merge-base", base, head)
	status := "diverged"
	switch common := strings.TrimSpace(string(common)); {
	case !ok:
		resthttp.WriteError(w, http.StatusNotFound, "No common ancestor")
		return
	case base == head:
		status = "identical"
	case common == head:
		status = "behind"
	case common == base:
		status = "ahead"
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]string{"status": status})
}
