package gitrepo_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

// Installed Git creates each repository and computes the expected values.

// runShell runs a script in dir and returns what it prints.
func runShell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, new(strings.Builder)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script, err, cmd.Stderr)
	}
	return strings.TrimSpace(string(out))
}

func newRepository(t testing.TB, script string) string {
	t.Helper()
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
	runShell(t, home, `printf '[user]\nname = Mona Lisa\nemail = mona@example.com\n' >config
		git init -q -b main repo; cd repo
		commit() { git add -A; git commit -q --allow-empty -m "$1"; }
		`+script)
	return filepath.Join(home, "repo")
}

func openRepository(t testing.TB, dir string) *gitrepo.Repository {
	t.Helper()
	r, err := gitrepo.Open(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func resolveRevision(t *testing.T, r *gitrepo.Repository, revision string) *gitrepo.Commit {
	t.Helper()
	c, _, err := r.ResolveRevision(revision)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// branchedHistory has a merge, a lightweight tag and an annotated tag.
const branchedHistory = `mkdir sub
	for i in 1 2 3 4; do seq $((i * 100)) >sub/f$i; commit "$(seq 200) $i"; done
	git tag light HEAD~3; git tag -am Note annotated HEAD~2
	git checkout -q -b topic HEAD~1; echo t >t; commit t; git merge -q --no-edit main; echo u >u; commit u
	git checkout -q main; commit later; git checkout -q topic
	`

func TestRepository_MatchesGitInEveryLayout(t *testing.T) {
	for name, layout := range map[string]struct{ script, dir string }{
		"loose":            {},
		"packed":           {script: "git gc -q"},
		"loose over stale": {script: "git pack-refs --all; commit again"},
		"subdirectory":     {dir: "sub"},
		"stale refs":       {script: "for ref in tags/zz heads/stale; do git rev-parse HEAD | tr 0-9 1-90 >.git/refs/$ref; done; echo junk >.git/refs/heads/junk"},
		"compact config":   {script: `printf '[color.diff]\n meta = yellow\n[core] pager = less\n' >>.git/config`},
		"SHA-256":          {"git init -q -b topic --object-format=sha256 ../long; git fast-export --all | git -C ../long fast-import --quiet", "../long"},
		"linked worktree":  {"git checkout -q main; git worktree add -q ../linked topic", "../linked"},
		"alternates":       {"git gc -q; git clone -q --shared . ../shared", "../shared"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(newRepository(t, branchedHistory+layout.script), layout.dir)
			r := openRepository(t, dir)
			ref, head, err := r.ReadHead()
			if err != nil {
				t.Fatal(err)
			}
			base, err := r.FindMergeBase(head, resolveRevision(t, r, "main"))
			if err != nil {
				t.Fatal(err)
			}
			actual := []string{ref, r.GetUserName(), head.Tree.String(), head.Author.When.Format("2006-01-02 15:04:05 -0700"), base.Hash.String()}
			revisions := []string{"HEAD", "light", "annotated", "annotated^", "annotated^0", "HEAD~2", base.Hash.String()[:7] + "~", "refs/heads/topic~^"}
			for _, revision := range revisions {
				actual = append(actual, resolveRevision(t, r, revision).Hash.String())
			}
			expected := runShell(t, dir, `git symbolic-ref HEAD; git log -1 --format='%an%n%T%n%ai'
				git merge-base HEAD $(git rev-parse -q --verify main || echo origin/main)
				for r in `+strings.Join(revisions, " ")+`; do git rev-parse "$r^{commit}"; done`)
			if diff := cmp.Diff(strings.Split(expected, "\n"), actual); diff != "" {
				t.Errorf("(-expected +actual):\n%s", diff)
			}
			for _, tag := range []string{"light", "annotated"} {
				if actual, err := r.FindTagAt(resolveRevision(t, r, tag)); actual != tag {
					t.Errorf("TagAt(%s) = %q, %v", tag, actual, err)
				}
			}
		})
	}
}

func TestChangedSince_MatchesGit(t *testing.T) {
	const files = `mkdir -p a/b c; for f in a/b/x a/y c/z same mode gone moved touched undone; do echo $f >$f; done
		printf '*.log\n!keep.log\n/build/\n' >.gitignore; echo old >tracked.log; git add -f tracked.log; ln -s same link; commit first; git tag base
		`
	for name, test := range map[string]struct{ script, dir string }{
		"nothing":      {},
		"committed":    {script: "git mv moved a/moved; git rm -q gone; echo 1 >c/z; echo 1 >undone; commit second; git checkout -q base undone"},
		"uncommitted":  {script: "echo c/Z >c/z; rm gone; chmod +x mode; touch touched; ln -sf mode link; echo new >tracked.log; rm -r a; echo >a"},
		"untracked":    {script: "mkdir build c/build; echo z >>.git/info/exclude; echo y2 >a/.gitignore; touch new x.log keep.log build/o c/build/o z a/b/y2 y2"},
		"line ends":    {script: `git config core.autocrlf true; printf 'same\r\n' >same`},
		"new index":    {script: "git update-index --index-version 4; echo 1 >a/y"},
		"sparse":       {script: "git sparse-checkout set --no-sparse-index a; echo 1 >a/y"},
		"sparse index": {script: "git sparse-checkout set --sparse-index a; echo 1 >a/y"},
		"split index":  {script: "git update-index --split-index; echo 1 >a/y"},
		"no checksum":  {script: "{ head -c -20 .git/index; head -c 20 /dev/zero; } >../index; cp ../index .git/index; echo 1 >a/y"},
		"ignore rules": {script: `printf '*.[!c]\n!*/\n[[:digit:]]\n' >>.gitignore; touch a/new.c a/new.o 7`},
		"CRLF in the index": {script: `printf 'a\r\n' >crlf; commit crlf; git tag -f base; echo '* text=auto' >.git/info/attributes
			echo b >crlf; commit lf; printf 'a\r\n' >crlf; git -c core.attributesFile=/dev/null update-index --cacheinfo 100644,$(git rev-parse base:crlf),crlf`},
		"clean filter": {script: `git config filter.upper.clean 'tr a-z A-Z'; echo 'secret* filter=upper' >.gitattributes
			echo a >secret1; echo b >secret2; commit filtered; git tag -f base; touch -r secret1 .git/index; echo edited >secret2`},
		"merge conflict": {script: "git checkout -qb side; echo 1 >same; commit side; git checkout -q main; echo 2 >same; commit main; git merge side || true"},
		"subdirectory":   {"echo 1 >a/b/x; echo 1 >c/z; touch a/new a/x.log new", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(newRepository(t, files+test.script), test.dir)
			r := openRepository(t, dir)
			actual, err := r.ListChangesSince(t.Context(), resolveRevision(t, r, "base"))
			expected := strings.Fields(runShell(t, dir, "git diff --name-only --no-renames --relative base; git ls-files -o --exclude-standard"))
			if slices.Sort(expected); err != nil || !slices.Equal(expected, actual) {
				t.Errorf("actual %q, %v; expected %q", actual, err, expected)
			}
		})
	}
}

func TestRepository_ReportsDamage(t *testing.T) {
	for script, expected := range map[string]string{
		"echo '[core' >>.git/config":                             "bad config line",
		"rm -rf .git; echo 'gitdir: ../absent' >.git":            "absent",
		"echo junk >.git/refs/heads/topic":                       "git symbolic-ref",
		"echo 'ref: ../../config' >.git/HEAD":                    "not a git repository",
		"rm -rf .git/objects/??":                                 "no such object",
		"git rev-parse HEAD >.git/shallow":                       "git fetch --unshallow",
		"git checkout -q --orphan lone; commit lone":             "no common ancestor",
		"git branch -qD main":                                    `"main" is not a branch, tag or commit`,
		"git rev-parse HEAD^{tree} >.git/refs/heads/main # tree": `"main" is not a branch, tag or commit`,
	} {
		dir := newRepository(t, "commit first; git checkout -q -b topic; echo a >a; commit second; "+script)
		if err := compareWithMain(t, dir); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("after %s: error = %v, expected %q", script, err, expected)
		}
	}
}

