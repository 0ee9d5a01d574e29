package checkout

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/client/git/gitcmd"
	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/lang/workflow"
)

// withLFSFilters names Git LFS by its absolute path, so that PATH is not searched while credentials are available.
func (c *checkout) withLFSFilters(git gitcmd.Runner) gitcmd.Runner {
	if !c.Inputs.LFS {
		return git
	}
	program := gitcmd.QuoteShell(c.Tools.LFS)
	return git.WithEnv("GIT_LFS_SKIP_SMUDGE=0").WithConfig(
		gitcmd.NewSetting("filter.lfs.process", program+" filter-process"),
		gitcmd.NewSetting("filter.lfs.clean", program+" clean -- %f"),
		gitcmd.NewSetting("filter.lfs.smudge", program+" smudge -- %f"),
		gitcmd.NewSetting("filter.lfs.required", "true"),
	)
}

// withLocalLFS makes an LFS object that was not copied an error. Git LFS ignores GIT_ALLOW_PROTOCOL, so it gets a URL that has no objects.
func (c *checkout) withLocalLFS(git gitcmd.Runner) gitcmd.Runner {
	return c.withLFSFilters(git).WithConfig(setLFSDirectory(c.scratchDir))
}

func setLFSDirectory(dir string) gitcmd.Setting {
	return gitcmd.NewSetting("lfs.url", (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(dir), "/")}).String())
}

// copyLFSObjects copies those of commit that source has. Git LFS itself would share them with the job as hard links.
func (c *checkout) copyLFSObjects(ctx context.Context, source *snapshot.Source, repo gitcmd.Runner, commit string) error {
	output, err := repo.WithProgram(c.Tools.LFS).Output(ctx, "ls-files", "--long", commit)
	if err != nil {
		return err
	}
	for _, dir := range source.Overlay.ListLFSDirs() {
		storage, err := os.OpenRoot(dir)
		if err != nil {
			continue // no LFS object was ever stored there
		}
		defer storage.Close()
		for line := range strings.Lines(output) { // OID - PATH
			objectID, _, _ := strings.Cut(line, " ")
			if !workflow.IsSHA256(objectID) {
				continue
			}
			name := filepath.Join("objects", objectID[:2], objectID[2:4], objectID)
			destination := getGitPath(repo, "lfs", name)
			if err := os.MkdirAll(filepath.Dir(destination), 0o777); err != nil {
				return err
			}
			if err := copyFromRoot(storage, name, destination); err != nil && !filetree.IsNotExist(err) {
				return err
			}
		}
	}
	return nil
}
