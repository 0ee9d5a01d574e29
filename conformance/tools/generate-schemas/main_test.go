package main

import (
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/conformance/harness"
)

func TestGenerateSchemas_MatchesCommittedFiles(t *testing.T) {
	files, err := generateSchemas(harness.FindRepositoryRoot(t))
	harness.RequireNoError(t, err)
	for name, text := range files {
		if diff := cmp.Diff(harness.ReadFile(t, filepath.Join(harness.FindRepositoryRoot(t), "schema", name)), string(text)); diff != "" {
			t.Errorf("schema/%s is stale: run `make schemas` (-actual +expected):\n%s", name, diff)
		}
	}
}

// Editors and the reference pages show the descriptions, so each key's field or type needs a comment.
func TestConfigSchemas_DescribeEveryKey(t *testing.T) {
	src, err := readSource(filepath.Join(harness.FindRepositoryRoot(t), "shared"), "model/config", "lang/permissions", "app/broker")
	harness.RequireNoError(t, err)
	var checkDescriptions func(prefix string, s *schema)
	checkDescriptions = func(prefix string, s *schema) {
		for key, value := range s.Properties {
			if value.Description == "" {
				t.Errorf("%s%s has no description", prefix, key)
			}
			checkDescriptions(prefix+key+".", value)
		}
		if other, ok := s.AdditionalProperties.(*schema); ok {
			checkDescriptions(prefix, other)
		} else if s.Items != nil {
			checkDescriptions(prefix, s.Items)
		}
	}
	checkDescriptions("", buildConfigSchema(src))
	checkDescriptions("broker: ", buildBrokerSchema(src))
}
