package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// EnvOptions configure [NewEnv]. The zero value gives an empty working directory.
type EnvOptions struct {
	// RootDir contains all of the environment's files. The default is a new temporary directory.
	RootDir string
	// Files, if not nil, are committed to the repository acme/widgets in the working directory.
	Files map[string]string
	// Vars are NAME=VALUE pairs that override those of [BuildEnviron].
	Vars []string
}

// An Env is an isolated home, temporary directory and working directory to run the built tools in.
type Env struct {
	RootDir string
	// WorkDir is RootDir/widgets.
	WorkDir string
	// Vars is the complete process environment. A later entry overrides an earlier one.
	Vars []string
}

// NewEnv creates the directories of an environment.
func NewEnv(t testing.TB, options EnvOptions) *Env {
	t.Helper()
	rootDir := options.RootDir
	if rootDir == "" {
		rootDir = t.TempDir()
	}
	env := &Env{RootDir: rootDir, WorkDir: filepath.Join(rootDir, "widgets"), Vars: slices.Concat(BuildEnviron(t, rootDir), options.Vars)}
	RequireNoError(t, os.MkdirAll(env.WorkDir, 0o777))
	if options.Files != nil {
		env.CommitFiles(t, options.Files)
	}
	return env
}

// AddVars sets NAME=VALUE pairs for later commands.
func (e *Env) AddVars(pairs ...string) { e.Vars = slices.Concat(e.Vars, pairs) }

// CommitFiles is [CommitFiles] in the working directory.
func (e *Env) CommitFiles(t testing.TB, files map[string]string) {
	t.Helper()
	CommitFiles(t, e.WorkDir, e.Vars, files)
}

// RunShell is [RunShell] in the working directory.
func (e *Env) RunShell(t testing.TB, line string, args ...string) (output string, status int) {
	t.Helper()
	return RunShell(t, e.WorkDir, e.Vars, line, args...)
}

// MustRunShell returns the combined output of a bash script, and fails the test if any of its commands fails.
func (e *Env) MustRunShell(t testing.TB, script string, args ...string) string {
	t.Helper()
	output, status := e.RunShell(t, "set -eo pipefail\n"+script, args...)
	if status != 0 {
		t.Fatalf("%s\nexpected exit status 0, got %d: %.4000s", script, status, output)
	}
	return output
}
