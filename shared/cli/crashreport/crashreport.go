// Package crashreport reports a tool's own failures to Bugsnag, if the operator has configured a key.
//
// It is separate from cli so that stages without network access do not link an HTTP client.
package crashreport

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/gha-project/gha/shared/base/version"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/client/bugsnag"
	"github.com/gha-project/gha/shared/model/stream"
)

// ReportCrash must be deferred. It reports a panic and propagates it, or else reports *err, unless
// that is a usage error or [cli.ErrReported]. err may be nil.
func ReportCrash(env *cli.Env, err *error) {
	if cause := recover(); cause != nil {
		sendReport(env, "panic: "+bugsnag.FormatErrorClass(cause), true)
		panic(cause)
	}
	if err != nil && *err != nil && !errors.Is(*err, cli.ErrReported) && !cli.IsUsageError(*err) {
		sendReport(env, bugsnag.FormatErrorClass(*err), false)
	}
}

// ReportOutage reports a job that failed because of an outage. result may be nil.
func ReportOutage(env *cli.Env, result *stream.Result) {
	if result != nil && result.Reason == stream.ReasonOutage {
		sendReport(env, "job: "+string(stream.ReasonOutage), false)
	}
}

func sendReport(env *cli.Env, class string, isUnhandled bool) {
	settings := env.Config.Bugsnag
	key := cmp.Or(settings.APIKey, os.Getenv("BUGSNAG_API_KEY"))
	if key == "" || env.Offline || os.Getenv("BUILDKITE_GHA_TELEMETRY_DISABLED") == "true" {
		return
	}
	client := bugsnag.Client{Key: key, Endpoint: settings.Endpoint, Tool: env.Name, Version: version.Get()}
	if err := client.SendReport(context.Background(), class, isUnhandled); err != nil {
		env.Logf("the error report was not sent: %v", err)
	}
}
