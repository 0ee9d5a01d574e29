// Package checks verifies that the links, paths and Go identifiers in the documentation exist.
package checks

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

var (
	pathSpan       = regexp.MustCompile("`((?:bins|conformance|scripts|shared)/[^`]*|\\.golangci\\.yml)`")
	identifierSpan = regexp.MustCompile("`([a-z]+(?:\\.\\w+){1,2})`")
)

// findSpans returns the first group of each match of pattern in the architecture page.
func findSpans(t *testing.T, pattern *regexp.Regexp) (spans []string) {
	page := harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), "docs/design/architecture.md"))
	for _, match := range pattern.FindAllStringSubmatch(page, -1) {
		spans = append(spans, match[1])
	}
	if len(spans) == 0 {
		t.Fatalf("expected code spans that match %s, got none", pattern)
	}
	return spans
}

func TestArchitecture_NamesExistingPaths(t *testing.T) {
	for _, path := range findSpans(t, pathSpan) {
		if _, err := os.Stat(filepath.Join(harness.FindRepositoryRoot(t), path)); err != nil {
			t.Error(err)
		}
	}
}

func TestArchitecture_NamesExistingIdentifiers(t *testing.T) {
	declared := collectDeclarations(t, filepath.Join(harness.FindRepositoryRoot(t), "shared"))
	for _, name := range findSpans(t, identifierSpan) {
		isWorkflowContext := strings.HasPrefix(name, "github.")
		if !declared[name] && !isWorkflowContext {
			t.Errorf("%s is not declared under shared/", name)
		}
	}
}

// collectDeclarations returns the set of "package.Name" and "package.Type.Member" in the non-test files under dir.
func collectDeclarations(t *testing.T, dir string) map[string]bool {
	declared := map[string]bool{}
	harness.RequireNoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		addDeclarations(declared, file)
		return nil
	}))
	return declared
}

func addDeclarations(declared map[string]bool, file *ast.File) {
	addNames := func(prefix string, names ...*ast.Ident) {
		for _, name := range names {
			declared[file.Name.Name+"."+prefix+name.Name] = true
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			addNames(formatReceiverPrefix(node), node.Name)
		case *ast.ValueSpec:
			addNames("", node.Names...)
		case *ast.TypeSpec:
			addNames("", node.Name)
			for child := range ast.Preorder(node.Type) {
				if field, ok := child.(*ast.Field); ok {
					addNames(node.Name.Name+".", field.Names...)
				}
			}
		default:
			return true
		}
		return false
	})
}

// formatReceiverPrefix returns "Type." for a method, and "" for a function.
func formatReceiverPrefix(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return ""
	}
	for node := range ast.Preorder(function.Recv.List[0].Type) {
		if typeName, ok := node.(*ast.Ident); ok {
			return typeName.Name + "."
		}
	}
	return ""
}
