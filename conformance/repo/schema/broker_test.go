package schema_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/app/broker"
)

func TestBrokerSchema_AgreesWithBroker(t *testing.T) {
	schema := compileSchema(t, "broker")
	validText := harness.ReadFile(t, "testdata/broker.toml")
	// validateText returns the errors of the broker and of the schema.
	validateText := func(text string) (brokerErr, schemaErr error) {
		path := filepath.Join(t.TempDir(), "broker.toml")
		harness.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, brokerErr = broker.LoadConfig(path)
		return brokerErr, validateTOML(t, schema, text)
	}
	if brokerErr, schemaErr := validateText(validText); brokerErr != nil || schemaErr != nil {
		t.Fatalf("expected a valid file, got %v from the broker and %v from the schema", brokerErr, schemaErr)
	}
	for _, test := range []struct{ original, replacement, expectedKey string }{
		{`url = "https://broker.example"`, ``, "url"},
		{`client-id = "Iv23"`, ``, "client-id"},
		{`job-permissions`, `job-permision`, "job-permision"},
		{`repository = "acme/widgets"`, `repository = "widgets"`, "repository"},
		{`requests-per-job = 60`, `requests-per-job = -1`, "requests-per-job"},
		{`branches = ["main"]`, ``, "branches"},
		{`contents = "write"`, `content = "write"`, "content"},
	} {
		brokerErr, schemaErr := validateText(strings.Replace(validText, test.original, test.replacement, 1))
		for _, err := range []error{brokerErr, schemaErr} {
			if err == nil || !strings.Contains(err.Error(), test.expectedKey) {
				t.Errorf("%q replaced by %q: expected an error about %s, got %v", test.original, test.replacement, test.expectedKey, err)
			}
		}
	}
}
