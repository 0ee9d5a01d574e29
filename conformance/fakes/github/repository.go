package github

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Repository is a bare repository that the fake serves. Its methods fail the test on an error.
type Repository struct {
	Name    string // OWNER/NAME
	Dir     string
	Private bool

	server *Server
}

// CreatePublicRepository creates an empty repository that anyone can read. Its default branch is main.
func (s *Server) CreatePublicRepository(name string) *Repository {
	return s.createRepository(name, "public")
}

// CreatePrivateRepository creates an empty repository that needs a token.
func (s *Server) CreatePrivateRepository(name string) *Repository {
	return s.createRepository(name, "private")
}

func (s *Server) createRepository(name, visibility string) *Repository {
	s.t.Helper()
	r := &Repository{Name: name, Dir: filepath.Join(s.dir, visibility, name+".git"), Private: visibility == "private", server: s}
	s.requireNoError(os.MkdirAll(r.Dir, 0o755))
	r.RunGit("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[strings.ToLower(name)] = r
	return r
}

// URL returns the repository's address.
func (r *Repository) URL() string { return "https://" + Host + "/" + r.Name + ".git" }

// gitEnv returns a fixed identity and date, so that commit hashes are reproducible.
func buildGitEnv() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		env = append(env, "GIT_"+role+"_NAME=test", "GIT_"+role+"_EMAIL=test@example.invalid", "GIT_"+role+"_DATE="+commitTime)
	}
	return env
}

const commitTime = "1700000000 +0000"

func (r *Repository) newGitCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("git", append([]string{"--git-dir=" + r.Dir}, args...)...)
	cmd.Env = buildGitEnv()
	return cmd
}

// RunGit runs a command in the repository and returns its trimmed output.
func (r *Repository) RunGit(stdin string, args ...string) string {
	r.server.t.Helper()
	var stderr strings.Builder
	cmd := r.newGitCommand(args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.server.requireNoError(fmt.Errorf("git %s: %w: %s", args[0], err, &stderr))
	}
	return strings.TrimSpace(string(out))
}

// Files are contents by path. As in `ls -F`, a path that ends in * is
// executable and one that ends in @ is a symbolic link; one that ends in / is
// a submodule, whose content is a commit.
type Files map[string]string

// Commit creates a commit on branch whose tree is exactly files, and returns its hash.
func (r *Repository) Commit(branch string, files Files) string {
	r.server.t.Helper()
	ref := "refs/heads/" + branch
	var script strings.Builder
	fmt.Fprintf(&script, "commit %s\nmark :1\ncommitter test <test@example.invalid> %s\ndata 7\nChange\n", ref, commitTime)
	if parent := r.RunGit("", "for-each-ref", "--format=%(objectname)", ref); parent != "" {
		fmt.Fprintf(&script, "from %s\ndeleteall\n", parent)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		mode, path := "100644", name
		if marked, ok := map[byte]string{'*': "100755", '@': "120000", '/': "160000"}[name[len(name)-1]]; ok {
			mode, path = marked, name[:len(name)-1]
		}
		if mode == "160000" {
			fmt.Fprintf(&script, "M %s %s %s\n", mode, files[name], path)
		} else {
			fmt.Fprintf(&script, "M %s inline %s\ndata %d\n%s\n", mode, path, len(files[name]), files[name])
		}
	}
	return r.RunGit(script.String()+"\nget-mark :1\n", "fast-import", "--quiet")
}

// SetTag creates or moves a lightweight tag.
func (r *Repository) SetTag(name, commit string) {
	r.RunGit("", "update-ref", "refs/tags/"+name, commit)
}

// SetAnnotatedTag creates or moves an annotated tag, and returns the hash of the tag itself.
func (r *Repository) SetAnnotatedTag(name, commit string) string {
	r.RunGit("", "tag", "--force", "--annotate", "--message", name, name, commit)
	return r.RunGit("", "rev-parse", "refs/tags/"+name)
}

// Import copies the branches and tags of a repository on this machine.
func (r *Repository) Import(dir string) {
	r.RunGit("", "fetch", "--quiet", "--update-shallow", "--", dir, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
}
