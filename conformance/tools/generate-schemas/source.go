package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A source has the comments and constants of Go source files, which reflection cannot read. Its keys are
// "package.Type" and "package.Type.Field".
type source struct {
	comments  map[string]string
	constants map[string][]any
}

func readSource(dir string, packages ...string) (*source, error) {
	src := &source{map[string]string{}, map[string][]any{}}
	for _, name := range packages {
		paths, _ := filepath.Glob(filepath.Join(dir, name, "*.go"))
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
			if err != nil {
				return nil, err
			}
			for _, decl := range file.Decls {
				if decl, ok := decl.(*ast.GenDecl); ok {
					src.addDeclaration(file.Name.Name+".", decl)
				}
			}
		}
	}
	return src, nil
}

func (src *source) addDeclaration(prefix string, decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			src.comments[prefix+spec.Name.Name] = decl.Doc.Text()
			if body, ok := spec.Type.(*ast.StructType); ok {
				src.addFields(prefix+spec.Name.Name+".", body.Fields.List)
			}
		case *ast.ValueSpec:
			if typ, ok := spec.Type.(*ast.Ident); ok && decl.Tok == token.CONST {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
					value, _ := strconv.Unquote(literal.Value)
					src.constants[prefix+typ.Name] = append(src.constants[prefix+typ.Name], value)
				}
			}
		}
	}
}

// addFields records the comments of fields. A field without one uses the preceding comment, if that mentions the field.
func (src *source) addFields(prefix string, fields []*ast.Field) {
	previousComment := ""
	for _, field := range fields {
		if field.Doc != nil {
			previousComment = field.Doc.Text()
		}
		for _, name := range field.Names {
			if field.Doc != nil || field.Comment != nil {
				src.comments[prefix+name.Name] = field.Doc.Text() + field.Comment.Text()
			} else if slices.Contains(goName.FindAllString(previousComment, -1), name.Name) {
				src.comments[prefix+name.Name] = previousComment
			}
		}
	}
}

var (
	goName      = regexp.MustCompile(`\b[A-Z]\w*`)
	docLink     = regexp.MustCompile(`\[([A-Za-z][\w.]*)\]`)
	nilReplacer = strings.NewReplacer("is nil", "is absent", "nil is", "absent is", "Nil ", "Left out, it ")
)

// productNames are also the names of fields. They refer to the field only as the first word of its comment.
var productNames = []string{"Buildkite", "GitHub", "Node", "OIDC"}

// formatDescription converts the comment for key to a description, replacing the field names of t with their names in tag.
func (src *source) formatDescription(key string, t reflect.Type, tag string) string {
	text := nilReplacer.Replace(strings.Join(strings.Fields(docLink.ReplaceAllString(src.comments[key], "$1")), " "))
	if t.Kind() != reflect.Struct {
		return text
	}
	isFirstWord := true
	return goName.ReplaceAllStringFunc(text, func(word string) string {
		isProductName := !isFirstWord && slices.Contains(productNames, word)
		isFirstWord = false
		if isProductName {
			return word
		}
		field, _ := t.FieldByName(word)
		if name, _, _ := strings.Cut(field.Tag.Get(tag), ","); name != "" && (word != t.Name() || key != t.String()) {
			return "`" + name + "`"
		}
		return word
	})
}
