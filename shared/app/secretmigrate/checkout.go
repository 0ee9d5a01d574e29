package secretmigrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gha-project/gha/shared/base/atomicfile"
	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitrepo"
)

const workflowsDir = ".github/workflows"

// findOriginRepository returns the repository that a directory is a checkout of.
func findOriginRepository(ctx context.Context, dir string) (string, error) {
	const hintText = "name the repository with --repository OWNER/NAME"
	repo, err := gitrepo.Open(ctx, dir, nil)
	if err != nil {
		return "", hint.Wrap(err, hintText)
	}
	defer repo.Close()
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		return "", errors.New("the directory is not the top of its checkout, and GitHub reads workflows only from there")
	}
	origin, ok := repo.FindOrigin()
	if !ok || origin.ServerURL != gitrepo.GitHubURL {
		return "", hint.Wrap(errors.New("the remote origin is not on github.com"), hintText)
	}
	return origin.FullName(), nil
}

func newNoCheckoutError() error {
	return hint.Wrap(errors.New("the request names no checkout"), `give it a "dir"`)
}

// openCheckout returns the root that confines a task's file access, also against symbolic links.
func (t *task) openCheckout() (*os.Root, error) {
	if t.Dir == "" {
		return nil, newNoCheckoutError()
	}
	return os.OpenRoot(t.Dir)
}

// readFiles sets the task's files to the migration workflows in its checkout, and returns the paths that are in use.
func (t *task) readFiles() (inUse map[string]bool, err error) {
	root, err := t.openCheckout()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), workflowsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	inUse = map[string]bool{}
	for _, entry := range entries {
		file := &File{Path: path.Join(workflowsDir, entry.Name())}
		inUse[strings.ToLower(file.Path)] = true
		if ext := path.Ext(file.Path); !entry.Type().IsRegular() || ext != ".yml" && ext != ".yaml" {
			continue
		}
		if err := t.readFile(root, file); err != nil {
			return nil, hint.Wrap(fmt.Errorf("%s: %w", file.Path, err), "delete it, and prepare it again")
		}
	}
	return inUse, nil
}

func (t *task) readFile(root *os.Root, file *File) error {
	f, err := root.Open(file.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	file.text, err = readWorkflow(f)
	if _, isTooLarge := errors.AsType[*textfile.TooLargeError](err); isTooLarge || err == nil && !strings.HasPrefix(file.text, marker) {
		return nil
	} else if err != nil {
		return err
	}
	if file.manifest, err = parseWorkflow(file.text); err != nil {
		return err
	}
	if m := file.manifest; m.RepositoryID != t.repo.id || m.OwnerID != t.repo.ownerID {
		return fmt.Errorf("the workflow was prepared for %s (id %d, owner %d), and this is %s (id %d, owner %d)",
			m.Repository, m.RepositoryID, m.OwnerID, t.repo, t.repo.id, t.repo.ownerID)
	}
	t.Files = append(t.Files, file)
	return nil
}

// reserveWorkflowPath returns the first path for an environment's workflow that is not in use, and marks it.
func reserveWorkflowPath(inUse map[string]bool, environment string) string {
	words := strings.FieldsFunc(strings.ToLower("migrate secrets "+environment), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	stem := fmt.Sprintf("%s/%.80s", workflowsDir, strings.Join(words, "-"))
	name := stem + ".yml"
	for n := 2; inUse[name]; n++ {
		name = fmt.Sprintf("%s-%d.yml", stem, n)
	}
	inUse[name] = true
	return name
}

// createFile writes a file that must not exist yet.
func createFile(root *os.Root, file *File) error {
	if err := root.MkdirAll(workflowsDir, 0o777); err != nil {
		return err
	}
	return atomicfile.CreateInRoot(root, file.Path, []byte(file.text), 0o666)
}
