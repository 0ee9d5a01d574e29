package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast is never accessed, so it uses no physical memory, but the collector counts it as live.
var ballast []byte //nolint:unused // It only has to be reachable.

// tuneGarbageCollector lets 24 MiB or more of garbage accumulate between collections,
// where Go would start at 4 MiB. A short run then never collects, and a large
// heap still only doubles. If GOGC is set, it does nothing.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	defaultPercent := debug.SetGCPercent(600)
	// Allocating the ballast now would start a collection, so wait for the first one.
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		ballast = make([]byte, 24<<20)
		debug.SetGCPercent(defaultPercent)
	}, struct{}{})
}
