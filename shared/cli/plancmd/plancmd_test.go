package plancmd_test

import (
	"errors"
	"testing"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/plancmd"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func TestStage_RejectsAmbiguityUnlessAllWorkflowsAreLocked(t *testing.T) {
	for _, keepLocks := range []bool{false, true} {
		w := &stream.Workflow{Untriggered: "not selected", Ambiguity: "choose one", KeepLocks: keepLocks}
		env := &cli.Env{Config: &config.Config{}, Offline: true}
		err := plancmd.Stage{}.Apply(t.Context(), env, &stream.Stream{Workflows: []*stream.Workflow{w}})
		_, isAmbiguous := errors.AsType[*stream.AmbiguityError](err)
		if keepLocks && err != nil || !keepLocks && !isAmbiguous {
			t.Errorf("KeepLocks %t: unexpected result %v", keepLocks, err)
		}
	}
}
