// Package secretmigrate is the environment for tests of gha-secret-migrate: both REST
// fakes behind one proxy, with gha itself as GitHub's runner.
package secretmigrate

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/buildkite/secretsapi"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/fakes/github/restapi"
	"github.com/gha-project/gha/conformance/harness"
)

// A TestEnv holds the fakes of GitHub and Buildkite, and a directory for checkouts.
type TestEnv struct {
	Server    *github.Server
	GitHub    *restapi.API
	Buildkite *secretsapi.API

	t   testing.TB
	dir string

	mu   sync.Mutex
	held chan struct{} // jobs wait until it is closed
	log  bytes.Buffer
}

// NewTestEnv starts the services. With no runner, jobs go through the pipe to gha-exec.
func NewTestEnv(t testing.TB, dir string, runner restapi.Runner) *TestEnv {
	e := &TestEnv{Server: github.Start(t), t: t, dir: dir, held: make(chan struct{})}
	close(e.held)
	if runner == nil {
		runner = e.executeJob
	}
	e.GitHub, e.Buildkite = restapi.Mount(e.Server, runner), secretsapi.Mount(e.Server)
	t.Cleanup(func() {
		e.releaseJobs()
		if refused := e.Server.RejectedHosts(); len(refused) > 0 {
			t.Errorf("requests went to other hosts: %v", refused)
		}
	})
	return e
}

// Env returns the variables that point the tool at the fakes.
func (e *TestEnv) Env() []string {
	return append(e.Server.Env(), "GH_TOKEN="+restapi.Token, "BUILDKITE_API_TOKEN="+secretsapi.Token, "BUILDKITE_ORGANIZATION_SLUG="+secretsapi.Organization)
}

// AddRepository creates the repository acme/NAME, its pipeline, and its checkout in the directory NAME.
func (e *TestEnv) AddRepository(name string) error {
	origin := "git@github.com:acme/" + name + ".git"
	e.GitHub.CreateRepository("acme/" + name)
	e.Buildkite.AddPipeline(name, origin, secretsapi.Cluster)
	return harness.WriteFiles(filepath.Join(e.dir, name), map[string]string{
		".git/HEAD": "ref: refs/heads/main\n", ".git/config": "[remote \"origin\"]\n\turl = " + origin + "\n", ".git/objects/info/packs": "", ".git/refs/.keep": "",
	})
}

// PushWorkflows commits a checkout's workflows to a branch of acme/NAME.
func (e *TestEnv) PushWorkflows(name, branch string) error {
	found, err := filepath.Glob(filepath.Join(e.dir, name, ".github", "workflows", "*"))
	files := map[string]string{}
	for _, file := range found {
		text, readErr := os.ReadFile(file)
		files[".github/workflows/"+filepath.Base(file)], err = string(text), errors.Join(err, readErr)
	}
	e.GitHub.Commit("acme/"+name, branch, files)
	return err
}

// holdJobs keeps new jobs in the queue.
func (e *TestEnv) holdJobs() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.held = make(chan struct{})
}

// releaseJobs lets all jobs run, and returns what they have printed since it was last called.
func (e *TestEnv) releaseJobs() string {
	e.mu.Lock()
	select {
	case <-e.held:
	default:
		close(e.held)
	}
	e.mu.Unlock()
	e.GitHub.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.log.Reset()
	return e.log.String()
}

const pipelineScript = `gha-parse | gha-lock --offline | gha-plan --event workflow_dispatch --input "grant=$GRANT" | gha-verify |
	gha-exec --pass-env 'ACTIONS_ID_TOKEN_REQUEST_*' "$@" > /dev/null`

// executeJob runs a job as GitHub's runner would, with no token for either API.
func (e *TestEnv) executeJob(job restapi.Job) bool {
	e.mu.Lock()
	held := e.held
	e.mu.Unlock()
	<-held

	command := exec.Command("bash", "-o", "pipefail", "-c", pipelineScript, "bash")
	command.Dir = e.t.TempDir()
	command.Env = slices.Concat(harness.BuildEnviron(e.t, command.Dir), e.Server.Env(), []string{
		"GRANT=" + job.Inputs["grant"], "ACTIONS_ID_TOKEN_REQUEST_URL=" + job.IdentityURL, "ACTIONS_ID_TOKEN_REQUEST_TOKEN=" + job.IdentityToken,
	})
	for name, value := range job.Secrets {
		command.Args, command.Env = append(command.Args, "--secret", name), append(command.Env, name+"="+value)
	}
	var out []byte
	err := harness.WriteFiles(command.Dir, map[string]string{job.Path: job.Text})
	if err == nil {
		out, err = command.CombinedOutput()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	fmt.Fprintf(&e.log, "%s%s: %v\n", out, path.Base(job.Path), err)
	return err == nil
}
