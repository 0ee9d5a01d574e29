package schema_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/config"
)

func compilePluginSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	var manifest struct{ Configuration any }
	harness.RequireNoError(t, yaml.Unmarshal([]byte(harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), "scripts/plugin/plugin.yml"))), &manifest))
	compiler := jsonschema.NewCompiler()
	harness.RequireNoError(t, compiler.AddResource("plugin.json", manifest.Configuration))
	schema, err := compiler.Compile("plugin.json")
	harness.RequireNoError(t, err)
	return schema
}

func listKeys(schema *jsonschema.Schema) (keys []string) {
	if schema == nil {
		return nil
	}
	for key, value := range schema.Properties {
		keys = slices.Concat(keys, []string{key}, listKeys(value))
	}
	return append(keys, listKeys(schema.Items2020)...)
}

func TestPluginSchema_ListsParsedKeys(t *testing.T) {
	var read []string
	code := harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), "shared/model/config/plugin.go"))
	for _, match := range regexp.MustCompile(`"([a-z-]+)": (&|new\()`).FindAllStringSubmatch(code, -1) {
		read = append(read, match[1])
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(read)), slices.Sorted(slices.Values(listKeys(compilePluginSchema(t))))); diff != "" {
		t.Errorf("the keys differ (-read +plugin.yml):\n%s", diff)
	}
}

// Each value of a configuration with every key is omitted in turn, and replaced by a value of each type.
func TestPluginSchema_AgreesWithPlugin(t *testing.T) {
	schema := compilePluginSchema(t)
	settings := decodeObject(t, `{"workflows": ["a.yml"], "private-reusable-workflows": true, "experimental-runner-user": false, "pull-request-commit": "merge",
		"version": "1.0.0", "source-ref": "main", "minimum-release-age": "0", "release-url": "https://example.com",
		"oidc": {"claims": ["a"], "aws-session-tags": ["b"], "subject-claim": "c"},
		"runners": [{"runs-on": "big", "queue": "q", "platform": "linux/arm64", "image": "a@sha256:`+strings.Repeat("0", 64)+`",
			"cache": {"paths": ["/c"], "name": "n", "size": "40g"}}]}`)
	harness.RequireNoError(t, schema.Validate(settings))
	assertAgreement := func() {
		text, err := json.Marshal(settings)
		harness.RequireNoError(t, err)
		_, err = new(config.Config).ApplyPlugin(string(text))
		if schemaErr := schema.Validate(settings); (err == nil) != (schemaErr == nil) {
			t.Errorf("%s\ngha plugin: %v\nplugin.yml: %v", text, err, schemaErr)
		}
	}
	runner := settings["runners"].([]any)[0].(map[string]any)
	for _, mapping := range []map[string]any{settings, settings["oidc"].(map[string]any), runner, runner["cache"].(map[string]any)} {
		original := maps.Clone(mapping)
		for _, key := range append(slices.Collect(maps.Keys(original)), "workflow", "unknown") {
			for _, mapping[key] = range []any{nil, true, 1, "", "word", []any{}, []any{""}, []any{"word"}, map[string]any{}} {
				assertAgreement()
			}
			delete(mapping, key)
			assertAgreement()
			maps.Copy(mapping, original)
		}
	}
}
