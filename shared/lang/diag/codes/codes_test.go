package codes_test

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

	"github.com/gha-project/gha/shared/lang/diag/codes"
)

func TestListAll_HasUniqueCompleteCodes(t *testing.T) {
	idPattern := regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`)
	titlePattern := regexp.MustCompile(`^[A-Z].{1,69}[^.]$`)
	helpPattern := regexp.MustCompile(`^[A-Z].*\.$`)
	seen := map[string]bool{}
	for _, code := range codes.ListAll() {
		if seen[code.ID] || seen[code.Title] {
			t.Errorf("%s repeats the ID or the title of another code", code.ID)
		}
		seen[code.ID] = true
		seen[code.Title] = true
		if !idPattern.MatchString(code.ID) || code.Class == "" || !titlePattern.MatchString(code.Title) || !helpPattern.MatchString(code.Help) {
			t.Errorf("expected a kebab-case ID, a class, a short title and help in sentences, got %+v", code)
		}
		// Markdown tables include both texts without escaping.
		if strings.ContainsAny(code.Title+code.Help, "|@`*") {
			t.Errorf("%s contains Markdown syntax", code.ID)
		}
		if actual, ok := codes.Find(code.ID); !ok || actual != code {
			t.Errorf("Find(%q): expected %+v, got %+v", code.ID, code, actual)
		}
	}
}

func TestFind_RejectsUnregisteredID(t *testing.T) {
	if code, ok := codes.Find("no-such-code"); ok {
		t.Errorf("expected no code, got %+v", code)
	}
}

// listDeclaredNames returns the exported variables of the package.
func listDeclaredNames(t *testing.T) (names []string) {
	paths, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && spec.Names[0].IsExported() {
				names = append(names, spec.Names[0].Name)
			}
		}
	}
	return names
}

func TestListAll_HasEveryDeclaredCode(t *testing.T) {
	if expected, actual := len(listDeclaredNames(t)), len(codes.ListAll()); actual != expected {
		t.Errorf("expected the %d declared codes, got %d", expected, actual)
	}
}

func TestCodes_AreAllUsed(t *testing.T) {
	referencePattern := regexp.MustCompile(`\bcodes\.(\w+)`)
	isUsed, shared := map[string]bool{}, os.DirFS("../../..")
	err := fs.WalkDir(shared, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(shared, path)
		for _, match := range referencePattern.FindAllSubmatch(source, -1) {
			isUsed[string(match[1])] = true
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range listDeclaredNames(t) {
		if !isUsed[name] {
			t.Errorf("no package uses codes.%s", name)
		}
	}
}
