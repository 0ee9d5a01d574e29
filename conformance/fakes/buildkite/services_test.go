package buildkite_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
)

// sendRequest makes a request, and returns its status and body on one line.
func sendRequest(t *testing.T, method, url, authorization, body string) string {
	t.Helper()
	request := requireValue(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", authorization)
	response, err := http.DefaultClient.Do(request)
	harness.RequireNoError(t, err)
	defer response.Body.Close()
	return fmt.Sprintf("%d %s", response.StatusCode, requireValue(io.ReadAll(response.Body))(t))
}

func TestMetaData_ServesWebhook(t *testing.T) {
	t.Parallel()
	for expected, opts := range map[string]buildkite.BuildOptions{
		`{"action":"opened"} pull_request opened`:               {Webhook: `{"action":"opened"}`, Event: "pull_request"},
		"400 Bad Request: Build was not triggered by a webhook": {},
		"404 Not Found: Build webhook is not available":         {WebhookExpired: true},
	} {
		opts.Command = `echo "$(buildkite-agent meta-data get buildkite:webhook) $BUILDKITE_GITHUB_EVENT $BUILDKITE_GITHUB_ACTION"`
		b := startBuild(t, opts)
		if assertOutcome(t, b, "passed"); !strings.Contains(b.Job("importer").Log, expected) {
			t.Errorf("expected %q in:\n%s", expected, b.Job("importer").Log)
		}
	}
}

func TestAgentCommands_AnnotateAndGetSecrets(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{
		Secrets: map[string]buildkite.Secret{"KEY": {Value: "hunter2-hunter2"}, "OTHER": {Value: "x", Denied: true}},
		Command: `buildkite-agent annotate --style info one
			buildkite-agent annotate --style error two
			buildkite-agent annotate --context gone x
			buildkite-agent annotation remove --context gone
			test "$(buildkite-agent secret get key | tee /dev/stderr | wc -c)" -eq 16
			if buildkite-agent secret get OTHER || buildkite-agent secret get ABSENT; then exit 1; fi`,
	})
	assertOutcome(t, b, "passed")
	j := b.Job("importer")
	expected := []buildkite.Annotation{{Context: "default", Style: "error", Body: "two"}}
	if diff := cmp.Diff(expected, b.Annotations()); diff != "" {
		t.Errorf("annotations (-expected +actual):\n%s", diff)
	}
	if strings.Contains(j.Log, "hunter2") || !strings.Contains(j.Log, "[REDACTED]") {
		t.Errorf("the agent did not redact the secret:\n%s", j.Log)
	}
}

func TestOIDCToken_VerifiesAgainstJWKS(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{
		Commit: "abc", Tag: "v1",
		Command: "buildkite-agent oidc request-token --skip-redaction --audience cloud --claim queue_key,agent_tag:os | buildkite-agent meta-data set jwt",
	})
	assertOutcome(t, b, "passed")
	var keys jose.JSONWebKeySet
	harness.RequireNoError(t, json.Unmarshal([]byte(strings.TrimPrefix(sendRequest(t, "GET", getSharedServer(t).URL+"/.well-known/jwks", "", ""), "200 ")), &keys))
	var standard jwt.Claims
	var extra struct {
		Queue string `json:"queue_key"`
		OS    string `json:"agent_tag:os"`
	}
	token := requireValue(jwt.ParseSigned(strings.TrimSpace(b.MetaData()["jwt"]), []jose.SignatureAlgorithm{jose.RS256}))(t)
	harness.RequireNoError(t, token.Claims(keys, &standard, &extra))
	harness.RequireNoError(t, standard.Validate(jwt.Expected{
		Issuer: buildkite.Issuer, AnyAudience: jwt.Audience{"cloud"}, Time: b.Job("importer").Finished,
		Subject: "organization:acme:pipeline:widgets:ref:refs/tags/v1:commit:abc:step:importer",
	}))
	if extra.Queue != "default" || extra.OS != "linux" || !keys.Keys[0].IsPublic() {
		t.Errorf("claims = %+v, public key = %t", extra, keys.Keys[0].IsPublic())
	}
}

func TestFault_AppliedRequestIsNotRepeated(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{
		Command: `echo 'steps: [{key: once, command: "true"}]' | buildkite-agent pipeline upload`,
		Faults:  []buildkite.Fault{{Route: "/pipelines", Status: http.StatusBadGateway, Count: 1, Applied: true}},
	})
	assertOutcome(t, b, "passed\nonce passed")
	var statuses []int
	for _, r := range b.Requests() {
		if r.Route == "POST /v3/jobs/{job}/pipelines" {
			statuses = append(statuses, r.Status)
		}
	}
	if diff := cmp.Diff([]int{502, 200}, statuses); diff != "" || len(b.Uploads()) != 1 {
		t.Errorf("%d uploads; statuses (-expected +actual):\n%s", len(b.Uploads()), diff)
	}
}

