//go:build !windows

package executor_test

import (
	"os"
	"testing"

	"github.com/gha-project/gha/shared/execution/executor"
	"github.com/gha-project/gha/shared/execution/executor/executortest"
	"github.com/gha-project/gha/shared/model/config"
)

// The container executors need an engine, so conformance/suites/containers runs their contract tests.
func TestHostExecutor_Contract(t *testing.T) {
	executortest.RunContractTests(t, executor.Spec{Config: &config.Config{}, Environ: os.Environ()})
}
