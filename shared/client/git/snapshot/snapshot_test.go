//go:build unix

package snapshot_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/model/stream"
)

const baseFiles = `mkdir -p dir/sub tool; for name in file dir/a dir/sub/b tool/action.yml; do echo $name >$name; done; echo '*.log' >.gitignore; commit
`

type fixture struct {
	t         *testing.T
	home, dir string
	environ   []string
}

// newFixture runs script in a new repository.
func newFixture(t *testing.T, initOptions, script string) *fixture {
	home := t.TempDir()
	f := &fixture{t: t, home: home, dir: filepath.Join(home, "repo"), environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}}
	f.requireNoError(os.Mkdir(f.dir, 0o755))
	f.runShell("git config --global user.name Test; git config --global user.email test@example.com; git init -q -b main " + initOptions + "\n" + script)
	return f
}

func (f *fixture) requireNoError(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) runShell(script string) string {
	f.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", "commit() { git add -A; git commit -qm message; }\n"+script)
	cmd.Dir, cmd.Env, cmd.Stderr = f.dir, f.environ, &stderr
	output, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s\n%v: %s", script, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// newStore returns a store as a new process would create it.
func (f *fixture) newStore(cacheDir string) *snapshot.Store {
	store := snapshot.NewStore(cacheDir, f.environ)
	f.t.Cleanup(store.Close)
	return store
}

func (f *fixture) getSnapshot(s *stream.Stream) *snapshot.Snapshot {
	f.t.Helper()
	taken, err := f.newStore(filepath.Join(f.home, "cache")).Get(f.t.Context(), s, ".")
	f.requireNoError(err)
	return taken
}

func TestGet_HasTheTreeThatGitWouldCommit(t *testing.T) {
	for name, test := range map[string]struct{ initOptions, script string }{
		"clean":                 {script: baseFiles + "touch file ignored.log"},
		"no commit":             {script: "echo a >staged; git add staged; echo b >untracked"},
		"empty":                 {},
		"edits":                 {script: baseFiles + "echo elif >file; rm dir/a; chmod +x tool/action.yml; ln -s file link; touch empty"},
		"staged":                {script: baseFiles + "git mv file moved; echo 1 >dir/a; git add dir; echo 2 >dir/a; git rm -q --cached tool/action.yml; touch new; git add -N new"},
		"type changes":          {script: baseFiles + "rm -r file dir; mkdir file; echo a >file/a; ln -s tool dir"},
		"special names":         {script: baseFiles + `touch '"quoted"' 'back\slash' "$(printf 'new\nline')" ' space ' é ':(glob)*'; git add ./:*; echo a >':(glob)*'`},
		"user's ignore files":   {script: baseFiles + "echo a >~/ignore; git config --global core.excludesFile '~/ignore'; echo b >.git/info/exclude; touch a b c"},
		"automatic line ending": {script: baseFiles + `printf 'a\r\n' >crlf; commit; git config core.autocrlf input; printf 'b\r\n' | tee crlf file >new`},
		"text attribute":        {script: baseFiles + `echo '* text eol=crlf' >.gitattributes; printf 'b\r\n' >file`},
		"no file modes":         {script: baseFiles + "chmod +x file; commit; git config core.fileMode false; echo a | tee file >new; chmod -x file; chmod +x new dir/a"},
		"sparse index":          {script: baseFiles + "git sparse-checkout set --sparse-index tool; echo a >tool/new"},
		"split index":           {script: baseFiles + "git update-index --split-index; echo a >file"},
		"conflict":              {script: baseFiles + "git checkout -qb side; echo 1 >file; commit; git checkout -q main; echo 2 >file; commit; git merge side || true"},
		"SHA-256":               {"--object-format=sha256", baseFiles + "echo a >file"},
		"reftable":              {"--ref-format=reftable", baseFiles + "echo a >file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if usage, _ := exec.Command("git", "init", "-h").CombinedOutput(); name == "reftable" && !strings.Contains(string(usage), "ref-format") {
				t.Skip("reftable needs Git 2.45 or later")
			}
			f := newFixture(t, test.initOptions, test.script)
			record := f.getSnapshot(stream.New(f.dir)).Record
			if again := f.getSnapshot(stream.New(f.dir)).Record; again != record {
				t.Errorf("expected the same snapshot twice, got %v and %v", record, again)
			}
			if expected := f.runShell("git add --all; git write-tree"); record.Tree != expected {
				t.Errorf("expected tree %s, got %s", expected, record.Tree)
			}
			if isHead := record.Commit == record.Head; isHead != (name == "clean") {
				t.Errorf("the commit is HEAD: %t", isHead)
			}
		})
	}
}

