package oidc

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

type fakeIssuer struct{}

func (fakeIssuer) IssueIdentityToken(_ context.Context, audience string, _ config.OIDC) (string, error) {
	if audience == "denied" {
		return "", errors.New("issuer denied")
	}
	return "token-for-" + audience, nil
}

func newJob(isGranted bool) service.Job {
	return service.Job{
		Node: &plan.Node{Workflow: &plan.WorkflowInstance{Facts: &stream.Facts{}}},
		Plan: &stream.Plan{Grants: stream.Grants{OIDC: isGranted}},
		MaskSecret: func(_ context.Context, value string) error {
			if value == "token-for-unmaskable" {
				return errors.New("redactor failed")
			}
			return nil
		},
	}
}

func TestStart_ReturnsNoEndpointWithoutGrant(t *testing.T) {
	if endpoint, err := (Service{Issuer: fakeIssuer{}}).Start(t.Context(), newJob(false)); endpoint != nil || err != nil {
		t.Errorf("expected no endpoint and no error, got %v and %v", endpoint, err)
	}
}

func TestEndpoint_IssuesOnlyMaskedTokensToAuthenticatedClients(t *testing.T) {
	endpoint, err := Service{Issuer: fakeIssuer{}}.Start(t.Context(), newJob(true))
	if err != nil {
		t.Fatal(err)
	}
	defer endpoint.Close()
	url, bearerToken := endpoint.Env()[0].Value, endpoint.Env()[1].Value
	const unauthorized = `{"message":"the bearer token is not ACTIONS_ID_TOKEN_REQUEST_TOKEN"}`
	for name, test := range map[string]struct {
		authorization, audience string
		status                  int
		body                    string
	}{
		"valid":             {"Bearer " + bearerToken, "cloud", http.StatusOK, `{"value":"token-for-cloud"}`},
		"lower-case scheme": {"bearer " + bearerToken, "", http.StatusOK, `{"value":"token-for-"}`},
		"no header":         {"", "cloud", http.StatusUnauthorized, unauthorized},
		"wrong token":       {"Bearer wrong", "cloud", http.StatusUnauthorized, unauthorized},
		"issuer error":      {"Bearer " + bearerToken, "denied", http.StatusFailedDependency, `{"message":"issuer denied"}`},
		"masking error":     {"Bearer " + bearerToken, "unmaskable", http.StatusFailedDependency, `{"message":"redactor failed"}`},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"&audience="+test.audience, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", test.authorization)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || response.StatusCode != test.status || strings.TrimSpace(string(body)) != test.body {
			t.Errorf("%s: expected %d %s, got %d %s (%v)", name, test.status, test.body, response.StatusCode, body, err)
		}
	}
}
