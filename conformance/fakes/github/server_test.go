package github_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/fakes/github"
)

// runShell runs a script in an empty directory, as a user whose only network is the fake.
func runShell(t *testing.T, s *github.Server, token, script string) (string, error) {
	t.Helper()
	home := t.TempDir()
	config := "[user]\nname = test\nemail = test@example.invalid\n[http]\nsslCAInfo = " + s.CertFile() + "\n"
	if token != "" {
		config += "[credential]\nhelper = \"!echo username=x; echo password=" + token + "; :\"\n"
	}
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = home
	cmd.Env = append(s.Env(), "PATH="+os.Getenv("PATH"), "HOME="+home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestServer_EnforcesTokenScopes(t *testing.T) {
	s := github.Start(t)
	s.CreatePublicRepository("acme/open").Commit("main", github.Files{"a": "1"})
	s.CreatePrivateRepository("acme/closed").Commit("main", github.Files{"a": "1"})
	s.Redirect("acme/old", "https://github.com/acme/open.git")
	reader := s.NewToken(github.Scopes{Read: []string{"acme/closed"}})
	writer := s.NewToken(github.Scopes{Push: []string{"acme/closed"}})
	const push = "git clone -q https://github.com/acme/closed r; cd r; git commit -q --allow-empty -m x; git push -q"
	for name, c := range map[string]struct{ token, script, expectedError string }{
		"public":         {"", "git clone -q https://github.com/Acme/Open r; test -f r/a", ""},
		"renamed":        {"", "git clone -q https://github.com/acme/old r; test -f r/a", ""},
		"anonymous":      {"", "git clone -q https://github.com/acme/closed", "could not read Username"},
		"missing":        {"", "git clone -q https://github.com/acme/none", "could not read Username"},
		"unknown token":  {"nope", "git clone -q https://github.com/acme/closed", "Authentication failed"},
		"out of scope":   {s.NewToken(github.Scopes{}), "git clone -q https://github.com/acme/closed", "Repository not found"},
		"read-only push": {reader, push, "Write access to repository not granted"},
		"push":           {writer, push, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if out, err := runShell(t, s, c.token, c.script); (err != nil) != (c.expectedError != "") || !strings.Contains(out, c.expectedError) {
				t.Errorf("expected error %q, got %v: %s", c.expectedError, err, out)
			}
		})
	}
}

func TestServer_StoresAndServesLFSObjects(t *testing.T) {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		t.Skip("git-lfs is not installed")
	}
	s := github.Start(t)
	repo := s.CreatePrivateRepository("acme/big")
	repo.Commit("main", github.Files{".gitattributes": "*.bin filter=lfs -text\n", "a.bin": repo.StoreLFSObject("first\n")})
	out, err := runShell(t, s, s.NewToken(github.Scopes{Push: []string{"acme/big"}}), `
		{ git lfs install; git clone https://github.com/acme/big one; cd one
		  echo second > b.bin; git add b.bin; git commit -m b; git push
		  cd ..; git clone https://github.com/acme/big two; } > log 2>&1 || cat log
		cat two/a.bin two/b.bin`)
	if err != nil || out != "first\nsecond\n" {
		t.Errorf("expected the content of both objects, got %v: %s", err, out)
	}
}

func TestServer_RejectsHostsWithoutHandler(t *testing.T) {
	s := github.Start(t)
	s.Handle("GET files.invalid/{name}", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.PathValue("name"))
	}))
	get := func(url string) string {
		resp, err := s.Client().Get(url)
		if err != nil {
			return "no connection"
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}
	actual := []string{get("https://files.invalid/x"), get("https://other.invalid/x"), get("https://files.invalid:22/x")}
	if diff := cmp.Diff([]string{"x", "no connection", "no connection"}, actual); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"other.invalid:443", "files.invalid:22"}, s.RejectedHosts()); diff != "" {
		t.Error(diff)
	}
}
