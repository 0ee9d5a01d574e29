package containers_test

import (
	"path/filepath"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/executor/executortest"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/config"
)

func TestContainerExecutors_Contract(t *testing.T) {
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		binDir := harness.GetBinDir(t)
		for name, spec := range map[string]executor.Spec{
			"job-container":          {Container: &containerspec.Spec{Image: "localhost/test"}},
			"non-root-job-container": {Container: &containerspec.Spec{Image: "localhost/test", User: "tester"}},
			"isolated":               {Isolated: true},
		} {
			spec.Config = &config.Config{}
			spec.FindTool = func(name string) (string, error) { return filepath.Join(binDir, name), nil }
			t.Run(name, func(t *testing.T) { executortest.RunContractTests(t, spec) })
		}
	})
}
