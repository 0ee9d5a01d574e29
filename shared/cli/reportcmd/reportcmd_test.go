package reportcmd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/app/report"
	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/reportcmd"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestBuildOptions_SelectsBuildkiteProfile(t *testing.T) {
	t.Setenv("BUILDKITE_COMPUTE_TYPE", "")
	for name, test := range map[string]struct {
		flag, configured string
		admission        *stream.Admission
		expected         string
	}{
		"default":             {expected: config.Hosted},
		"local configuration": {configured: config.Local, expected: config.Hosted},
		"configuration":       {configured: config.SelfHosted, expected: config.SelfHosted},
		"local admission":     {admission: &stream.Admission{Profile: config.Local}, expected: config.Hosted},
		"admission":           {admission: &stream.Admission{Profile: config.SelfHosted}, expected: config.SelfHosted},
		"flag over admission": {flag: config.Hosted, admission: &stream.Admission{Profile: config.SelfHosted}, expected: config.Hosted},
	} {
		options, err := (&reportcmd.Flags{Profile: test.flag}).BuildOptions(&cli.Env{Config: &config.Config{Profile: test.configured}}, test.admission)
		if err != nil || options.Policy.Profile != test.expected {
			t.Errorf("%s: expected %s, got %q (error %v)", name, test.expected, options.Policy.Profile, err)
		}
	}
}

func TestBuildOptions_RejectsInvalidFlags(t *testing.T) {
	for expected, flags := range map[string]reportcmd.Flags{
		`"lunch" is not a setup code`:    {Done: []string{"secret", "lunch"}},
		"--profile local does not apply": {Profile: config.Local},
		"cloud":                          {Profile: "cloud"},
	} {
		if _, err := flags.BuildOptions(&cli.Env{Config: &config.Config{}}, nil); !cli.IsUsageError(err) || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected a usage error with %q, got %v", expected, err)
		}
	}
}

func TestWriteReport_WritesReportBeforeFailing(t *testing.T) {
	for _, test := range []struct {
		failOn         string
		hasInputErrors bool
		expectedErr    string
	}{
		{"never", false, "<nil>"},
		{"blocked", false, "<nil>"},
		{"unchecked", false, "a workflow's status is unchecked or worse"},
		{"setup", false, "a workflow's status is setup or worse"},
		{"never", true, "the input has errors, which the report lists"},
	} {
		var stdout strings.Builder
		r := &report.Report{Summary: report.Summary{Workflows: report.StatusCounts{"unchecked": 1, "blocked": 0}}, HasInputErrors: test.hasInputErrors}
		err := (&reportcmd.Flags{Format: "json", FailOn: test.failOn}).WriteReport(&cli.Env{Stdout: &stdout}, r)
		if fmt.Sprint(err) != test.expectedErr || !strings.Contains(stdout.String(), `"summary"`) {
			t.Errorf("--fail-on %s: expected a report and the error %s, got %v and %q", test.failOn, test.expectedErr, err, &stdout)
		}
	}
}