func TestArtifacts_CanBeForgedAndRemoved(t *testing.T) {
	t.Parallel()
	b := startBuild(t, buildkite.BuildOptions{
		Tamper: func(a *buildkite.Artifact) bool {
			a.Content = []byte("forged")
			return a.Path != "lost"
		},
		Steps: `
steps:
- {key: make, command: 'cd "$(mktemp -d)"; echo x | tee lost kept removed; buildkite-agent artifact upload "*"'}
- {key: hold, block: Hold}
- {key: use, command: 'cd "$(mktemp -d)"; buildkite-agent artifact download "*" . --step make; test "$(echo * $(cat *))" = "added kept newforged"'}`,
	})
	assertOutcome(t, b, "blocked\nmake passed\nhold blocked\nuse waiting")
	harness.RequireNoError(t, b.AddArtifact("make", "added", []byte("new")))
	if n := b.RemoveArtifacts(func(a buildkite.Artifact) bool { return a.Path == "removed" }); n != 1 || len(b.Artifacts()) != 2 {
		t.Errorf("removed %d, left %v", n, b.Artifacts())
	}
	harness.RequireNoError(t, b.Unblock("hold", buildkite.User{}))
	assertOutcome(t, b, "passed\nmake passed\nhold unblocked\nuse passed")
}

// startRunningJob starts a build whose one job, "a", runs until the test ends.
func startRunningJob(t *testing.T, queue string, opts buildkite.BuildOptions) (*buildkite.Build, buildkite.Job) {
	opts.Steps = "steps: [{key: a, command: sleep 600, agents: {queue: " + queue + "}}]"
	b := startBuild(t, opts)
	t.Cleanup(func() { _ = b.Cancel() }) // the test may have done so
	return b, waitForState(t, b, "a", buildkite.Running)
}

// The agent would retry this refusal for 45 seconds, so the test sends the request itself.
func TestArtifactSearch_RejectsDuplicatePaths(t *testing.T) {
	t.Parallel()
	b, j := startRunningJob(t, "default", buildkite.BuildOptions{})
	harness.RequireNoError(t, b.AddArtifact("a", "twice", nil))
	harness.RequireNoError(t, b.AddArtifact("a", "twice", nil))
	actual := sendRequest(t, "GET", getSharedServer(t).URL+"/v3/builds/"+b.ID+"/artifacts/search?query=twice", "Token "+j.Token, "")
	if !strings.HasPrefix(actual, `400 {"message":"Multiple artifacts were found`) {
		t.Error(actual)
	}
}

