package broker_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
)

const (
	publishKey        = "gha:ci:publish"
	writeTokenPattern = `^\[widgets\] \[contents:write\]$`
	readTokenPattern  = `^\[widgets\] \[contents:read\]$`
)

func newPublishRequest() request {
	return request{"acme/widgets", "ci.yml", "publish", 0, scopes{"contents": "write"}}
}

func assertMatches(t *testing.T, actual, expected string) {
	t.Helper()
	if !regexp.MustCompile(expected).MatchString(actual) {
		t.Errorf("expected a match for %s, got %s", expected, actual)
	}
}

func issueOIDCToken(t *testing.T, build *buildkite.Build, key string, changed map[string]any) string {
	t.Helper()
	oidcToken, err := build.StartJobWithoutAgent(key, audience, changed)
	harness.RequireNoError(t, err)
	return oidcToken
}

// assertPublishOutcome requests contents: write for the job publish.
func (env *testEnv) assertPublishOutcome(t *testing.T, oidcToken, expected string) {
	t.Helper()
	outcome, _ := env.sendRequest("/v1/token", oidcToken, newPublishRequest())
	assertMatches(t, outcome, expected)
}

func TestBroker_DecidesRequests(t *testing.T) {
	t.Parallel()
	var cases map[string]struct {
		Repository, Workflow, Job, Key, Expected string
		Row                                      int
		Requested                                scopes
		Checkout                                 bool
		Claims                                   map[string]any
		Build                                    buildkite.BuildOptions
		Trigger, Rebuild                         *buildkite.BuildOptions
	}
	meta, err := toml.DecodeFile("testdata/decisions.toml", &cases)
	harness.RequireNoError(t, err)
	if len(meta.Undecoded()) > 0 {
		t.Fatalf("unknown keys %v", meta.Undecoded())
	}
	env := newTestEnv(t, "", time.Hour)
	env.repo.RunGit("", "branch", "release/1/x", env.commit)
	env.repo.RunGit("", "branch", "fix-1/x", env.commit)
	later := env.repo.Commit("release/1/x", env.files)
	env.repo.SetAnnotatedTag("v1", env.commit)
	env.repo.SetTag("v2", later)
	env.repo.SetTag("heads/main", later) // must not be mistaken for the branch

	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			r := request{cmp.Or(test.Repository, "acme/widgets"), cmp.Or(test.Workflow, "ci.yml"), cmp.Or(test.Job, "publish"), test.Row, test.Requested}
			if !meta.IsDefined(name, "requested") {
				r.Permissions = newPublishRequest().Permissions
			}
			key, path := cmp.Or(test.Key, "gha:ci:"+r.Job), "/v1/token"
			if test.Checkout {
				path = "/v1/checkout"
			}
			var from buildkite.Ancestry
			if test.Trigger != nil {
				from.TriggeredFrom = env.createBuild(t, *test.Trigger).AsAncestor()
			}
			if test.Rebuild != nil {
				from.RebuiltFrom = env.createBuild(t, *test.Rebuild).AsAncestor()
			}
			test.Build.Commit = strings.Replace(test.Build.Commit, "later", later, 1)
			build := env.createBuild(t, test.Build, key)
			build.SetAncestry(from)
			outcome, _ := env.sendRequest(path, issueOIDCToken(t, build, key, test.Claims), r)
			assertMatches(t, outcome, test.Expected)
		})
	}
}

func TestBroker_TracesAncestry(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	createBuildChain := func(t *testing.T, first buildkite.BuildOptions, length int) (oldest, newest *buildkite.Build) {
		oldest = env.createBuild(t, first, publishKey)
		newest = oldest
		for range length {
			parent := newest.AsAncestor()
			newest = env.createBuild(t, buildkite.BuildOptions{}, publishKey)
			newest.SetAncestry(buildkite.Ancestry{RebuiltFrom: parent, TriggeredFrom: parent}) // two edges to one build are not a cycle
		}
		return oldest, newest
	}
	for name, test := range map[string]struct {
		first         buildkite.BuildOptions
		length        int
		getRootParent func(newest *buildkite.Build) *buildkite.Ancestor
		expected      string
	}{
		"long":           {length: 30, expected: writeTokenPattern},
		"too-long":       {length: 40, expected: "^403 provenance"},
		"far-descendant": {first: buildkite.BuildOptions{PullRequest: 7}, length: 5, expected: readTokenPattern},
		"cycle":          {length: 2, getRootParent: (*buildkite.Build).AsAncestor, expected: "^403 provenance"},
		"deleted": {length: 1, expected: "^403 provenance", getRootParent: func(*buildkite.Build) *buildkite.Ancestor {
			return &buildkite.Ancestor{Pipeline: "gone", Number: 1, ID: "a"}
		}},
		"number-reused": {length: 1, expected: "^403 provenance", getRootParent: func(*buildkite.Build) *buildkite.Ancestor {
			return &buildkite.Ancestor{Pipeline: "reused", Number: env.createBuild(t, buildkite.BuildOptions{Pipeline: "reused"}).Number, ID: "a"}
		}},
	} {
		t.Run("token-provenance/"+name, func(t *testing.T) {
			oldest, newest := createBuildChain(t, test.first, test.length)
			if test.getRootParent != nil {
				oldest.SetAncestry(buildkite.Ancestry{TriggeredFrom: test.getRootParent(newest)})
			}
			env.assertPublishOutcome(t, issueOIDCToken(t, newest, publishKey, nil), test.expected)
		})
	}
}

