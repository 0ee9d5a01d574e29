package agentcli

import (
	"errors"
	"testing"
)

func TestParseError_UsesStatusOfFatalMessage(t *testing.T) {
	err := parseError("meta-data get", 1, "WARN POST http://h/x: 502 Bad Gateway\n"+
		"buildkite-agent: fatal: failed to get meta-data: POST http://127.0.0.1:500/v3/jobs/J/data/get: 400 Bad Request: Build was not triggered by a webhook\n")
	if actual, ok := errors.AsType[*StatusError](err); !ok || actual.Status != 400 || actual.Message != "Build was not triggered by a webhook" {
		t.Errorf("expected status 400 with the webhook message, got %#v", actual)
	}
}

func TestParseError_IgnoresStatusOfEarlierWarning(t *testing.T) {
	err := parseError("x", 1, "WARN GET http://h/x: 404 Not Found\nbuildkite-agent: fatal: connection refused")
	if err.Status != nil || err.Message != "connection refused" {
		t.Errorf("expected the message without a status, got %#v", err)
	}
}
