package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/config"
)

// listAllSnippets returns the code in every Markdown file of the project.
func listAllSnippets(t *testing.T) (all []snippet) {
	root := harness.FindRepositoryRoot(t)
	harness.RequireNoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".git", ".cache", "build", "dist", "testdata"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(path, ".md") {
			var snippets []snippet
			snippets, err = readPage(root, path)
			all = append(all, snippets...)
		}
		return err
	}))
	return all
}

var snippetReference = regexp.MustCompile(`(?m)^(?:\[\S+\] )*(?:! )?(?:page (\S+)|(?:run|dry-run|save|shows) '((?:[^'\n]|'')*)')`)

// listReferencedSnippets returns the snippets that the scripts name, including scripts that are skipped on this machine.
func listReferencedSnippets(t *testing.T) (used []snippet) {
	scripts, err := filepath.Glob("testdata/*/*.txtar")
	harness.RequireNoError(t, err)
	for _, script := range scripts {
		var page []snippet
		for _, match := range snippetReference.FindAllStringSubmatch(harness.ReadFile(t, script), -1) {
			if match[1] != "" {
				page, err = readPage(harness.FindRepositoryRoot(t), match[1])
				harness.RequireNoError(t, err)
			} else if s, err := findSnippet(page, strings.ReplaceAll(match[2], "''", "'")); err != nil {
				t.Errorf("%s: %v", script, err)
			} else {
				used = append(used, s)
			}
		}
	}
	return used
}

// subcommand matches inline code that only names a subcommand, which [TestInlineCode_NamesExistingCommandsAndFlags] checks.
var subcommand = regexp.MustCompile(`^gha[a-z-]* [a-z][a-z-]*$`)

func TestSnippets_AreCoveredByScripts(t *testing.T) {
	used := listReferencedSnippets(t)
	for _, s := range listAllSnippets(t) {
		// Inline code may repeat a command that the script of another page covers.
		if slices.ContainsFunc(used, func(u snippet) bool { return u.text == s.text && (u.page == s.page || s.kind == inline) }) {
			continue
		}
		switch s.kind {
		case "text", "mermaid":
		case inline:
			if s.isCommand() && !subcommand.MatchString(s.text) {
				t.Errorf("%v is not run by any script", s)
			}
		case command:
			t.Errorf("%v is not run by a script for that page", s)
		case "toml":
			if _, err := config.Parse(s.text); err != nil {
				t.Errorf("%v is not saved by any script, and is not a valid configuration: %v", s, err)
			}
		case "yaml", "json":
			t.Errorf("%v is not saved by any script", s)
		default:
			t.Errorf("%v must be fenced as sh, text, mermaid, toml, yaml or json", s)
		}
	}
}
