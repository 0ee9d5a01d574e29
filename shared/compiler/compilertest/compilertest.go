// Package compilertest compiles workflows for the tests of other packages.
package compilertest

import (
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gha-project/gha/shared/compiler"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Compile returns the stream for a push to the repository in a txtar archive, under the
// local profile. The archive's comment is ignored. The stream may have error diagnostics.
func Compile(t testing.TB, archive string) *stream.Stream {
	t.Helper()
	s, settings := stream.New(t.TempDir()), &config.Config{}
	if err := txtar.Write(txtar.Parse([]byte(archive)), s.Begin.Dir); err != nil {
		t.Fatal(err)
	}
	rules, err := settings.ResolvePolicy(config.Local)
	if err != nil {
		t.Fatal(err)
	}
	options := compiler.Options{
		Targets: parse.FindTargets(s.Begin.Dir, []string{"."}),
		Config:  settings, Policy: policy.NewOptions(config.Local, rules, settings),
	}
	if err := compiler.Compile(t.Context(), s, options); err != nil {
		t.Fatal(err)
	}
	return s
}

// A Fixture is an admitted stream with its graph.
type Fixture struct {
	Stream    *stream.Stream
	Workflows []*plan.WorkflowInstance
	Policy    policy.Options
}

// Admit compiles a repository whose workflow ci.yml is on push and has the given YAML after
// its `on` key. Further files may follow in txtar format. It fails the test on an error diagnostic.
func Admit(t testing.TB, yaml string) Fixture {
	t.Helper()
	s := Compile(t, "-- .github/workflows/ci.yml --\non: push\n"+yaml)
	workflows, options, err := policy.CheckAdmission(s, &config.Config{})
	if err != nil || s.Diagnostics.HasErrors() {
		t.Fatalf("expected an admitted stream, got error %v and diagnostics %v", err, s.Diagnostics)
	}
	return Fixture{s, workflows, options}
}

// FindNode returns the job with the given name, such as "build" or "call/test".
func (f Fixture) FindNode(t testing.TB, name string) (found *plan.Node) {
	t.Helper()
	for _, workflow := range f.Workflows {
		workflow.Walk(func(n *plan.Node) {
			if n.Name() == name {
				found = n
			}
		})
	}
	if found == nil {
		t.Fatalf("no job is named %q", name)
	}
	return found
}
