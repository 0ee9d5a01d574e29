package secretmigrate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/fakes/buildkite/secretsapi"
	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/fakes/github/restapi"
	"github.com/gha-project/gha/conformance/harness"
)

// RunScripts is [harness.RunScripts] for the files in dir, with the fixture from [NewFixture].
func RunScripts(t *testing.T, dir string) {
	harness.RunScripts(t, testscript.Params{Dir: dir}, NewFixture(t))
}

// NewFixture returns a fixture that gives each script its own [TestEnv], and starts it in
// the checkout of acme/widgets. REPO is a name in acme; a VALUE in double quotes is a Go string.
//
//	repository REPO                add one, with its pipeline and its checkout
//	recreate REPO                  delete it on GitHub, and make another of its name
//	rename REPO REPO               rename it on GitHub
//	pipeline SLUG URL CLUSTER      add a pipeline
//	secret HOLDER [ENV/]NAME VALUE set a secret of acme or acme/REPO on GitHub
//	secrets HOLDER PREFIX COUNT    set many
//	protect REPO ENV               give an environment a custom protection rule
//	limit REPO ENV REFS            let only REFS deploy, separated by commas: PATTERN, tag:PATTERN or protected:BRANCH
//	existing KEY VALUE             create a secret on Buildkite, for another pipeline
//	push REPO BRANCH               commit the checkout's workflows on GitHub
//	start REPO BRANCH FILE EVENT   run a workflow with the last grant, as someone else could
//	hold                           keep jobs in the queue
//	jobs                           let them run, wait for them, and print their logs
//	expire                         expire all grants
//	manager yes|no                 say whether the user may manage the cluster
//	fault PART STATUS|push         fail the next request whose "METHOD URL$" has PART, or push just before it
//	cluster                        print the secrets on Buildkite, with their values
//	grants                         print the grants
//	requests                       print the requests, each with whose token it had
func NewFixture(t *testing.T) harness.Fixture {
	harness.RequireProgram(t, "python3")
	commands := harness.Commands{}
	for name, command := range scriptCommands {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) != command.arguments {
				ts.Fatalf("%s takes %d arguments, and no !", name, command.arguments)
			}
			command.run(script{ts, ts.Value(testEnvKey{}).(*TestEnv)}, args)
		}
	}
	return harness.Fixture{Commands: commands, Setup: func(env *testscript.Env) error {
		e := NewTestEnv(env.T().(testing.TB), env.WorkDir, nil)
		env.Values[testEnvKey{}], env.Cd = e, env.WorkDir+"/widgets"
		env.Vars = append(append(env.Vars, e.Env()...),
			"CLUSTER="+secretsapi.Cluster, "OTHER_CLUSTER="+secretsapi.OtherCluster, "PIPELINE="+secretsapi.ComputePipelineID("widgets"))
		return e.AddRepository("widgets")
	}}
}

type testEnvKey struct{}

type script struct {
	*testscript.TestScript
	*TestEnv
}

var scriptCommands = map[string]struct {
	arguments int
	run       func(script, []string)
}{
	"repository": {1, func(s script, a []string) { s.Check(s.AddRepository(a[0])) }},
	"recreate":   {1, func(s script, a []string) { s.GitHub.CreateRepository("acme/" + a[0]) }},
	"rename":     {2, func(s script, a []string) { s.GitHub.RenameRepository("acme/"+a[0], "acme/"+a[1]) }},
	"pipeline":   {3, func(s script, a []string) { s.Buildkite.AddPipeline(a[0], a[1], a[2]) }},
	"secret":     {3, script.setSecret},
	"secrets":    {3, script.setSecrets},
	"protect":    {2, func(s script, a []string) { s.GitHub.AddProtectionRule("acme/"+a[0], a[1]) }},
	"limit":      {3, func(s script, a []string) { s.GitHub.LimitDeployments("acme/"+a[0], a[1], strings.Split(a[2], ",")) }},
	"existing":   {2, func(s script, a []string) { s.Buildkite.AddSecret(a[0], a[1], "- pipeline_slug: another\n") }},
	"push":       {2, func(s script, a []string) { s.Check(s.PushWorkflows(a[0], a[1])) }},
	"start":      {4, script.startWorkflow},
	"hold":       {0, func(s script, _ []string) { s.holdJobs() }},
	"jobs":       {0, func(s script, _ []string) { fmt.Fprint(s.Stdout(), s.releaseJobs()) }},
	"expire":     {0, func(s script, _ []string) { s.Buildkite.ExpireGrants() }},
	"manager":    {1, func(s script, a []string) { s.Buildkite.SetManager(a[0] == "yes") }},
	"fault":      {2, script.injectFault},
	"cluster":    {0, script.printCluster},
	"grants":     {0, script.printGrants},
	"requests":   {0, script.printRequests},
}

func (s script) setSecret(args []string) {
	value, slash := args[2], strings.LastIndexByte(args[1], '/')
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	s.GitHub.SetSecret(args[0], args[1][:max(slash, 0)], args[1][slash+1:], value)
}

func (s script) setSecrets(args []string) {
	count, err := strconv.Atoi(args[2])
	s.Check(err)
	for i := range count {
		s.GitHub.SetSecret(args[0], "", fmt.Sprintf("%s%03d", args[1], i), "x")
	}
}

func (s script) startWorkflow(args []string) {
	grants := s.Buildkite.Grants()
	s.Check(s.GitHub.StartWorkflow("acme/"+args[0], args[1], args[2], args[3], map[string]string{"grant": grants[len(grants)-1].ID}))
}

func (s script) injectFault(args []string) {
	status, _ := strconv.Atoi(args[1])
	pushed := args[1] != "push"
	s.Server.InjectFault(github.Fault{
		Times: 1, Status: status, Header: http.Header{"Location": {"https://api.buildkite.com/elsewhere"}},
		When: func(r github.Request) bool {
			matches := strings.Contains(r.Method+" "+r.URL+"$", args[0])
			if matches && !pushed {
				pushed = true
				s.GitHub.Commit("acme/widgets", restapi.DefaultBranch, nil)
			}
			return matches
		},
	})
}

func (s script) printCluster([]string) {
	out := s.Stdout()
	for _, secret := range s.Buildkite.Secrets(secretsapi.Cluster) {
		fmt.Fprintf(out, "%s %q\n", secret.Key, secret.Value)
	}
}

func (s script) printGrants([]string) {
	out := s.Stdout()
	for _, g := range s.Buildkite.Grants() {
		bound, err := json.Marshal(g)
		s.Check(err)
		fmt.Fprintf(out, "%s %s spent=%t\n", g.Cluster, bound, g.IsRedeemed)
	}
}

func (s script) printRequests([]string) {
	out := s.Stdout()
	for _, r := range s.Server.Requests() {
		tokenOwner := "job"
		if r.Token == restapi.Token || r.Token == secretsapi.Token {
			tokenOwner = r.Token
		}
		fmt.Fprintln(out, tokenOwner, r.Method, r.URL)
	}
	s.Server.ClearRequests()
}
