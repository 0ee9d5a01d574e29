package harness

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/fakes/github"
)

// RunGitHubScripts is [RunScripts] in the fixture of [NewGitHubFixture].
func RunGitHubScripts(t *testing.T, params testscript.Params) {
	t.Helper()
	RunScripts(t, params, NewGitHubFixture())
}

// NewGitHubFixture gives each script a GitHub fake, which also
// serves other.example. $PUBLIC is the directory of its public repositories.
//
//	publish [-private] OWNER/NAME DIR [TAG]   commit DIR to main; sets $COMMIT and the bare repository's path, $BARE
//	token VARIABLE read|push OWNER/NAME...    create a token
//	requests                                  print the requests since the last call, one a line
//	redirect OWNER/NAME URL                   redirect requests, as after a rename
//	ratelimit                                 respond with 429 to gha's HTTP client, but not to Git
//	retag OWNER/NAME TAG COMMIT               move a tag as soon as anything is fetched
//	echoes HOST                               respond to a host's requests with their method, path, authorization and body
//	using USES...                             write a workflow with a job for each action or called workflow
//
// In a published directory, files named *.bin are stored in LFS, and NAME.gitlink holds the commit of a submodule.
func NewGitHubFixture() Fixture {
	setup := func(env *testscript.Env) error {
		h := &gitHubScript{Server: github.Start(env.T().(testing.TB)), repositories: map[string]*github.Repository{}}
		h.AddHostAlias("other.example")
		env.Values[gitHubScriptKey{}] = h
		env.Vars = slices.Concat(env.Vars, h.Env(), []string{"PUBLIC=" + h.MirrorDir()})
		return nil
	}
	commands := Commands{}
	for name, run := range map[string]func(*gitHubScript, *testscript.TestScript, []string){
		"publish": (*gitHubScript).publishRepository, "token": (*gitHubScript).createToken, "requests": (*gitHubScript).printRequests, "redirect": (*gitHubScript).addRedirect,
		"ratelimit": (*gitHubScript).enableRateLimit, "retag": (*gitHubScript).moveTagOnFetch, "echoes": (*gitHubScript).addEchoHost, "using": (*gitHubScript).writeWorkflow,
	} {
		commands[name] = func(ts *testscript.TestScript, _ bool, args []string) {
			run(ts.Value(gitHubScriptKey{}).(*gitHubScript), ts, args)
		}
	}
	return Fixture{setup, commands}
}

type gitHubScriptKey struct{}

type gitHubScript struct {
	*github.Server
	repositories map[string]*github.Repository
}

func (h *gitHubScript) publishRepository(ts *testscript.TestScript, args []string) {
	create := h.CreatePublicRepository
	if args[0] == "-private" {
		create, args = h.CreatePrivateRepository, args[1:]
	}
	if h.repositories[args[0]] == nil {
		h.repositories[args[0]] = create(args[0])
	}
	repo, dir, files := h.repositories[args[0]], ts.MkAbs(args[1]), github.Files{}
	ts.Check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		switch content := ts.ReadFile(filepath.Join(dir, name)); {
		case err != nil:
		case strings.HasSuffix(name, ".bin"):
			files[name] = repo.StoreLFSObject(content)
		case strings.HasSuffix(name, ".gitlink"):
			files[strings.TrimSuffix(name, ".gitlink")+"/"] = strings.TrimSpace(content)
		case info.Mode()&0o100 != 0:
			files[name+"*"] = content
		default:
			files[name] = content
		}
		return err
	}))
	commit := repo.Commit("main", files)
	for _, tag := range args[2:] {
		repo.SetAnnotatedTag(tag, commit)
	}
	ts.Setenv("COMMIT", commit)
	ts.Setenv("BARE", repo.Dir)
}

func (h *gitHubScript) createToken(ts *testscript.TestScript, args []string) {
	scopes := github.Scopes{Read: args[2:]}
	if args[1] == "push" {
		scopes.Push = args[2:]
	}
	ts.Setenv(args[0], h.NewToken(scopes))
}

func (h *gitHubScript) printRequests(ts *testscript.TestScript, _ []string) {
	out := ts.Stdout()
	for _, r := range h.Requests() {
		fmt.Fprintf(out, "%s %s", r.Method, r.URL)
		for _, field := range [][2]string{{"command", r.Command}, {"token", r.Token}, {"cookie", r.Header.Get("Cookie")}} {
			if field[1] != "" {
				fmt.Fprintf(out, " %s=%s", field[0], field[1])
			}
		}
		fmt.Fprintln(out)
	}
	h.ClearRequests()
}

func (h *gitHubScript) addRedirect(_ *testscript.TestScript, args []string) {
	h.Redirect(args[0], args[1])
}

func (h *gitHubScript) enableRateLimit(*testscript.TestScript, []string) {
	limit := github.NewRateLimitFault(0, 3600)
	limit.When = func(r github.Request) bool { return strings.Contains(r.Header.Get("User-Agent"), "gha") }
	h.InjectFault(limit)
}

func (h *gitHubScript) moveTagOnFetch(_ *testscript.TestScript, args []string) {
	repo := h.repositories[args[0]]
	h.InjectFault(github.Fault{When: func(r github.Request) bool {
		if r.Command == "fetch" {
			repo.SetTag(args[1], args[2])
		}
		return false
	}})
}

func (h *gitHubScript) addEchoHost(_ *testscript.TestScript, args []string) {
	h.Handle(args[0]+"/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a truncated body fails the script's assertion
		fmt.Fprintf(w, "%s %s %s %s\n", r.Method, r.URL.EscapedPath(), r.Header.Get("Authorization"), body)
	}))
}

func (*gitHubScript) writeWorkflow(ts *testscript.TestScript, args []string) {
	ts.Check(WriteFiles(ts.MkAbs(".github/workflows"), map[string]string{"ci.yml": FormatWorkflowUsing(args...)}))
}

// FormatWorkflowUsing returns a workflow with a job for each action or called workflow.
func FormatWorkflowUsing(uses ...string) string {
	text := []byte("on: push\njobs:\n")
	for i, name := range uses {
		if strings.Contains(name, ".github/workflows") {
			text = fmt.Appendf(text, "  j%d: {uses: %q}\n", i, name)
		} else {
			text = fmt.Appendf(text, "  j%d: {runs-on: ubuntu-latest, steps: [{uses: %q}]}\n", i, name)
		}
	}
	return string(text)
}
