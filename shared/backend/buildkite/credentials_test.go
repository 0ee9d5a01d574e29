package buildkite

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/execution/runner"
	"github.com/gha-project/gha/shared/model/stream"
)

type fakeCredentialAgent struct {
	CredentialAgent
	tokenErr error
	redacted []string
}

func (a *fakeCredentialAgent) MintWorkflowToken(context.Context, string, string, map[string]string) (string, error) {
	return "", a.tokenErr
}

func (a *fakeCredentialAgent) Redact(_ context.Context, value string) error {
	a.redacted = append(a.redacted, value)
	return nil
}

func TestRedact_RegistersValueAndLongLines(t *testing.T) {
	fake := &fakeCredentialAgent{}
	requireNoError(t, (&credentialProvider{agent: fake}).Redact(t.Context(), "{\n  long line\n}\n"))
	if diff := cmp.Diff([]string{"{\n  long line\n}", "long line"}, fake.redacted); diff != "" {
		t.Errorf("redacted values (-expected +actual):\n%s", diff)
	}
}

func TestIssueToken_DistinguishesDenialFromOutage(t *testing.T) {
	for status, isDenial := range map[int]bool{http.StatusBadRequest: true, http.StatusNotFound: true, http.StatusServiceUnavailable: false} {
		provider := &credentialProvider{agent: &fakeCredentialAgent{tokenErr: &agent.StatusError{Status: status}}, isHosted: true}
		_, err := provider.IssueToken(t.Context(), runner.TokenRequest{Event: &stream.Event{}})
		if err == nil || errors.Is(err, runner.ErrNoToken) != isDenial {
			t.Errorf("status %d: expected ErrNoToken to be %t, got %v", status, isDenial, err)
		}
	}
}
