// Package restapi adds part of GitHub's REST API to the fake: repositories,
// their secrets' names and files, workflow dispatch and runs, and the OIDC issuer.
//
// It follows GitHub's documentation, and has not been compared with the live
// service. A dispatched workflow goes to the [Runner] that the test gives.
// Its repositories are in memory, and not the fake's own, so that a test of
// hundreds of them starts no Git.
package restapi

import (
	"crypto/sha1"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// Token is the only token that the API accepts.
const Token = "ghp_fake"

// DefaultBranch is the default branch of every repository.
const DefaultBranch = "main"

// An API is the state behind api.github.com. It is safe for concurrent use.
type API struct {
	Quota resthttp.Quota

	runner  Runner
	running sync.WaitGroup

	mu            sync.Mutex
	repos         map[string]*repository // by lower-case name, former ones included
	owners        map[string]*owner
	runs          []*run
	claimsByToken map[string]Claims // by the job's OIDC request token
}

type secret struct {
	value   string
	updated time.Time
}

type owner struct {
	id      int64
	secrets map[string]secret
}

type repository struct {
	id               int64
	name             string
	owner            *owner
	secrets          map[string]map[string]secret // by environment, where "" is the repository itself
	customRuleCounts map[string]int               // how many custom protection rules each environment has
	branches         map[string]string
	commits          map[string]map[string]string

	deploymentRefs    map[string][]string // by environment; see [API.LimitDeployments]
	protectedBranches []string
}

// Mount serves the API and the issuer from a fake.
func Mount(server *github.Server, runner Runner) *API {
	a := &API{runner: runner, repos: map[string]*repository{}, owners: map[string]*owner{}, claimsByToken: map[string]Claims{}}
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, *repository){
		"GET ":                                      serveRepository,
		"GET /commits/{ref...}":                     serveCommit,
		"GET /contents/{path...}":                   serveContents,
		"GET /environments":                         serveEnvironments,
		"GET /actions/secrets":                      serveSecrets,
		"GET /actions/runs/{id}":                    a.serveRun,
		"GET /environments/{environment}/secrets":   serveSecrets,
		"POST /actions/workflows/{file}/dispatches": a.serveDispatch,
		"GET /environments/{environment}/deployment_protection_rules": func(w http.ResponseWriter, r *http.Request, repo *repository) {
			resthttp.WriteJSON(w, http.StatusOK, map[string]int{"total_count": repo.customRuleCounts[r.PathValue("environment")]})
		},
		"GET /environments/{environment}":                            serveEnvironment,
		"GET /environments/{environment}/deployment-branch-policies": serveBranchPolicies,
		"GET /branches": serveProtectedBranches,
		"GET /actions/organization-secrets": func(w http.ResponseWriter, r *http.Request, repo *repository) {
			listSecrets(w, r, repo.owner.secrets)
		},
	} {
		method, path, _ := strings.Cut(pattern, " ")
		server.Handle(method+" api.github.com/repos/{owner}/{name}"+path, a.requireRepository(serve))
	}
	server.Handle("GET "+strings.TrimPrefix(Issuer, "https://")+"/token", http.HandlerFunc(a.serveIdentity))
	return a
}

func (a *API) requireRepository(serve func(http.ResponseWriter, *http.Request, *repository)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		remaining, resetTime := a.Quota.Take()
		w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(max(remaining, 0)))
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(resetTime.Unix(), 10))
		a.mu.Lock()
		defer a.mu.Unlock()
		name := r.PathValue("owner") + "/" + r.PathValue("name")
		switch repo := a.repos[strings.ToLower(name)]; {
		case resthttp.GetBearerToken(r) != Token:
			resthttp.WriteError(w, http.StatusUnauthorized, "Bad credentials")
		case remaining < 0:
			resthttp.WriteError(w, http.StatusForbidden, "API rate limit exceeded")
		case repo == nil:
			resthttp.WriteError(w, http.StatusNotFound, "Not Found")
		case !strings.EqualFold(repo.name, name):
			http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), name, repo.name, 1), http.StatusMovedPermanently)
		default:
			serve(w, r, repo)
		}
	}
}

