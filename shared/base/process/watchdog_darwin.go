package process

// stopWatchdog has nothing to stop: macOS does not show one process the limits of another.
func stopWatchdog() {}
