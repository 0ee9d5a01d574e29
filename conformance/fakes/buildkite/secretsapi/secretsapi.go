// Package secretsapi is a fake of the part of api.buildkite.com that a secret
// migration uses: pipelines, a cluster's secrets, and grants.
//
// It is served through the GitHub fake's proxy, since a migration workflow
// has the real address in its text. It enforces what Buildkite documents of a
// grant. The statuses of its refusals and a grant's lifetime are guesses.
package secretsapi

import (
	"crypto/sha256"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"uuid"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// The one organization, its user's token, and two of its clusters.
const (
	Organization = "acme"
	Token        = "bkua_fake"
	Cluster      = "11111111-1111-4111-8111-111111111111"
	OtherCluster = "22222222-2222-4222-8222-222222222222"
)

const organizationPrefix = "api.buildkite.com/v2/organizations/" + Organization

// An API is the state behind api.buildkite.com. It is safe for concurrent use.
type API struct {
	Quota resthttp.Quota

	mu              sync.Mutex
	pipelines       []pipeline
	clusters        map[string]map[string]Secret // by upper-case key
	grants          []*Grant
	lacksPermission bool
}

type pipeline struct {
	ID         string `json:"id"`
	Slug       string `json:"slug"`
	Repository string `json:"repository"`
	ClusterID  string `json:"cluster_id"`
}

// A Secret is one of a cluster's. The API never returns its value.
type Secret struct {
	Key       string    `json:"key"`
	Value     string    `json:"-"`
	Policy    string    `json:"policy"`
	CreatedAt time.Time `json:"created_at"`
}

// Mount serves the API from a fake.
func Mount(server *github.Server) *API {
	a := &API{clusters: map[string]map[string]Secret{Cluster: {}, OtherCluster: {}}}
	server.Handle("GET "+organizationPrefix+"/pipelines", a.requireToken(a.servePipelines))
	server.Handle("GET "+organizationPrefix+"/clusters/{cluster}/secrets", a.requireToken(a.serveSecrets))
	server.Handle("POST "+organizationPrefix+migrationsPath, a.requireToken(a.serveGrant))
	server.Handle("POST "+organizationPrefix+migrationsPath+"/{id}/secrets", http.HandlerFunc(a.serveRedemption))
	return a
}

func (a *API) requireToken(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		left, resets := a.Quota.Take()
		w.Header().Set("RateLimit-Remaining", strconv.Itoa(max(left, 0)))
		w.Header().Set("RateLimit-Reset", strconv.Itoa(int(time.Until(resets).Seconds())+1))
		a.mu.Lock()
		defer a.mu.Unlock()
		switch cluster := r.PathValue("cluster"); {
		case r.Header.Get("Authorization") != "Bearer "+Token:
			resthttp.WriteError(w, http.StatusUnauthorized, "Authentication required")
		case left < 0:
			resthttp.WriteError(w, http.StatusTooManyRequests, "You have exceeded your API rate limit")
		case cluster != "" && a.clusters[cluster] == nil:
			resthttp.WriteError(w, http.StatusNotFound, "No cluster found")
		default:
			serve(w, r)
		}
	}
}

// ComputePipelineID returns the id that the pipeline of a slug has.
func ComputePipelineID(slug string) string {
	sum := sha256.Sum256([]byte(slug))
	return uuid.UUID(sum[:16]).String()
}

// AddPipeline adds a pipeline that builds the repository at an address.
func (a *API) AddPipeline(slug, repository, cluster string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pipelines = append(a.pipelines, pipeline{ComputePipelineID(slug), slug, repository, cluster})
}

// AddSecret creates a secret in [Cluster], as a user would.
func (a *API) AddSecret(key, value, policy string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clusters[Cluster][strings.ToUpper(key)] = Secret{key, value, policy, time.Now()}
}

// Secrets returns a cluster's secrets, by key.
func (a *API) Secrets(cluster string) []Secret {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.listSecrets(cluster)
}

func (a *API) listSecrets(cluster string) []Secret {
	return slices.SortedFunc(maps.Values(a.clusters[cluster]), func(a, b Secret) int { return strings.Compare(a.Key, b.Key) })
}

// SetManager sets whether the user may manage clusters, which is initially true.
func (a *API) SetManager(manages bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lacksPermission = !manages
}

func (a *API) servePipelines(w http.ResponseWriter, r *http.Request) {
	part := strings.ToLower(r.URL.Query().Get("repository"))
	found := slices.DeleteFunc(slices.Clone(a.pipelines), func(p pipeline) bool { return !strings.Contains(strings.ToLower(p.Repository), part) })
	resthttp.WriteJSON(w, http.StatusOK, resthttp.Paginate(w, r, found))
}

func (a *API) serveSecrets(w http.ResponseWriter, r *http.Request) {
	resthttp.WriteJSON(w, http.StatusOK, resthttp.Paginate(w, r, a.listSecrets(r.PathValue("cluster"))))
}
