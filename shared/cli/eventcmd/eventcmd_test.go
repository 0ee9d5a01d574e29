package eventcmd_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/eventcmd"
	"github.com/gha-project/gha/shared/compiler/event"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestStage_FlagsOverrideConfiguredVariables(t *testing.T) {
	env := &cli.Env{Config: &config.Config{Variables: map[string]string{"REGION": "config", "ZONE": "config"}}}
	opts, err := (&eventcmd.Stage{Var: map[string]string{"region": "flag"}}).LoadOptions(env)
	if diff := cmp.Diff(map[string]string{"REGION": "flag", "ZONE": "config"}, opts.Variables); diff != "" || err != nil {
		t.Errorf("error %v; (-expected +actual):\n%s", err, diff)
	}
}

func TestStage_RejectsFlagsIfTheStreamHasAnEvent(t *testing.T) {
	s := &stream.Stream{Events: []*stream.Event{{Name: "push"}}}
	if err := (&eventcmd.Stage{}).Apply(t.Context(), nil, s); err != nil || len(s.Events) != 1 {
		t.Errorf("without flags: expected no change, got %d events and error %v", len(s.Events), err)
	}
	if err := (&eventcmd.Stage{Event: "issues"}).Apply(t.Context(), nil, s); !cli.IsUsageError(err) {
		t.Errorf("with --event: expected a usage error, got %v", err)
	}
}

func TestClassifyError(t *testing.T) {
	for err, expected := range map[error]bool{&event.UsageError{}: true, &stream.AmbiguityError{}: true, errors.New("I/O error"): false} {
		if actual := cli.IsUsageError(eventcmd.ClassifyError(err)); actual != expected {
			t.Errorf("%T: expected IsMisuse to be %t", err, expected)
		}
	}
}
