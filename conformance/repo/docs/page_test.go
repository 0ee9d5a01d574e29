package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"mvdan.cc/sh/v3/syntax"
)

// The kinds of snippet, besides the languages of blocks.
const (
	command = "sh"     // one command of a block
	inline  = "inline" // code within a sentence or a table
)

// A snippet is a piece of code on a page.
type snippet struct{ page, kind, text string }

func (s snippet) String() string {
	first, _, _ := strings.Cut(s.text, "\n")
	return fmt.Sprintf("%s: `%s`", s.page, first)
}

// projectCommand matches inline code that is a command line of this project.
var projectCommand = regexp.MustCompile(`^(\w+=\S+ |eval "\$\()*(gha(-[a-z]+)*|make|go (test|run|install)|scripts/\S+) \S`)

func (s snippet) isCommand() bool {
	return s.kind == command || s.kind == inline && projectCommand.MatchString(s.text)
}

// readPage returns the snippets of page, which is a path relative to root.
func readPage(root, page string) (snippets []snippet, _ error) {
	source, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		return nil, err
	}
	document := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
	err = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		kind, texts, err := extractCode(node, source)
		for _, text := range texts {
			snippets = append(snippets, snippet{page, kind, text})
		}
		return ast.WalkContinue, err
	})
	return snippets, err
}

func extractCode(node ast.Node, source []byte) (kind string, texts []string, err error) {
	switch node := node.(type) {
	case *ast.CodeSpan:
		return inline, []string{node.Value.Value(source)}, nil
	case *ast.CodeBlock:
		kind, _ = node.Language(source)
		texts = []string{node.Value.Str(source)}
		if kind == command {
			texts, err = splitCommands(texts[0])
		}
	}
	return kind, texts, err
}

func parseScript(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), script)
}

// splitCommands returns the commands of a block, without the comments between them.
func splitCommands(block string) (commands []string, _ error) {
	file, err := parseScript(block)
	if err != nil {
		return nil, err
	}
	for _, statement := range file.Stmts {
		commands = append(commands, block[statement.Pos().Offset():statement.End().Offset()])
	}
	return commands, nil
}

func collapseWhitespace(text string) string { return strings.Join(strings.Fields(text), " ") }

// findSnippet returns the command or block whose text is prefix, or else the only one that starts with prefix.
func findSnippet(snippets []snippet, prefix string) (snippet, error) {
	var found []snippet
	for _, s := range snippets {
		switch {
		case s.kind == inline && !s.isCommand():
		case s.text == prefix:
			return s, nil
		case strings.HasPrefix(collapseWhitespace(s.text), prefix) && !slices.ContainsFunc(found, func(f snippet) bool { return f.text == s.text }):
			found = append(found, s)
		}
	}
	if len(found) != 1 {
		return snippet{}, fmt.Errorf("expected one command or block that starts with `%s`, got %v", prefix, found)
	}
	return found[0], nil
}
