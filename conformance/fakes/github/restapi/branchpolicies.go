package restapi

import (
	"net/http"
	"strings"

	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// LimitDeployments sets the refs that can deploy to an environment. Each is a branch pattern, "tag:PATTERN" or
// "protected:BRANCH". The last form protects the branch, and limits the environment to protected branches.
func (a *API) LimitDeployments(name, environment string, refs []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	repo := a.repos[name]
	if repo.deploymentRefs == nil {
		repo.deploymentRefs = map[string][]string{}
	}
	repo.deploymentRefs[environment] = refs
	for _, ref := range refs {
		if branch, ok := strings.CutPrefix(ref, "protected:"); ok {
			repo.protectedBranches = append(repo.protectedBranches, branch)
		}
	}
}

type branchPolicyMode struct {
	ProtectedBranches    bool `json:"protected_branches"`
	CustomBranchPolicies bool `json:"custom_branch_policies"`
}

func serveEnvironment(w http.ResponseWriter, r *http.Request, repo *repository) {
	name := r.PathValue("environment")
	if _, exists := repo.secrets[name]; !exists {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
		return
	}
	var mode *branchPolicyMode
	if refs := repo.deploymentRefs[name]; len(refs) > 0 {
		isProtected := strings.HasPrefix(refs[0], "protected:")
		mode = &branchPolicyMode{isProtected, !isProtected}
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{"name": name, "deployment_branch_policy": mode})
}

func serveBranchPolicies(w http.ResponseWriter, r *http.Request, repo *repository) {
	type branchPolicy struct {
		Name string `json:"name"`
		Type string `json:"type"`
	}
	var policies []branchPolicy
	for _, ref := range repo.deploymentRefs[r.PathValue("environment")] {
		if pattern, isTag := strings.CutPrefix(ref, "tag:"); isTag {
			policies = append(policies, branchPolicy{pattern, "tag"})
		} else {
			policies = append(policies, branchPolicy{ref, "branch"})
		}
	}
	resthttp.WriteJSON(w, http.StatusOK, map[string]any{"total_count": len(policies), "branch_policies": resthttp.Paginate(w, r, policies)})
}

func serveProtectedBranches(w http.ResponseWriter, r *http.Request, repo *repository) {
	if r.URL.Query().Get("protected") != "true" {
		resthttp.WriteError(w, http.StatusUnprocessableEntity, "the fake lists only protected branches")
		return
	}
	branches := []listItem{}
	for _, name := range repo.protectedBranches {
		branches = append(branches, listItem{Name: name})
	}
	resthttp.WriteJSON(w, http.StatusOK, resthttp.Paginate(w, r, branches))
}
