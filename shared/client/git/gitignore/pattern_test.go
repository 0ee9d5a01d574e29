package gitignore_test

import (
	"testing"

	"github.com/gha-project/gha/shared/client/git/gitignore"
)

// The worktree package compares ignore rules with installed Git.

func TestRules_AttributeUsesTheLastMatchingRule(t *testing.T) {
	rules := gitignore.Rules{}.
		AppendAttributeRules(".", "# comment\n*.md export-ignore\n/docs text export-ignore\nREADME.md -export-ignore\n*.go diff\n", "export-ignore").
		AppendAttributeRules("sub", "notes.md !export-ignore\n", "export-ignore")
	for name, expected := range map[string]bool{
		"notes.md": true, "docs": true, "sub/other.md": true, "README.md": false, "sub/docs": false, "sub/notes.md": false, "main.go": false,
	} {
		if actual := rules.Match(name, false); actual != expected {
			t.Errorf("%s: expected %t, got %t", name, expected, actual)
		}
	}
}