// A hidden ancestor is read again, because an operator may have granted access since.
func TestBroker_RereadsHiddenAncestor(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	first := env.createBuild(t, buildkite.BuildOptions{})
	build := env.createBuild(t, buildkite.BuildOptions{}, publishKey)
	build.SetAncestry(buildkite.Ancestry{TriggeredFrom: first.AsAncestor()})
	oidcToken := issueOIDCToken(t, build, publishKey, nil)
	env.InjectFault(buildkite.Fault{Route: "/builds/{number}", Status: http.StatusNotFound, Skip: 1, Count: 1})
	env.assertPublishOutcome(t, oidcToken, "^403 provenance: the build descends from build 1 of widgets, which is deleted or hidden")
	env.assertPublishOutcome(t, oidcToken, writeTokenPattern)
}

// An unknown key ID makes the broker read the keys again. If that read fails, the cached keys remain valid.
func TestBroker_KeepsKeysAfterFailedRead(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	oidcToken := issueOIDCToken(t, env.createBuild(t, buildkite.BuildOptions{}, publishKey), publishKey, nil)
	env.assertPublishOutcome(t, oidcToken, writeTokenPattern)
	env.InjectFault(buildkite.Fault{Route: "jwks", Status: http.StatusNotFound, Count: 2})
	unknown := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256","kid":"other"}`)) + oidcToken[strings.IndexByte(oidcToken, '.'):]
	env.assertPublishOutcome(t, unknown, "^503 outage: reading Buildkite's signing keys")
	env.assertPublishOutcome(t, oidcToken, writeTokenPattern)
}

func TestBroker_RejectsForgedOIDCTokens(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	build := env.createBuild(t, buildkite.BuildOptions{}, publishKey, "gha:ci:test")
	genuine, sibling := strings.Split(issueOIDCToken(t, build, publishKey, nil), "."), strings.Split(issueOIDCToken(t, build, "gha:ci:test", nil), ".")
	encodeHeader := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

	otherServer, err := buildkite.Start(buildkite.Config{})
	harness.RequireNoError(t, err)
	defer otherServer.Close()
	otherBuild, err := otherServer.NewBuild(buildkite.BuildOptions{Command: "true", Commit: env.commit})
	harness.RequireNoError(t, err)

	for name, forged := range map[string]string{
		"none":         "",
		"other-key":    issueOIDCToken(t, otherBuild, "importer", map[string]any{"step_key": publishKey, "job_id": build.Job(publishKey).ID}),
		"other-claims": sibling[0] + "." + genuine[1] + "." + sibling[2],
		"unsigned":     encodeHeader(`{"alg":"none"}`) + "." + genuine[1] + ".",
		"symmetric":    encodeHeader(`{"alg":"HS256","kid":"fake"}`) + "." + genuine[1] + "." + genuine[2],
		"unknown-key":  encodeHeader(`{"alg":"RS256","kid":"other"}`) + "." + genuine[1] + "." + genuine[2],
		"no-expiry":    issueOIDCToken(t, build, publishKey, map[string]any{"exp": nil}),
	} {
		t.Run(name, func(t *testing.T) { env.assertPublishOutcome(t, forged, "^401 identity: .*(signed|expired)") })
	}
	if requests := env.fakeGitHub.Requests(); len(requests) > 0 {
		t.Errorf("expected no request to GitHub, got %s", requests[0].URL)
	}
	env.assertPublishOutcome(t, strings.Join(genuine, "."), writeTokenPattern)
}

