// Generate-schemas writes the JSON Schemas in schema/, from the Go types and their comments.
//
//	generate-schemas CHECKOUT
//
// It is a separate command so that the tools do not link its code.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: generate-schemas CHECKOUT")
		os.Exit(2)
	}
	if err := writeSchemas(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "generate-schemas:", err)
		os.Exit(1)
	}
}

func writeSchemas(checkout string) error {
	files, err := generateSchemas(checkout)
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(checkout, "schema", name), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// generateSchemas returns the text of each schema, keyed by file name.
func generateSchemas(checkout string) (map[string][]byte, error) {
	src, err := readSource(filepath.Join(checkout, "shared"), "model/config", "lang/diag", "model/stream", "lang/permissions", "app/broker", "app/validate", "lang/workflow")
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for name, s := range map[string]*schema{"broker": buildBrokerSchema(src), "config": buildConfigSchema(src), "stream": buildStreamSchema(src), "validate": buildValidateSchema(src)} {
		s.Dialect = "https://json-schema.org/draft/2020-12/schema"
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(s); err != nil {
			return nil, err
		}
		files[name+".schema.json"] = text.Bytes()
	}
	return files, nil
}
