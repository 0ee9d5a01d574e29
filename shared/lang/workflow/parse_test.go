package workflow_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/workflow"
)

var update = flag.Bool("update", false, "rewrite the expectations in testdata")

// A marker is a line that starts with carets. It is no part of the input: it
// points at the line above, and says what is found there.
var marker = regexp.MustCompile(`(?m)^ *\^.*\n`)

func insertMarkers(text string, diagnostics diag.List) string {
	var b strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		b.WriteString(line)
		number++
		for _, d := range diagnostics {
			if d.Line != number {
				continue
			}
			fmt.Fprintf(&b, "%*s%s %s[%s] %s", d.Column-1, "", strings.Repeat("^", max(d.Width, 1)), d.Severity, d.Code, d.Message)
			if d.Help != "" {
				fmt.Fprintf(&b, " (%s)", d.Help)
			}
			b.WriteByte('\n')
		}
	}
	return b.String()
}

// parseAny reads an action if the name says so, and a workflow otherwise. The model is nil after an error.
func parseAny(name, text string) (any, diag.List) {
	file := diag.File{Path: name, Text: text}
	if strings.HasPrefix(name, "action") {
		return toUntypedNil(workflow.ParseAction(file))
	}
	return toUntypedNil(workflow.Parse(file))
}

func toUntypedNil[T any](model *T, diagnostics diag.List) (any, diag.List) {
	if model == nil {
		return nil, diagnostics
	}
	return model, diagnostics
}

func readArchives(t testing.TB, pattern string) map[string]*txtar.Archive {
	paths, _ := filepath.Glob(filepath.Join("testdata", pattern))
	found := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		found[path] = archive
	}
	if len(found) == 0 {
		t.Fatalf("no testdata matches %s", pattern)
	}
	return found
}

