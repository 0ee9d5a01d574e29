package secretsapi

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/fakes/github/restapi"
	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

const (
	migrationsPath = "/clusters/{cluster}/github-actions-secret-migrations"
	grantLifetime  = 10 * time.Minute
)

var (
	keyPattern         = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,254}$`)
	reservedKeyPattern = regexp.MustCompile(`(?i)^(bk|buildkite|github_token$)`)
)

// A Grant lets one run of one workflow create some secrets.
type Grant struct {
	Policy       string   `json:"policy"`
	Names        []string `json:"secret_names"`
	RepositoryID int64    `json:"repository_id"`
	OwnerID      int64    `json:"repository_owner_id"`
	WorkflowPath string   `json:"workflow_path"`
	Ref          string   `json:"default_branch_ref"`
	WorkflowSHA  string   `json:"workflow_sha"`

	ID         string `json:"-"`
	Cluster    string `json:"-"`
	IsRedeemed bool   `json:"-"`
	expires    time.Time
}

func (g *Grant) migrationURL() string {
	return "https://" + organizationPrefix + strings.Replace(migrationsPath, "{cluster}", g.Cluster, 1) + "/" + g.ID + "/secrets"
}

// Grants returns all grants, oldest first.
func (a *API) Grants() (grants []Grant) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, g := range a.grants {
		grants = append(grants, *g)
	}
	return grants
}

// ExpireGrants expires every existing grant.
func (a *API) ExpireGrants() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, g := range a.grants {
		g.expires = time.Time{}
	}
}

func (a *API) serveGrant(w http.ResponseWriter, r *http.Request) {
	g := &Grant{ID: rand.Text(), Cluster: r.PathValue("cluster"), expires: time.Now().Add(grantLifetime)}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if a.lacksPermission {
		resthttp.WriteError(w, http.StatusForbidden, "Forbidden")
	} else if err := errors.Join(decoder.Decode(g), g.validateFields()); err != nil {
		resthttp.WriteError(w, http.StatusUnprocessableEntity, "%v", err)
	} else {
		a.grants = append(a.grants, g)
		resthttp.WriteJSON(w, http.StatusCreated, map[string]string{"id": g.ID, "migration_url": g.migrationURL(), "audience": g.migrationURL()})
	}
}

func (g *Grant) validateFields() error {
	var rules []map[string]yaml.Node
	err := yaml.Unmarshal([]byte(g.Policy), &rules)
	switch {
	case err != nil || len(rules) == 0 || slices.ContainsFunc(rules, func(rule map[string]yaml.Node) bool { return len(rule) == 0 }):
		return errors.New("the policy needs a rule, and every rule a condition")
	case len(g.Names) == 0 || slices.ContainsFunc(g.Names, func(key string) bool { return !keyPattern.MatchString(key) || reservedKeyPattern.MatchString(key) }):
		return errors.New("a secret's name is not allowed")
	case g.RepositoryID == 0 || g.OwnerID == 0 || len(g.WorkflowSHA) != 40 ||
		!strings.HasPrefix(g.WorkflowPath, ".github/workflows/") || !strings.HasPrefix(g.Ref, "refs/heads/"):
		return errors.New("the grant is not bound to a workflow at a commit")
	}
	return nil
}

// acceptsToken reports whether a token belongs to the workflow run that the grant is bound to.
func (g *Grant) acceptsToken(token string) bool {
	c, err := restapi.VerifyToken(token, g.migrationURL())
	return err == nil && c.RepositoryID == fmt.Sprint(g.RepositoryID) && c.OwnerID == fmt.Sprint(g.OwnerID) &&
		c.WorkflowRef == c.Repository+"/"+g.WorkflowPath+"@"+g.Ref && c.WorkflowSHA == g.WorkflowSHA && c.Ref == g.Ref && c.Event == "workflow_dispatch"
}

// serveRedemption echoes the values, unlike Buildkite, to detect a client that prints it.
func (a *API) serveRedemption(w http.ResponseWriter, r *http.Request) {
	var body struct{ Secrets map[string]string }
	status := http.StatusBadRequest
	if json.NewDecoder(r.Body).Decode(&body) == nil && r.Header.Get("Content-Type") == "application/json" {
		status = a.redeemGrant(r.PathValue("cluster"), r.PathValue("id"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), body.Secrets)
	}
	resthttp.WriteJSON(w, status, map[string]any{"message": "reply from Buildkite", "received": body.Secrets})
}

func (a *API) redeemGrant(cluster, id, token string, values map[string]string) (status int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	i := slices.IndexFunc(a.grants, func(g *Grant) bool { return g.ID == id && g.Cluster == cluster })
	if i < 0 {
		return http.StatusNotFound
	}
	g, secrets := a.grants[i], a.clusters[cluster]
	switch {
	case !g.acceptsToken(token):
		return http.StatusUnauthorized
	case g.IsRedeemed || time.Now().After(g.expires):
		return http.StatusGone
	case a.lacksPermission:
		return http.StatusForbidden
	case !slices.Equal(slices.Sorted(maps.Keys(values)), slices.Sorted(slices.Values(g.Names))):
		return http.StatusUnprocessableEntity
	}
	for key, value := range values {
		if _, exists := secrets[strings.ToUpper(key)]; exists {
			return http.StatusConflict
		} else if strings.TrimSpace(value) == "" || len(value) >= 32<<10 {
			return http.StatusUnprocessableEntity
		}
	}
	for key, value := range values {
		secrets[strings.ToUpper(key)] = Secret{key, value, g.Policy, time.Now()}
	}
	g.IsRedeemed = true
	return http.StatusCreated
}