func TestBroker_RejectsFinishedJob(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	build := env.createBuild(t, buildkite.BuildOptions{}, publishKey)
	oidcToken := issueOIDCToken(t, build, publishKey, nil)
	env.assertPublishOutcome(t, oidcToken, writeTokenPattern)
	harness.RequireNoError(t, build.FinishJobWithoutAgent(publishKey))
	env.assertPublishOutcome(t, oidcToken, "^403 not-running: only a running job gets a token, and this one is passed")
	outcome, _ := env.sendRequest("/v1/checkout", oidcToken, newPublishRequest())
	assertMatches(t, outcome, "^403 not-running")
}

// Denied requests also count. A request over the limit reaches neither service, and does not affect other jobs.
func TestBroker_LimitsRequestsPerJob(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	build := env.createBuild(t, buildkite.BuildOptions{Pipeline: "limited"}, "exhausted", "other")
	exhaustedJob, otherJob := issueOIDCToken(t, build, "exhausted", nil), issueOIDCToken(t, build, "other", nil)
	assertCheckout := func(oidcToken, expected string) {
		t.Helper()
		outcome, _ := env.sendRequest("/v1/checkout", oidcToken, newPublishRequest())
		assertMatches(t, outcome, expected)
	}
	assertCheckout(exhaustedJob, readTokenPattern)
	env.assertPublishOutcome(t, exhaustedJob, "^403 step")
	before := len(env.Requests()) + len(env.fakeGitHub.Requests())
	assertCheckout(exhaustedJob, "^429 rate: the job exceeded the requests-per-job limit of 2 ")
	if requestCount := len(env.Requests()) + len(env.fakeGitHub.Requests()) - before; requestCount > 0 {
		t.Errorf("expected no upstream request, got %d", requestCount)
	}
	assertCheckout(otherJob, readTokenPattern)
}

func TestBroker_ReadsWorkflowAtBuildCommit(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	edited := maps.Clone(env.files)
	edited[".github/workflows/ci.yml"] = strings.Replace(edited[".github/workflows/ci.yml"], "test: {", "test: {permissions: {contents: write}, ", 1)
	r := newPublishRequest()
	r.Job = "test"
	for commit, expected := range map[string]string{env.commit: "^403 permissions: .* at the build's commit " + env.commit[:12], env.repo.Commit("main", edited): writeTokenPattern} {
		build := env.createBuild(t, buildkite.BuildOptions{Commit: commit}, "gha:ci:test")
		outcome, _ := env.sendRequest("/v1/token", issueOIDCToken(t, build, "gha:ci:test", nil), r)
		assertMatches(t, outcome, expected)
	}
}

// A read has four attempts, and a mint has one. The service has recovered by the next request.
func TestBroker_ReportsAndRecoversFromOutages(t *testing.T) {
	t.Parallel()
	failGitHub := func(part string, times int) func(*testEnv) {
		return func(env *testEnv) {
			env.fakeGitHub.InjectFault(github.Fault{When: func(r github.Request) bool { return strings.Contains(r.URL, part) }, Times: times, Status: http.StatusBadGateway})
		}
	}
	failBuildkite := func(route string, skip int) func(*testEnv) {
		return func(env *testEnv) {
			env.InjectFault(buildkite.Fault{Route: route, Status: http.StatusBadGateway, Skip: skip, Count: 4})
		}
	}
	var cases sync.WaitGroup // the cases mostly sleep, so they run concurrently
	for expected, injectFault := range map[string]func(*testEnv){
		"reading Buildkite's signing keys":             failBuildkite("jwks", 0),
		"reading build 2 of widgets from Buildkite":    failBuildkite("/builds/{number}", 0),
		"reading build 1 of widgets from Buildkite":    failBuildkite("/builds/{number}", 1),
		"reading .github/workflows/ci.yml from GitHub": failGitHub("/contents/", 4),
		"reading refs/heads/main from GitHub":          failGitHub("/git/ref/", 4),
		"minting a token on GitHub":                    failGitHub("/access_tokens", 1),
	} {
		env := newTestEnv(t, "", time.Hour)
		first := env.createBuild(t, buildkite.BuildOptions{})
		build := env.createBuild(t, buildkite.BuildOptions{}, publishKey)
		build.SetAncestry(buildkite.Ancestry{RebuiltFrom: first.AsAncestor()})
		oidcToken := issueOIDCToken(t, build, publishKey, nil)
		injectFault(env)
		cases.Go(func() {
			env.assertPublishOutcome(t, oidcToken, "^503 outage: "+expected+": .*502")
			env.assertPublishOutcome(t, oidcToken, writeTokenPattern)
		})
	}
	cases.Wait()
}

