package secretmigrate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/buildkite/secretsapi"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/fakes/github/restapi"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/conformance/suites/secretmigrate"
)

// A batchFixture has many repositories with secrets, and a runner that only simulates the workflow, for speed.
type batchFixture struct {
	*secretmigrate.TestEnv
	t        *testing.T
	dir      string
	client   *http.Client
	names    []string
	expected map[string]string
	// shouldCrash, if set, makes a job fail before it sends anything.
	shouldCrash func() bool
}

func newBatchFixture(t *testing.T, size int) *batchFixture {
	f := &batchFixture{t: t, dir: t.TempDir(), expected: map[string]string{}}
	f.TestEnv = secretmigrate.NewTestEnv(t, f.dir, f.simulateJob)
	f.client = f.Server.Client()
	var batch bytes.Buffer
	for i := range size {
		name := fmt.Sprintf("repo%03d", i)
		f.requireNoError(f.AddRepository(name))
		environments := []string{""}
		if i%10 == 0 {
			environments = append(environments, "live")
		}
		for _, environment := range environments {
			secret := strings.ToUpper(name) + "_TOKEN"
			key := strings.TrimPrefix(strings.ToUpper(environment)+"_"+secret, "_")
			f.expected[key] = "value of " + key
			f.GitHub.SetSecret("acme/"+name, environment, secret, f.expected[key])
		}
		f.names = append(f.names, name)
		fmt.Fprintf(&batch, `{"dir": %q, "secrets": ["*", "*/*"]}`+"\n", name)
	}
	f.requireNoError(os.WriteFile(filepath.Join(f.dir, "batch.jsonl"), batch.Bytes(), 0o666))
	return f
}

func (f *batchFixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

var (
	endpointLine = regexp.MustCompile(`ENDPOINT: (\S+)`)
	secretLine   = regexp.MustCompile(`SECRET_(\w+): \$\{\{ secrets\.(\w+) \}\}`)
)

func (f *batchFixture) simulateJob(job restapi.Job) bool {
	if f.shouldCrash != nil && f.shouldCrash() {
		return false
	}
	values := map[string]string{}
	for _, match := range secretLine.FindAllStringSubmatch(job.Text, -1) {
		values[match[1]] = job.Secrets[match[2]]
	}
	address := endpointLine.FindStringSubmatch(job.Text)[1] + "/" + job.Inputs["grant"] + "/secrets"
	var identity struct{ Value string }
	return f.sendJSON(http.MethodGet, job.IdentityURL+"&audience="+url.QueryEscape(address), job.IdentityToken, nil, &identity) &&
		f.sendJSON(http.MethodPost, address, identity.Value, map[string]any{"secrets": values}, new(any))
}

func (f *batchFixture) sendJSON(method, address, token string, body, reply any) bool {
	text, _ := json.Marshal(body)
	req, _ := http.NewRequest(method, address, bytes.NewReader(text))
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	resp, err := f.client.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode < 300 && json.NewDecoder(resp.Body).Decode(reply) == nil
}

// runTool runs a command on the batch, and counts the outcomes.
func (f *batchFixture) runTool(args ...string) (counts map[string]int, stderr string) {
	f.t.Helper()
	env := append(harness.BuildEnviron(f.t, f.dir), f.Env()...)
	stderr, status := harness.RunShell(f.t, f.dir, env, `echo $$ > pid; exec gha-secret-migrate "$@" --batch batch.jsonl > results.jsonl`, args...)
	text, err := os.ReadFile(filepath.Join(f.dir, "results.jsonl"))
	f.requireNoError(err)
	counts = map[string]int{}
	var order []string
	for line := range strings.Lines(string(text)) {
		var result struct{ Dir, Result string }
		f.requireNoError(json.Unmarshal([]byte(line), &result))
		counts[result.Result]++
		order = append(order, result.Dir)
	}
	if diff := cmp.Diff(f.names, order); diff != "" {
		f.t.Fatalf("%v: the results are not the requests, in order (-expected +actual):\n%s%s", args, diff, stderr)
	}
	if failureCount := counts["failed"] + counts["conflict"] + counts["incomplete"]; status != min(failureCount, 1) {
		f.t.Fatalf("%v: exit status %d with %v", args, status, counts)
	}
	return counts, stderr
}

// runUntilSuccess repeats a command until nothing fails, and returns how often it ran.
func (f *batchFixture) runUntilSuccess(args ...string) int {
	f.t.Helper()
	for round := 1; ; round++ {
		counts, stderr := f.runTool(args...)
		if f.GitHub.Wait(); counts["conflict"] > 0 || round == 12 {
			f.t.Fatalf("%v, round %d: %v\n%s", args, round, counts, stderr)
		}
		if f.t.Logf("%s, round %d: %v", args[0], round, counts); counts["failed"] == 0 {
			return round
		}
	}
}

func (f *batchFixture) pushAll() {
	for _, name := range f.names {
		f.requireNoError(f.PushWorkflows(name, restapi.DefaultBranch))
	}
}

func (f *batchFixture) checkValues() {
	f.t.Helper()
	actual := map[string]string{}
	for _, secret := range f.Buildkite.Secrets(secretsapi.Cluster) {
		actual[secret.Key] = secret.Value
	}
	if diff := cmp.Diff(f.expected, actual); diff != "" {
		f.t.Errorf("the cluster (-expected +actual):\n%s", diff)
	}
}

func TestBatch_ConvergesDespiteFaults(t *testing.T) {
	t.Parallel()
	f := newBatchFixture(t, 200)
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	drawOneIn := func(n int) bool {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(n) == 0
	}
	isSampled := func(github.Request) bool { return drawOneIn(60) }
	f.shouldCrash = func() bool { return drawOneIn(30) }
	f.Server.InjectFault(github.Fault{When: isSampled, Status: http.StatusBadGateway})
	f.Server.InjectFault(github.Fault{When: isSampled, Drop: true})
	f.Server.InjectFault(github.Fault{When: isSampled, Times: 3, Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"0"}}})
	f.Server.InjectFault(github.Fault{When: func(r github.Request) bool { return strings.Contains(r.URL, "repo007/actions/secrets") }, Times: 1, Status: http.StatusNotFound})
	f.Server.InjectFault(github.Fault{When: func(r github.Request) bool {
		if strings.HasSuffix(r.URL, "/dispatches") && drawOneIn(30) {
			f.GitHub.Commit("acme/"+strings.Split(r.URL, "/")[3], restapi.DefaultBranch, nil)
		}
		return false
	}})

	if f.runUntilSuccess("prepare", "--parallel", "32") < 2 {
		t.Error("no fault reached prepare")
	}
	f.pushAll()
	if f.runUntilSuccess("run", "--wait", "--pace", "0", "--parallel", "32") < 2 {
		t.Error("no fault reached run")
	}
	f.checkValues()

	grants := len(f.Buildkite.Grants())
	f.runUntilSuccess("run", "--wait", "--parallel", "32")
	if extraCount := len(f.Buildkite.Grants()) - grants; extraCount > 0 {
		t.Errorf("with nothing left to do, run made %d grants", extraCount)
	}
	if counts, _ := f.runTool("status", "--parallel", "32"); counts["incomplete"] > 0 || counts["complete"] < 190 {
		t.Errorf("status: %v", counts)
	}
}