// CreateRepository adds a repository, OWNER/NAME, in an organization. It replaces an existing repository of that name.
func (a *API) CreateRepository(name string) {
	a.mu.Lock()
	login, _, _ := strings.Cut(name, "/")
	if a.owners[login] == nil {
		a.owners[login] = &owner{int64(len(a.owners) + 71), map[string]secret{}}
	}
	id := int64(1001)
	for _, other := range a.repos {
		id = max(id, other.id+1)
	}
	a.repos[strings.ToLower(name)] = &repository{
		id: id, name: name, owner: a.owners[login], customRuleCounts: map[string]int{},
		secrets: map[string]map[string]secret{"": {}}, branches: map[string]string{}, commits: map[string]map[string]string{},
	}
	a.mu.Unlock()
	a.Commit(name, DefaultBranch, nil)
}

// RenameRepository renames a repository. Its former name redirects to the new one.
func (a *API) RenameRepository(from, to string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.repos[to], a.repos[from].name = a.repos[from], to
}

// Commit puts files on a branch, over those of the default one, and returns the commit.
func (a *API) Commit(name, branch string, files map[string]string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	repo, tree := a.repos[name], map[string]string{}
	maps.Copy(tree, repo.commits[repo.branches[DefaultBranch]])
	maps.Copy(tree, files)
	commit := fmt.Sprintf("%x", sha1.Sum(fmt.Append(nil, name, len(repo.commits))))
	repo.commits[commit], repo.branches[branch] = tree, commit
	return commit
}

// SetSecret sets a secret of an organization, a repository or one of its environments. An empty value deletes it.
func (a *API) SetSecret(ownerOrRepository, environment, name, value string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var secrets map[string]secret
	if repo := a.repos[ownerOrRepository]; repo == nil {
		secrets = a.owners[ownerOrRepository].secrets
	} else if secrets = repo.secrets[environment]; secrets == nil {
		secrets = map[string]secret{}
		repo.secrets[environment] = secrets
	}
	secrets[name] = (secret{value, time.Now()})
	if value == "" {
		delete(secrets, name)
	}
}

// AddProtectionRule gives an environment a custom protection rule.
func (a *API) AddProtectionRule(name, environment string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.repos[name].customRuleCounts[environment]++
}

func serveRepository(w http.ResponseWriter, _ *http.Request, repo *repository) {
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{
		"id": repo.id, "full_name": repo.name, "default_branch": DefaultBranch,
		"owner": map[string]any{"id": repo.owner.id, "type": "Organization"},
	})
}

func serveCommit(w http.ResponseWriter, r *http.Request, repo *repository) {
	switch commit := repo.branches[strings.TrimPrefix(r.PathValue("ref"), "heads/")]; {
	case commit == "":
		resthttp.WriteError(w, http.StatusUnprocessableEntity, "No commit found")
	case strings.HasSuffix(r.Header.Get("Accept"), ".sha"):
		fmt.Fprint(w, commit)
	default:
		resthttp.WriteJSON(w, http.StatusOK, map[string]string{"sha": commit})
	}
}

func serveContents(w http.ResponseWriter, r *http.Request, repo *repository) {
	text, ok := repo.commits[r.URL.Query().Get("ref")][r.PathValue("path")]
	if !ok {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
		return
	}
	resthttp.WriteFileContents(w, []byte(text))
}

type listItem struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updated_at,omitzero"`
}

func serveEnvironments(w http.ResponseWriter, r *http.Request, repo *repository) {
	var all []listItem
	for _, name := range slices.Sorted(maps.Keys(repo.secrets))[1:] {
		all = append(all, listItem{Name: name})
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{"total_count": len(all), "environments": resthttp.Paginate(w, r, all)})
}

func serveSecrets(w http.ResponseWriter, r *http.Request, repo *repository) {
	if secrets, ok := repo.secrets[r.PathValue("environment")]; ok {
		listSecrets(w, r, secrets)
	} else {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
	}
}

func listSecrets(w http.ResponseWriter, r *http.Request, secrets map[string]secret) {
	var all []listItem
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		all = append(all, listItem{name, secrets[name].updated})
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{"total_count": len(all), "secrets": resthttp.Paginate(w, r, all)})
}
