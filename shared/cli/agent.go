package cli

import "os"

// IsOnAgent reports whether the command runs in a Buildkite job, where jobs of other refs may share the caches.
func (*Env) IsOnAgent() bool { return os.Getenv("BUILDKITE_JOB_ID") != "" }
