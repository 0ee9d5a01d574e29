package container

import (
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/config"
)

// GetIsolationLimits returns the resource limits that the operator configured for isolated jobs.
func GetIsolationLimits(settings config.Isolation) containerspec.Limits {
	return containerspec.Limits{CPUs: settings.CPUs, Memory: int64(settings.MemoryMiB) << 20, Pids: int64(settings.Pids)}
}
