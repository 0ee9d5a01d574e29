package crashreport_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/crashreport"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// newReportingEnv returns an environment that reports to a loopback server, and the bodies that it receives.
func newReportingEnv(t *testing.T) (*cli.Env, chan string) {
	t.Setenv("BUGSNAG_API_KEY", "")
	t.Setenv("BUILDKITE_GHA_TELEMETRY_DISABLED", "")
	bodies := make(chan string, 8)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	t.Cleanup(server.Close)
	settings := &config.Config{}
	settings.Bugsnag.APIKey = "key"
	settings.Bugsnag.Endpoint = server.URL
	return &cli.Env{Name: "gha", Stderr: io.Discard, Config: settings}, bodies
}

func TestGuard_ReportsOnlyInternalErrors(t *testing.T) {
	internalErr := errors.New("canary")
	for name, c := range map[string]struct {
		err           error
		configure     func(*cli.Env)
		expectedCount int
	}{
		"internal error": {err: internalErr, expectedCount: 1},
		"success":        {},
		"usage error":    {err: cli.NewUsageError(internalErr)},
		"reported error": {err: cli.ErrReported},
		"offline":        {err: internalErr, configure: func(env *cli.Env) { env.Offline = true }},
		"no key":         {err: internalErr, configure: func(env *cli.Env) { env.Config.Bugsnag.APIKey = "" }},
	} {
		t.Run(name, func(t *testing.T) {
			env, bodies := newReportingEnv(t)
			if c.configure != nil {
				c.configure(env)
			}
			crashreport.ReportCrash(env, &c.err)
			if len(bodies) != c.expectedCount {
				t.Fatalf("expected %d reports, got %d", c.expectedCount, len(bodies))
			}
			if len(bodies) > 0 && strings.Contains(<-bodies, "canary") {
				t.Error("the report contains the error's message")
			}
		})
	}
}

func TestGuard_ReportsAndPropagatesPanic(t *testing.T) {
	env, bodies := newReportingEnv(t)
	defer func() {
		if cause := recover(); cause != "cause" || len(bodies) != 1 {
			t.Errorf(`expected the panic "cause" and 1 report, got %v and %d`, cause, len(bodies))
		}
	}()
	defer crashreport.ReportCrash(env, nil)
	panic("cause")
}

func TestResult_ReportsOnlyOutages(t *testing.T) {
	env, bodies := newReportingEnv(t)
	for _, result := range []*stream.Result{nil, {Reason: stream.ReasonStepFailed}, {Reason: stream.ReasonOutage}} {
		crashreport.ReportOutage(env, result)
	}
	if len(bodies) != 1 || !strings.Contains(<-bodies, "job: outage") {
		t.Error(`expected one report, of the class "job: outage"`)
	}
}
