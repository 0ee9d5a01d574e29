// Package worktree reads the files of a checkout as Git would list them, without running Git.
// That makes it safe in a workspace whose Git configuration a job can write.
package worktree

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/git/gitignore"
)

// ListUnignoredFiles returns the sorted paths, relative to dir, of the files in it that are
// not ignored. readGitignore returns the text of the .gitignore in a directory of root.
func ListUnignoredFiles(root *os.Root, dir string, readGitignore func(dir string) string) ([]string, error) {
	subdir, err := filetree.OpenDir(root, dir)
	if err != nil {
		return nil, err
	}
	defer subdir.Close()
	rules := ruleCache{readGitignore, map[string]gitignore.Rules{}}
	return filetree.ListFiles(subdir, func(name string, isDir bool) bool {
		name = path.Join(dir, name)
		return path.Base(name) == ".git" || rules.getRules(path.Dir(name)).Match(name, isDir)
	})
}

// A ruleCache holds the rules in effect in each directory.
type ruleCache struct {
	readGitignore func(dir string) string
	byDir         map[string]gitignore.Rules
}

func (c ruleCache) getRules(dir string) gitignore.Rules {
	rules, ok := c.byDir[dir]
	if !ok {
		if dir != "." {
			rules = c.getRules(path.Dir(dir))
		}
		rules = rules.AppendIgnoreRules(dir, c.readGitignore(dir))
		c.byDir[dir] = rules
	}
	return rules
}

// ReadGitignores returns the .gitignore files above dir and among its files, by directory.
func ReadGitignores(root *os.Root, dir string, files []string) map[string]string {
	texts := map[string]string{}
	addGitignore := func(dir string) {
		if text := readIgnoreRules(root, dir); text != "" {
			texts[dir] = text
		}
	}
	for _, name := range files {
		if path.Base(name) == ".gitignore" {
			addGitignore(path.Join(dir, path.Dir(name)))
		}
	}
	for dir = path.Clean(dir); dir != "."; {
		dir = path.Dir(dir)
		addGitignore(dir)
	}
	return texts
}

func readIgnoreRules(root *os.Root, dir string) string {
	text, _ := ReadText(root, path.Join(dir, ".gitignore")) // Git too skips an unreadable one
	return text
}

// MaxTextSize is the size of the largest file that is read as text.
const MaxTextSize = 1 << 20

// ReadText returns the text of a regular file. It follows only links that stay under root.
func ReadText(root *os.Root, name string) (string, error) {
	f, err := filetree.OpenRegularFile(root, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return textfile.ReadAllLossy(f, MaxTextSize)
}

// RemoveSubmodules returns the paths that name files.
func RemoveSubmodules(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return strings.HasSuffix(name, "/") })
}
