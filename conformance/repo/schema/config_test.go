package schema_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/model/config"
)

func validateTOML(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	document := map[string]any{}
	_, err := toml.Decode(text, &document)
	harness.RequireNoError(t, err)
	asJSON, err := json.Marshal(document)
	harness.RequireNoError(t, err)
	return schema.Validate(decodeObject(t, string(asJSON)))
}

var tomlBlock = regexp.MustCompile("(?s)```toml[^\n]*\n(.*?)```")

// Texts that gha rejects are skipped: they are invalid on purpose, or are broker configurations or lockfiles.
func TestConfigSchema_AcceptsDocsAndTests(t *testing.T) {
	schema, root, acceptedCount := compileSchema(t, "config"), harness.FindRepositoryRoot(t), 0
	checkConfig := func(name, text string) {
		if _, err := config.Parse(text); err != nil {
			return
		}
		acceptedCount++
		if err := validateTOML(t, schema, text); err != nil {
			t.Errorf("%s: gha accepts what the schema refuses: %v", name, err)
		}
	}
	for _, dir := range []string{"docs", "conformance", "examples"} {
		harness.RequireNoError(t, fs.WalkDir(os.DirFS(root), dir, func(name string, _ fs.DirEntry, err error) error {
			switch file := filepath.Join(root, name); path.Ext(name) {
			case ".toml":
				checkConfig(name, harness.ReadFile(t, file))
			case ".md":
				for _, block := range tomlBlock.FindAllStringSubmatch(harness.ReadFile(t, file), -1) {
					checkConfig(name, block[1])
				}
			case ".txtar":
				for inner, text := range harness.ReadArchive(t, file) {
					if path.Ext(inner) == ".toml" {
						checkConfig(name+": "+inner, text)
					}
				}
			}
			return err
		}))
	}
	if acceptedCount < 50 {
		t.Errorf("expected at minCount 50 configurations, got %d", acceptedCount)
	}
}

func TestConfigSchema_RejectsInvalidConfigs(t *testing.T) {
	schema := compileSchema(t, "config")
	for text := range strings.Lines(harness.ReadFile(t, "testdata/refused.txt")) {
		_, err := config.Parse(text)
		if schemaErr := validateTOML(t, schema, text); err == nil || schemaErr == nil {
			t.Errorf("%sgha: %v\nthe schema: %v", text, err, schemaErr)
		}
	}
}
