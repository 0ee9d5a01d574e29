package cli

import (
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gha-project/gha/shared/client/git/snapshot"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

// interruptHandlerCount is the number of [NotifyInterrupts] calls that have not been stopped.
var interruptHandlerCount atomic.Int32

// GetSnapshotStore returns the store that all stages of the command share. It lasts until the command ends.
func (e *Env) GetSnapshotStore() *snapshot.Store {
	if e.snapshots == nil {
		cacheDir, _ := treecache.ResolveDir(e.Config.Sources.CacheDir, "snapshots") // the store also works without one
		e.snapshots = snapshot.NewStore(cacheDir, os.Environ())
		e.OnExit(cleanUpOnSignal(e.snapshots.Abort))
		e.OnExit(e.snapshots.Close)
	}
	return e.snapshots
}

// cleanUpOnSignal calls cleanup before a signal terminates the process, that is, while no [NotifyInterrupts] handles it.
func cleanUpOnSignal(cleanup func()) (stop func()) {
	signals := make(chan os.Signal, 1)
	for _, interrupt := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(interrupt) {
			signal.Notify(signals, interrupt)
		}
	}
	go func() {
		for received := range signals {
			if interruptHandlerCount.Load() == 0 {
				cleanup()
				terminateWithSignal(received)
			}
		}
	}()
	return func() { signal.Stop(signals); close(signals) }
}

// terminateWithSignal lets the parent see the signal in the exit status. Windows cannot send one, so the status there is 1.
func terminateWithSignal(received os.Signal) {
	signal.Reset(received)
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Signal(received) == nil {
		time.Sleep(time.Second) // delivery is asynchronous
	}
	os.Exit(1)
}