// compareGolden compares each file of the archives with what rewrite makes of it.
func compareGolden(t *testing.T, pattern string, rewrite func(t *testing.T, all []txtar.File, i int) string) {
	for path, archive := range readArchives(t, pattern) {
		for i, file := range archive.Files {
			t.Run(filepath.Base(path)+"/"+file.Name, func(t *testing.T) {
				actual := rewrite(t, archive.Files, i)
				archive.Files[i].Data = []byte(actual)
				if diff := cmp.Diff(string(file.Data), actual); diff != "" && !*update {
					t.Errorf("(-expected +actual):\n%s", diff)
				}
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func stripMarkers(file txtar.File) string { return marker.ReplaceAllString(string(file.Data), "") }

func TestParse_Diagnostics(t *testing.T) {
	compareGolden(t, "diagnostics/*.txtar", func(t *testing.T, files []txtar.File, i int) string {
		name, text := files[i].Name, stripMarkers(files[i])
		diagnostics := checkParseInvariants(t, name, text)
		_, withCRLF := parseAny(name, strings.ReplaceAll(text, "\n", "\r\n"))
		if diff := cmp.Diff(diagnostics, withCRLF); diff != "" {
			t.Errorf("with CRLF (-LF +CRLF):\n%s", diff)
		}
		annotated := insertMarkers(text, diagnostics)
		if shown := len(marker.FindAllString(annotated, -1)); shown != len(diagnostics) {
			t.Errorf("some diagnostics are outside the file: %v", diagnostics)
		}
		return annotated
	})
}

// checkParseInvariants parses text and checks the properties that hold for every input.
func checkParseInvariants(t *testing.T, name, text string) diag.List {
	model, diagnostics := parseAny(name, text)
	if (model == nil) != diagnostics.HasErrors() {
		t.Fatalf("model %v with diagnostics %v", model, diagnostics)
	}
	for _, d := range diagnostics {
		if d.Path != name || d.Code == "" || d.Render(false) == "" {
			t.Errorf("incomplete diagnostic %+v", d)
		}
	}
	if model != nil {
		decoded := reflect.New(reflect.TypeOf(model).Elem()).Interface()
		encoded, err := json.Marshal(model)
		if err == nil {
			err = json.Unmarshal(encoded, decoded)
		}
		if err != nil || !reflect.DeepEqual(model, decoded) {
			t.Errorf("the model does not survive JSON (error %v): %s", err, encoded)
		}
	}
	return diagnostics
}

// TestModel follows each file with its model, flattened to a line a value.
func TestModel(t *testing.T) {
	compareGolden(t, "model.txtar", func(t *testing.T, files []txtar.File, i int) string {
		if i%2 == 0 {
			if diagnostics := checkParseInvariants(t, files[i].Name, string(files[i].Data)); diagnostics != nil {
				t.Fatal(diagnostics)
			}
			return string(files[i].Data)
		}
		model, _ := parseAny(files[i-1].Name, string(files[i-1].Data))
		var b strings.Builder
		writeFlattened(&b, "", reflect.ValueOf(model))
		return b.String()
	})
}

func writeFlattened(b *strings.Builder, path string, v reflect.Value) {
	if !v.IsValid() || v.IsZero() {
		return
	}
	switch value := v.Interface().(type) {
	case diag.Pos:
	case *workflow.Template:
		fmt.Fprintf(b, "%s = %s\n", path, formatTemplate(value))
	case workflow.String:
		fmt.Fprintf(b, "%s = %s\n", path, value.Text)
	default:
		switch v = reflect.Indirect(v); v.Kind() {
		case reflect.Struct:
			for field, inner := range v.Fields() {
				writeFlattened(b, strings.TrimPrefix(path+"."+field.Name, "."), inner)
			}
		case reflect.Slice:
			for i := range v.Len() {
				writeFlattened(b, fmt.Sprintf("%s[%d]", path, i), v.Index(i))
			}
		default:
			fmt.Fprintf(b, "%s = %v\n", path, value)
		}
	}
}

func formatTemplate(t *workflow.Template) string {
	var parts []string
	switch {
	case t == nil:
		return "<insert>"
	case t.Text != nil:
		return fmt.Sprintf("%q", t.Text)
	case t.Bool != nil:
		return fmt.Sprint(*t.Bool)
	case t.Number != "":
		return t.Number
	case t.Items != nil:
		for _, item := range t.Items {
			parts = append(parts, formatTemplate(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case t.Entries != nil:
		for _, e := range t.Entries {
			parts = append(parts, formatTemplate(e.Key)+": "+formatTemplate(e.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "null"
}

// TestCalls checks the calls of each archive's first file against the files that they name.
func TestCalls(t *testing.T) {
	compareGolden(t, "calls.txtar", func(_ *testing.T, files []txtar.File, i int) string {
		parsed := map[string]*workflow.Workflow{}
		for _, file := range files {
			parsed[file.Name], _ = workflow.Parse(diag.File{Text: stripMarkers(file)})
		}
		var diagnostics diag.List
		for _, job := range parsed[files[i].Name].Jobs {
			if job.Call != nil {
				callee := parsed[filepath.Base(job.Call.Uses.Path)]
				diagnostics = append(diagnostics, workflow.CheckCall(job.Call, callee)...)
				diagnostics = append(diagnostics, workflow.CheckPermissions(job, job.Permissions, callee)...)
			}
		}
		return insertMarkers(stripMarkers(files[i]), diagnostics)
	})
}

func FuzzParse(f *testing.F)       { fuzzParser(f, "ci.yml") }
func FuzzParseAction(f *testing.F) { fuzzParser(f, "action.yml") }

func fuzzParser(f *testing.F, name string) {
	for _, pattern := range []string{"*.txtar", "diagnostics/*.txtar"} {
		for _, archive := range readArchives(f, pattern) {
			for _, file := range archive.Files {
				if strings.HasPrefix(file.Name, "action") == (name == "action.yml") {
					f.Add(stripMarkers(file))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) { checkParseInvariants(t, name, strings.ToValidUTF8(text, "\ufffd")) })
}