func TestActionsEndpoints_EnforceDocumentedRules(t *testing.T) {
	t.Parallel()
	const repo = `{"repo_url":"https://github.com/acme/widgets"`
	const token = repo + `,"workflow":"ci.yml","permissions":`
	dir := newRepository(t, ".github/workflows/ci.yml", "permissions: {contents: read, pull-requests: write}")
	services := buildkite.Services{
		WorkflowTokens: true, CacheTokens: true, Mint: func(p map[string]string) string { return fmt.Sprint(p) },
		RepositoryVariables: map[string]string{"A": "1"},
		Environments:        map[string]buildkite.Environment{"prod": {RequiredReviewers: true, Variables: map[string]string{"B": "2"}}},
		Runners:             map[string]buildkite.Runner{"ubuntu-latest": {Queue: "linux", Platform: "linux/amd64"}},
	}
	type exchange struct{ path, body, expected string }
	for name, test := range map[string]struct {
		queue     string
		opts      buildkite.BuildOptions
		exchanges []exchange
	}{
		"hosted": {"hosted", buildkite.BuildOptions{Dir: dir, Services: services}, []exchange{
			{"github_workflow_access_token", token + `{"pull_requests":"write"}}`, `200 {"token":"map[pull_requests:write]"}`},
			{"github_workflow_access_token", token + `{"contents":"write"}}`, `400 {"message":"The workflow does not permit`},
			{"github_workflow_access_token", token + `{"pull-requests":"read"}}`, `400 {"message":"Invalid permission`},
			{"github_workflow_access_token", token + `{}}`, `400 {"message":"permissions must not`},
			{"ghac_tokens", "", `200 {"token":"ey`},
			{"github-actions/variables", repo + `}`, `200 {"organization_variables":[],"repository_variables":[{"name":"A","value":"1"}]}`},
			{"github-actions/environments", repo + `,"environment_names":["Prod"],"include_variables":true}`,
				`200 {"environments":[{"name":"Prod","required_reviewers":true,"prevent_self_review":false,"wait_timer_minutes":0,"branch_policy":false,"unsupported_rules":[],"secret_names":[],"variables":[{"name":"B","value":"2"}]}]}`},
			{"github-actions/environments", repo + `,"environment_names":["a","A"]}`, `400`},
			{"github-actions/runners", `{"requirements":[{"id":"1","selector":{"labels":["Ubuntu-Latest"]}},{"id":"2","selector":{"labels":["x"]}}]}`,
				`200 {"resolutions":[{"id":"1","target":{"queue":"linux","platform":"linux/amd64"}},{"id":"2","error":{"code":"missing_queue"`},
		}},
		"pull request": {"hosted", buildkite.BuildOptions{Dir: dir, Services: services, PullRequest: 1, Env: map[string]string{"BUILDKITE_SKIP_CHECKOUT": "true"}}, []exchange{
			{"github_workflow_access_token", token + `{"contents":"read"}}`, `200`},
			{"github_workflow_access_token", token + `{"pull_requests":"read"}}`, `400 {"message":"Pull request builds`},
		}},
		"merge queue": {"hosted", buildkite.BuildOptions{Services: services, MergeQueue: true}, []exchange{
			{"github_workflow_access_token", token + `{"contents":"read"}}`, `400 {"message":"Tokens are not issued to merge queue`},
		}},
		"self-hosted": {"default", buildkite.BuildOptions{Services: services, Faults: []buildkite.Fault{{Route: "variables", Status: 429, Skip: 1, Count: 1}}}, []exchange{
			{"github_workflow_access_token", token + `{"contents":"read"}}`, `400 {"message":"Tokens are issued only`},
			{"github-actions/variables", repo + `}`, `200`},
			{"github-actions/variables", repo + `}`, `429`},
			{"github-actions/variables", repo + `}`, `200`},
		}},
		"not enabled": {"hosted", buildkite.BuildOptions{}, []exchange{
			{"github_workflow_access_token", token + `{"contents":"read"}}`, `404`},
			{"github-actions/variables", repo + `}`, `404`},
			{"ghac_tokens", "", `404`},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, j := startRunningJob(t, test.queue, test.opts)
			post := func(path, body string) string {
				return sendRequest(t, "POST", getSharedServer(t).URL+"/v3/jobs/"+j.ID+"/"+path, "Token "+j.Token, body)
			}
			for _, e := range test.exchanges {
				if actual := post(e.path, e.body); !strings.HasPrefix(actual, e.expected) {
					t.Errorf("%s %s:\n got %s\nexpected %s", e.path, e.body, actual, e.expected)
				}
			}
			harness.RequireNoError(t, b.Cancel())
			if assertOutcome(t, b, "canceled\na canceled"); !strings.HasPrefix(post("oidc/tokens", "{}"), "401") {
				t.Error("the token outlived its job")
			}
		})
	}
}

func TestREST_ListsAndGetsBuilds(t *testing.T) {
	t.Parallel()
	s := requireValue(buildkite.Start(buildkite.Config{}))(t)
	defer s.Close()
	old := requireValue(s.NewBuild(buildkite.BuildOptions{Command: "a"}))(t)
	recent := requireValue(s.NewBuild(buildkite.BuildOptions{Steps: "steps: [command: a, {command: b, key: b}]", Branch: "topic"}))(t)
	builds := s.URL + "/v2/organizations/acme/pipelines/widgets/builds"
	for _, e := range []struct{ method, path, expected string }{
		{"GET", "", `200 [{"id":"` + recent.ID},
		{"GET", "?per_page=1&page=2", `200 [{"id":"` + old.ID},
		{"GET", "?state[]=blocked", `200 []`},
		{"GET", "/2", `200 {"id":"` + recent.ID},
		{"GET", "/3", `404`},
	} {
		if actual := sendRequest(t, e.method, builds+e.path, "Bearer "+s.APIToken, ""); !strings.HasPrefix(actual, e.expected) {
			t.Errorf("%s %s:\n got %s\nexpected %s", e.method, e.path, actual, e.expected)
		}
	}
	if actual := sendRequest(t, "GET", builds, "Bearer wrong", ""); !strings.HasPrefix(actual, "401") {
		t.Errorf("with a wrong token: %s", actual)
	}
}