func TestBroker_SharesReadsBetweenConcurrentJobs(t *testing.T) {
	t.Parallel()
	const jobs = 200
	env := newTestEnv(t, "", time.Hour)
	var keys []string
	for i := range jobs {
		keys = append(keys, fmt.Sprintf("gha:ci:%s:%d", []string{"publish", "test"}[i%2], i/2))
	}
	first := env.createBuild(t, buildkite.BuildOptions{})
	build := env.createBuild(t, buildkite.BuildOptions{}, keys...)
	build.SetAncestry(buildkite.Ancestry{RebuiltFrom: first.AsAncestor()})

	var requestGroup sync.WaitGroup
	var tokens sync.Map
	start := make(chan struct{})
	for i, key := range keys {
		oidcToken, r, expected := issueOIDCToken(t, build, key, nil), newPublishRequest(), writeTokenPattern
		r.Row = i / 2
		if i%2 == 1 {
			r.Job, r.Permissions, expected = "test", scopes{"contents": "read", "issues": "write"}, `^\[widgets\] \[contents:read issues:write\]$`
		}
		requestGroup.Go(func() {
			<-start
			outcome, token := env.sendRequest("/v1/token", oidcToken, r)
			assertMatches(t, outcome, expected)
			if other, shared := tokens.LoadOrStore(token, key); shared {
				t.Errorf("%s and %s have the same token", key, other)
			}
		})
	}
	close(start)
	requestGroup.Wait()

	var requestedURLs strings.Builder
	for _, r := range env.fakeGitHub.Requests() {
		fmt.Fprintln(&requestedURLs, r.URL)
	}
	for _, r := range env.Requests() {
		fmt.Fprintln(&requestedURLs, r.URL)
	}
	for part, maxCount := range map[string]int{
		"jwks": 1, "/contents/": 1, "/git/ref/": 1, "/installation\n": 1, "/builds/1": 1, "/builds/2": jobs / 10, "/access_tokens": jobs + 1,
	} {
		actual := strings.Count(requestedURLs.String(), part)
		if actual == 0 || actual > maxCount {
			t.Errorf("expected 1 to %d requests for %q, got %d", maxCount, part, actual)
		}
	}
}

func TestBroker_LogsDecisionsAndDrainsOnShutdown(t *testing.T) {
	t.Parallel()
	env := newTestEnv(t, "", time.Hour)
	health, err := http.Get("http://" + env.address + "/healthz")
	harness.RequireNoError(t, err)
	health.Body.Close()
	assertMatches(t, health.Status, "^200")
	oidcToken := issueOIDCToken(t, env.createBuild(t, buildkite.BuildOptions{}, publishKey), publishKey, nil)
	env.assertPublishOutcome(t, oidcToken+"AAAA", "^401")
	oversized := newPublishRequest()
	oversized.Job = strings.Repeat("x", 1<<15)
	outcome, _ := env.sendRequest("/v1/token", oidcToken, oversized)
	assertMatches(t, outcome, "^400 request: .*too large")

	// The signal arrives during a request, which the fake delays until the broker has stopped listening.
	var signal sync.Once
	env.fakeGitHub.InjectFault(github.Fault{When: func(github.Request) bool {
		signal.Do(func() {
			_ = env.process.Process.Signal(os.Interrupt)
			for response, err := http.Get("http://" + env.address); err == nil; response, err = http.Get("http://" + env.address) {
				response.Body.Close()
			}
		})
		return false
	}})
	outcome, token := env.sendRequest("/v1/token", oidcToken, newPublishRequest())
	assertMatches(t, outcome, writeTokenPattern)
	log, err := env.waitForExit()
	harness.RequireNoError(t, err)

	hash := sha256.Sum256([]byte(token))
	assertMatches(t, log, `\A.*"msg":"refused".*"reason":"identity".*\n.*"msg":"refused".*"reason":"request".*\n.*"msg":"stopping".*\n`+
		`.*"msg":"issued".*"pipeline_slug":"widgets".*"step_key":"gha:ci:publish".*"permissions":{"contents":"write"}.*"hashed_token":"`+
		regexp.QuoteMeta(base64.StdEncoding.EncodeToString(hash[:]))+`"}\n\z`)
	for _, credential := range []string{"ghs_", "eyJ", env.APIToken, "PRIVATE KEY"} {
		if strings.Contains(log, credential) {
			t.Errorf("the log contains %s:\n%s", credential, log)
		}
	}
}
