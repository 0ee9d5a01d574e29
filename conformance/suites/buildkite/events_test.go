package buildkite_test

import (
	"testing"

	"github.com/gha-project/gha/conformance/fakes/agentcli"
)

// TestEvents checks the event that the tools find inside a Buildkite job.
func TestEvents(t *testing.T) { agentcli.RunScripts(t, "testdata/events") }
