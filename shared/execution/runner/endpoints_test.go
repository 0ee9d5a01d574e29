package runner

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/service"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestRun_GivesOIDCOnlyToJavaScriptActionsOutsideJobContainer(t *testing.T) {
	for containerYAML, expected := range map[string]bool{"": true, "container: example\n": false} {
		f := newFixture(t, containerYAML+"permissions: {id-token: write}\nsteps: [uses: $/a, run: script]")
		f.addJavaScriptAction("a", "")
		assertStatus(t, f.runJob(), stream.Success, stream.ReasonCompleted)
		for _, name := range []string{"ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"} {
			assertEqual(t, containerYAML+"the action has "+name, expected, f.executor.getEnv("a-main", name) != "")
			assertEqual(t, containerYAML+name+" of the script", "", f.executor.getEnv("script", name))
		}

		resultsURL, err := url.Parse(f.executor.getEnv("a-main", "ACTIONS_RESULTS_URL"))
		requireNoError(t, err)
		otherPorts := slices.DeleteFunc(f.executor.spec.HostPorts, func(port int) bool { return fmt.Sprint(port) == resultsURL.Port() })
		assertEqual(t, containerYAML+"the OIDC port is forwarded", expected, len(otherPorts) > 0)
	}
}

// A fakeService is its own endpoint.
type fakeService struct {
	audience service.Audience
	isClosed bool
}

func (s *fakeService) Start(context.Context, service.Job) (service.Endpoint, error) { return s, nil }

func (s *fakeService) Env() []envvar.Var          { return []envvar.Var{{Name: "FAKE_URL", Value: "url"}} }
func (s *fakeService) Port() int                  { return 1 }
func (s *fakeService) Audience() service.Audience { return s.audience }

func (s *fakeService) Close() error {
	s.isClosed = true
	return nil
}

func TestRun_GivesServiceToItsAudienceAndBypassesProxy(t *testing.T) {
	for audience, expected := range map[service.Audience][]string{
		service.AllActions: {"url", "internal,127.0.0.1", "", "internal"},
		service.AllSteps:   {"url", "internal,127.0.0.1", "url", "internal,127.0.0.1"},
	} {
		f := newFixture(t, "env: {HTTPS_PROXY: proxy, NO_PROXY: internal}\nsteps: [uses: $/a, run: script]")
		f.addJavaScriptAction("a", "")
		fake := &fakeService{audience: audience}
		f.runner.deps.Services = []service.Service{fake}
		f.runJob()
		getEnv := f.executor.getEnv
		actual := []string{getEnv("a-main", "FAKE_URL"), getEnv("a-main", "NO_PROXY"), getEnv("script", "FAKE_URL"), getEnv("script", "NO_PROXY")}
		assertEqual(t, "variables of the action and the script", expected, actual)
		assertEqual(t, "port is forwarded", true, slices.Contains(f.executor.spec.HostPorts, fake.Port()))
		assertEqual(t, "service is closed", true, fake.isClosed)
	}
}