func TestGet_OmitsItsOwnCache(t *testing.T) {
	f := newFixture(t, "", baseFiles)
	taken, err := f.newStore(filepath.Join(f.dir, "cache")).Get(t.Context(), stream.New(f.dir), ".")
	f.requireNoError(err)
	if taken.Record.Commit != taken.Record.Head {
		t.Errorf("expected HEAD, got %v", taken.Record)
	}
}

func TestGet_TakesTheSnapshotAgainWithoutACache(t *testing.T) {
	f := newFixture(t, "", baseFiles+"echo edited >file")
	s, unusableDir := stream.New(f.dir), filepath.Join(os.DevNull, "cache")
	for range 2 {
		_, err := f.newStore(unusableDir).Get(t.Context(), s, ".")
		f.requireNoError(err)
	}
	f.runShell("echo later >file")
	if _, err := f.newStore(unusableDir).Get(t.Context(), s, "."); err == nil || !strings.Contains(err.Error(), "plan again") {
		t.Errorf("expected an error that asks to plan again, got %v", err)
	}
}

func TestGet_SurvivesEvictionWhileOpen(t *testing.T) {
	f := newFixture(t, "", baseFiles+"echo first >file")
	s := stream.New(f.dir)
	f.getSnapshot(s)
	opened := f.getSnapshot(s)
	for range 4 {
		f.runShell("echo more >>file")
		f.getSnapshot(stream.New(f.dir))
	}
	dir, err := opened.Extract(t.Context(), "file")
	f.requireNoError(err)
	if actual, err := os.ReadFile(filepath.Join(dir, "file")); string(actual) != "first\n" {
		t.Errorf("expected the first content, got %q and error %v", actual, err)
	}
}

func TestGet_RejectsARecordThatIsNoCommitID(t *testing.T) {
	f := newFixture(t, "", baseFiles)
	s := stream.New(f.dir)
	s.AddSnapshot(stream.Snapshot{Root: ".", Commit: "../main"})
	if _, err := f.newStore("").Get(t.Context(), s, "."); err == nil || !strings.Contains(err.Error(), "expected a commit ID") {
		t.Errorf("expected an invalid commit ID, got %v", err)
	}
}

func TestPinHead_NeedsACommit(t *testing.T) {
	f := newFixture(t, "", "touch file")
	if _, err := f.newStore("").PinHead(t.Context(), stream.New(f.dir), "."); !errors.Is(err, snapshot.ErrNoHead) {
		t.Errorf("expected ErrNoHead, got %v", err)
	}
}

func TestExtract_WritesOnlyWhatThePathNeeds(t *testing.T) {
	f := newFixture(t, "", baseFiles+`ln -s dir/sub link; ln -s loop loop; ln -s ../outside escape; touch dir/.gitignore dir/sub/ignored.log
		git init -q module; (cd module; touch tracked; commit); commit; touch module/untracked`)
	for name, expected := range map[string]string{
		"tool":   ".gitignore tool/action.yml",
		"link":   ".gitignore dir/.gitignore dir/sub/b link",
		"module": "module/tracked module/untracked",
		"absent": ".gitignore",
		"loop":   ".gitignore loop",
		"escape": ".gitignore escape",
	} {
		dir, err := f.getSnapshot(stream.New(f.dir)).Extract(t.Context(), name)
		f.requireNoError(err)
		root, err := os.OpenRoot(dir)
		f.requireNoError(err)
		actual, err := filetree.ListFiles(root, nil)
		f.requireNoError(errors.Join(err, root.Close()))
		if diff := cmp.Diff(strings.Fields(expected), actual); diff != "" {
			t.Errorf("%s (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestListFiles_MarksSubmodules(t *testing.T) {
	f := newFixture(t, "", baseFiles+"git init -q dir/module; (cd dir/module; touch tracked; commit); commit; touch dir.txt dir0")
	taken := f.getSnapshot(stream.New(f.dir))
	for dir, expected := range map[string]snapshot.Listing{
		"dir":        {Files: []string{"a", "module/", "sub/b"}},
		"dir/module": {Files: []string{"tracked"}, IsInSubmodule: true},
	} {
		actual, err := taken.ListFiles(t.Context(), dir)
		if diff := cmp.Diff(expected, actual); diff != "" || err != nil {
			t.Errorf("%s: error %v, listing (-expected +actual):\n%s", dir, err, diff)
		}
	}
}
