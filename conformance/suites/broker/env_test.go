// Package broker_test runs gha-broker between the GitHub and Buildkite fakes.
package broker_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/harness/buildkiteenv"
)

const audience = "https://broker.example"

// A testEnv is a broker with the fakes that it calls. Jobs reach it through the proxy of the GitHub fake.
type testEnv struct {
	*buildkiteenv.Env
	fakeGitHub *github.Server
	app        *github.App
	repo       *github.Repository
	files      github.Files
	commit     string

	address string
	process *exec.Cmd
	// waitForExit returns the broker's log and exit error.
	waitForExit func() (string, error)
}

// newTestEnv starts a broker whose tokens last for lifetime. agent may be empty if no job runs.
func newTestEnv(t *testing.T, agent string, lifetime time.Duration) *testEnv {
	t.Helper()
	env, dir := &testEnv{fakeGitHub: github.Start(t), files: github.Files{}}, t.TempDir()
	for name, text := range harness.ReadArchive(t, "testdata/fixture.txtar") {
		if name, ok := strings.CutPrefix(name, "repo/"); ok {
			env.files[name] = text
		} else {
			harness.RequireNoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	var err error
	env.Env, err = buildkiteenv.NewEnv(t, agent, dir)
	harness.RequireNoError(t, err)
	t.Cleanup(func() { _ = env.Close() })
	env.app = env.fakeGitHub.InstallApp("acme", map[string]string{"contents": "write", "issues": "write"}, lifetime)
	env.repo = env.fakeGitHub.CreatePrivateRepository("acme/widgets")
	env.commit = env.repo.Commit("main", env.files)
	env.fakeGitHub.CreatePrivateRepository("acme/other").Commit("main", github.Files{"a": "b"})
	env.startBroker(t)
	env.fakeGitHub.Handle("broker.example/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: env.address}))
	return env
}

func (env *testEnv) startBroker(t *testing.T) {
	t.Helper()
	config := filepath.Join(env.Dir, "broker.toml")
	text, err := os.ReadFile(config)
	harness.RequireNoError(t, err)
	harness.RequireNoError(t, os.WriteFile(config, []byte(strings.NewReplacer("$CLIENT_ID", github.ClientID, "$BUILDKITE", env.URL).Replace(string(text))), 0o600))
	harness.RequireNoError(t, os.WriteFile(filepath.Join(env.Dir, "app.pem"), env.app.KeyPEM, 0o600))

	env.process = exec.Command(filepath.Join(harness.GetBinDir(t), "gha-broker"), "serve", config)
	env.process.Env, env.process.Stderr = slices.Concat(harness.BuildEnviron(t, env.Dir), env.fakeGitHub.Env(), []string{"BUILDKITE_API_TOKEN=" + env.APIToken}), os.Stderr
	pipe, err := env.process.StdoutPipe()
	harness.RequireNoError(t, err)
	harness.RequireNoError(t, env.process.Start())
	output, log, drained := bufio.NewReader(pipe), new(bytes.Buffer), make(chan struct{})
	first, _ := output.ReadBytes('\n')
	go func() { _, _ = log.ReadFrom(output); close(drained) }()
	env.waitForExit = sync.OnceValues(func() (string, error) {
		<-drained
		return log.String(), env.process.Wait()
	})
	t.Cleanup(func() {
		_ = env.process.Process.Kill()
		if log, _ := env.waitForExit(); t.Failed() {
			t.Log(log)
		}
	})
	var listening struct{ Address string }
	harness.RequireNoError(t, json.Unmarshal(first, &listening))
	env.address = listening.Address
}

// createBuild creates a build at the commit of the repository, with one step for each key. No agent runs the steps.
func (env *testEnv) createBuild(t *testing.T, options buildkite.BuildOptions, keys ...string) *buildkite.Build {
	t.Helper()
	options.Steps = "steps:\n- {key: idle, command: 'true'}\n"
	for _, key := range keys {
		options.Steps += fmt.Sprintf("- {key: %q, command: 'true'}\n", key)
	}
	if options.Commit == "" {
		options.Commit = env.commit
	}
	build, err := env.NewBuild(options)
	harness.RequireNoError(t, err)
	return build
}

type scopes = map[string]string

type request struct {
	Repository  string `json:"repository"`
	Workflow    string `json:"workflow"`
	Job         string `json:"job"`
	Row         int    `json:"row"`
	Permissions scopes `json:"permissions"`
}

// sendRequest returns a one-line outcome and the token, if any. The outcome has the scopes that GitHub recorded, not those that the broker reports.
func (env *testEnv) sendRequest(path, oidcToken string, r request) (outcome, token string) {
	body, _ := json.Marshal(r)
	httpRequest, _ := http.NewRequest(http.MethodPost, "http://"+env.address+path, bytes.NewReader(body))
	httpRequest.Header.Set("Authorization", "Bearer "+oidcToken)
	response, err := http.DefaultClient.Do(httpRequest)
	if err != nil {
		return err.Error(), ""
	}
	defer response.Body.Close()
	var responseBody struct{ Token, Reason, Message string }
	_ = json.NewDecoder(response.Body).Decode(&responseBody)
	if responseBody.Token == "" {
		return fmt.Sprintf("%d %s: %s", response.StatusCode, responseBody.Reason, responseBody.Message), ""
	}
	grant := env.app.Issued()[responseBody.Token]
	return fmt.Sprint(grant.Repositories, " ", strings.TrimPrefix(fmt.Sprint(grant.Permissions), "map")), responseBody.Token
}