func compareWithMain(t *testing.T, dir string) error {
	r, err := gitrepo.Open(t.Context(), dir, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	_, head, headErr := r.ReadHead()
	base, _, err := r.ResolveRevision("main")
	if err = errors.Join(headErr, err); err == nil {
		base, err = r.FindMergeBase(head, base)
	}
	if err == nil {
		_, err = r.ListChangesSince(t.Context(), base)
	}
	return err
}

func TestDefaultBranch_FollowsOriginHead(t *testing.T) {
	dir := newRepository(t, "commit first; git checkout -q -b develop; git clone -q . ../clone; git -C ../clone checkout -q main")
	if actual := openRepository(t, filepath.Join(dir, "../clone")).FindDefaultBranch(); actual != "develop" {
		t.Errorf("DefaultBranch() = %q", actual)
	}
}

func TestParseRemote_AcceptsEveryURLForm(t *testing.T) {
	for address, expected := range map[string]string{
		"https://github.com/acme/widgets.git":              "https://github.com acme widgets",
		"https://user:p@ss@GitHub.com/acme/widgets/":       "https://github.com acme widgets",
		"https://git.example.com:8443/acme/w.git?token=x":  "https://git.example.com:8443 acme w",
		"git@github.com:acme/widgets.git":                  "https://github.com acme widgets",
		"git@github.com-work:acme/widgets":                 "https://github.com acme widgets",
		"work:acme/widgets":                                "https://github.com acme widgets",
		"ssh://git@ssh.github.com:443/acme/widgets.git":    "https://github.com acme widgets",
		"ssh://git@git.example.com:2222/group/sub/x.y.git": "https://git.example.com sub x.y",
		"https://user:1/2@github.com/acme/widgets":         "",
		"/srv/git/widgets.git":                             "",
		"./a:b/c/d":                                        "",
		"file:///srv/git/widgets.git":                      "",
		"C:/git/widgets":                                   "",
		"":                                                 "",
	} {
		r, ok := gitrepo.ParseRemote(address)
		if actual := strings.TrimSpace(r.ServerURL + " " + r.Owner + " " + r.Name); actual != expected || ok != (expected != "") {
			t.Errorf("ParseRemote(%q) = %q, %t; expected %q", address, actual, ok, expected)
		}
	}
}

func TestChangedBetween_MatchesGit(t *testing.T) {
	dir := newRepository(t, `mkdir -p same moved/deep becomes-file; echo a >same/a; echo b >moved/deep/b; echo c >becomes-file/c
		echo d >becomes-dir; echo e >mode; echo f >gone; commit one
		git mv moved renamed; rm -r becomes-file becomes-dir gone; echo c >becomes-file; mkdir becomes-dir; echo d >becomes-dir/d
		chmod +x mode; ln -s mode link; commit two; git gc -q`)
	r := openRepository(t, dir)
	for base, git := range map[*gitrepo.Commit]string{
		resolveRevision(t, r, "HEAD~"): "git diff --name-only --no-renames HEAD~ HEAD", nil: "git ls-files",
	} {
		actual, err := r.ListChangesBetween(t.Context(), base, resolveRevision(t, r, "HEAD"))
		if diff := cmp.Diff(slices.Sorted(strings.FieldsSeq(runShell(t, dir, git))), actual); err != nil || diff != "" {
			t.Errorf("%s: error %v, paths (-expected +actual):\n%s", git, err, diff)
		}
	}
}

func TestOrigin_AppliesInsteadOf(t *testing.T) {
	for _, test := range []struct{ address, prefix, replacement, expected string }{
		{"acme:widgets", "acme:", "git@github.com:acme/", "https://github.com acme/widgets"},
		{"corp:acme/widgets", "corp:", "https://git.example.com/", "https://git.example.com acme/widgets"},
		{"https://github.com/acme/widgets", "https://github.com/", "https://proxy.example.com/", "https://github.com acme/widgets"},
		{"https://github.com/acme/widgets", "https://github.com/", "/srv/mirror/", "https://github.com acme/widgets"},
	} {
		dir := newRepository(t, "git remote add origin "+test.address+"; git config --global url."+test.replacement+".insteadOf "+test.prefix)
		origin, _ := openRepository(t, dir).FindOrigin()
		if actual := origin.ServerURL + " " + origin.FullName(); actual != test.expected {
			t.Errorf("%s through %s: expected %q, got %q", test.address, test.replacement, test.expected, actual)
		}
	}
}

func TestResolve_NamesTheBranch(t *testing.T) {
	r := openRepository(t, filepath.Join(newRepository(t, branchedHistory+"git clone -q . ../clone"), "../clone"))
	for revision, expected := range map[string]string{"topic": "topic", "main": "main", "origin/main": "main", "main~1": "", "HEAD": "", "light": ""} {
		if _, actual, err := r.ResolveRevision(revision); actual != expected || err != nil {
			t.Errorf("%s: expected branch %q, got %q and error %v", revision, expected, actual, err)
		}
	}
	for _, revision := range []string{"absent", "--all", "HEAD~99", "HEAD~..HEAD", "sub"} {
		_, _, err := r.ResolveRevision(revision)
		if _, ok := errors.AsType[*gitrepo.UnknownRevisionError](err); !ok {
			t.Errorf("%s: expected an UnknownRevisionError, got %v", revision, err)
		}
	}
}

func TestRepository_SurvivesMissingObjectInPartialClone(t *testing.T) {
	dir := newRepository(t, branchedHistory+"git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://$PWD ../partial")
	r := openRepository(t, filepath.Join(dir, "../partial"))
	if _, err := r.ReadCommit(strings.Repeat("1", 40)); err == nil {
		t.Error("expected an error for a missing commit")
	}
	if _, head, err := r.ReadHead(); head == nil {
		t.Errorf("expected HEAD after a failed read, got error %v", err)
	}
}