func TestRun_WaitsForRateLimits(t *testing.T) {
	t.Parallel()
	f := newBatchFixture(t, 4)
	f.runTool("prepare")
	f.pushAll()
	f.GitHub.Quota.Set(12, 2*time.Second)
	f.Buildkite.Quota.Set(3, time.Second)
	limited := github.NewRateLimitFault(1, 1) // a secondary limit, which gives no warning
	limited.When = func(r github.Request) bool { return strings.HasSuffix(r.URL, "/dispatches") }
	f.Server.InjectFault(limited)

	counts, stderr := f.runTool("run", "--wait", "--pace", "0", "--parallel", "1")
	if counts["migrated"] != 4 || !strings.Contains(stderr, "for the rate limit of api.github.com") {
		t.Errorf("got %v, expected 4 migrated after a wait\n%s", counts, stderr)
	}
	if github, buildkite := f.GitHub.Quota.RejectedCount(), f.Buildkite.Quota.RejectedCount(); github+buildkite > 0 {
		t.Errorf("after the quota was exhausted, the tool sent %d requests to GitHub and %d to Buildkite", github, buildkite)
	}
	f.checkValues()
}

func TestRun_ReportsEveryResultAfterInterrupt(t *testing.T) {
	t.Parallel()
	f := newBatchFixture(t, 3)
	f.runTool("prepare")
	f.pushAll()
	f.Server.InjectFault(github.Fault{Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3000"}}, When: func(r github.Request) bool {
		if !strings.Contains(r.URL, "repo001/commits") {
			return false
		}
		// Not harness.RunShell: the tool, and so the test, can end before the shell does.
		kill := exec.Command("bash", "-c", `kill -INT "$(< pid)"`)
		kill.Dir = f.dir
		return kill.Run() == nil
	}})
	counts, stderr := f.runTool("run", "--pace", "0", "--parallel", "1")
	if counts["dispatched"] != 1 || strings.Count(stderr, "interrupted") != 2 {
		t.Errorf("got %v, expected 1 dispatched and 2 interrupted\n%s", counts, stderr)
	}
}

func TestPrepare_BoundsConcurrentRequests(t *testing.T) {
	t.Parallel()
	f := newBatchFixture(t, 30)
	var activeCount atomic.Int32
	f.Server.InjectFault(github.Fault{When: func(github.Request) bool {
		defer activeCount.Add(-1)
		if n := activeCount.Add(1); n > 3 {
			t.Errorf("%d requests at once", n)
		}
		time.Sleep(5 * time.Millisecond)
		return false
	}})
	f.runTool("prepare", "--parallel", "3")
	toBuildkite := 0
	for _, r := range f.Server.Requests() {
		if r.Token == secretsapi.Token {
			toBuildkite++
		}
	}
	if toBuildkite != 2 {
		t.Errorf("%d requests to Buildkite, expected one for the pipelines and one for the secrets", toBuildkite)
	}
}
