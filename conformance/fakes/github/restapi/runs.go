package restapi

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/fakes/resthttp"
)

// A Runner runs a job, and reports whether it succeeded.
type Runner func(Job) bool

// A Job is a dispatched workflow, with what GitHub would give its runner.
type Job struct {
	Repository, Path, Text string
	Environment            string
	Inputs                 map[string]string
	// Secrets are merged: the environment's override the repository's, which override the organization's.
	Secrets map[string]string
	// IdentityURL and IdentityToken are for requesting an OIDC token. Without `id-token: write` they are empty.
	IdentityURL, IdentityToken string
}

type run struct {
	ID         int    `json:"id"`
	HeadSHA    string `json:"head_sha"`
	Status     string `json:"status"`
	Conclusion string `json:"conclusion,omitempty"`
	HTMLURL    string `json:"html_url"`

	repo *repository
}

func (a *API) serveDispatch(w http.ResponseWriter, r *http.Request, repo *repository) {
	var body struct {
		Ref              string            `json:"ref"`
		Inputs           map[string]string `json:"inputs"`
		ReturnRunDetails bool              `json:"return_run_details"`
	}
	var started *run
	err := json.NewDecoder(r.Body).Decode(&body)
	if err == nil {
		started, err = a.startRun(repo, strings.TrimPrefix(body.Ref, "refs/heads/"), r.PathValue("file"), "workflow_dispatch", body.Inputs)
	}
	switch {
	case err != nil:
		resthttp.WriteError(w, http.StatusUnprocessableEntity, "%v", err)
	case body.ReturnRunDetails:
		resthttp.WriteJSON(w, http.StatusOK, map[string]any{"workflow_run_id": started.ID, "html_url": started.HTMLURL})
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

// StartWorkflow runs a workflow file for any event, as another user with write access could.
func (a *API) StartWorkflow(name, branch, file, event string, inputs map[string]string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, err := a.startRun(a.repos[name], branch, file, event, inputs)
	return err
}

// Wait returns once no job is running.
func (a *API) Wait() { a.running.Wait() }

// workflowDefinition is the part of a workflow that the fake reads.
type workflowDefinition struct {
	On struct {
		Dispatch *struct{ Inputs map[string]yaml.Node } `yaml:"workflow_dispatch"`
	}
	Permissions map[string]string
	Jobs        map[string]struct{ Environment struct{ Name string } }
}

func (a *API) startRun(repo *repository, branch, file, event string, inputs map[string]string) (*run, error) {
	commit := repo.branches[branch]
	job := Job{Repository: repo.name, Path: ".github/workflows/" + file, Inputs: inputs, Secrets: map[string]string{}}
	job.Text = repo.commits[commit][job.Path]
	var def workflowDefinition
	if err := yaml.Unmarshal([]byte(job.Text), &def); err != nil || def.On.Dispatch == nil || len(def.Jobs) != 1 {
		return nil, errors.Join(errors.New("the workflow must have one job and a workflow_dispatch trigger"), err)
	}
	for name := range inputs {
		if _, ok := def.On.Dispatch.Inputs[name]; !ok {
			return nil, fmt.Errorf("unexpected input %q", name)
		}
	}
	for _, jobDefinition := range def.Jobs {
		job.Environment = jobDefinition.Environment.Name
	}
	for _, level := range []map[string]secret{repo.owner.secrets, repo.secrets[""], repo.secrets[job.Environment]} {
		for name, secret := range level {
			job.Secrets[name] = secret.value
		}
	}
	if ref := "refs/heads/" + branch; def.Permissions["id-token"] == "write" {
		job.IdentityURL, job.IdentityToken = Issuer+"/token?api-version=2.0", rand.Text()
		a.claimsByToken[job.IdentityToken] = Claims{
			RepositoryID: fmt.Sprint(repo.id), OwnerID: fmt.Sprint(repo.owner.id), Repository: repo.name,
			WorkflowRef: repo.name + "/" + job.Path + "@" + ref, WorkflowSHA: commit, Ref: ref, Event: event,
		}
	}
	started := &run{ID: len(a.runs) + 1, HeadSHA: commit, Status: "in_progress", repo: repo}
	started.HTMLURL, a.runs = fmt.Sprintf("https://github.com/%s/actions/runs/%d", repo.name, started.ID), append(a.runs, started)
	a.running.Go(func() {
		conclusion := map[bool]string{true: "success", false: "failure"}[a.runner(job)]
		a.mu.Lock()
		defer a.mu.Unlock()
		started.Status, started.Conclusion = "completed", conclusion
		delete(a.claimsByToken, job.IdentityToken)
	})
	return started, nil
}

func (a *API) serveRun(w http.ResponseWriter, r *http.Request, repo *repository) {
	if id, _ := strconv.Atoi(r.PathValue("id")); id >= 1 && id <= len(a.runs) && a.runs[id-1].repo == repo {
		resthttp.WriteJSON(w, http.StatusOK, a.runs[id-1])
	} else {
		resthttp.WriteError(w, http.StatusNotFound, "Not Found")
	}
}
