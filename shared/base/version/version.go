// Package version reports the version of the running tool.
package version

import (
	"runtime/debug"
	"sync"
)

// linked is set by the Makefile, through the linker's -X flag.
var linked string

// Get returns the linked version, else the module version that `go install` recorded, else "devel".
// A plan runs only on the version that made it.
func Get() string { return cached() }

var cached = sync.OnceValue(func() string { return resolveVersion(linked, debug.ReadBuildInfo) })

func resolveVersion(linked string, readBuildInfo func() (*debug.BuildInfo, bool)) string {
	if linked != "" {
		return linked
	}
	if info, ok := readBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
