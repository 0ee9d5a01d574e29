// Package schema_test checks that the JSON Schemas in schema/ agree with what the tools print, accept and reject.
package schema_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gha-project/gha/conformance/harness"
)

// compileSchema also validates the schema against its meta-schema.
func compileSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(harness.FindRepositoryRoot(t), "schema", name+".schema.json"))
	harness.RequireNoError(t, err)
	return schema
}

func decodeObject(t *testing.T, text string) map[string]any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return value.(map[string]any)
}
