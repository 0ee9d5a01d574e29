// Demo-buildkite runs a repository's workflows on two real agents and the Buildkite fake, and shows the build.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/shared/base/dotenv"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: demo-buildkite AGENT TOOLS REPOSITORY")
		os.Exit(2)
	}
	if err := runDemo(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "demo-buildkite:", err)
		os.Exit(1)
	}
}

func runDemo(agent, tools, source string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	tools, err := filepath.Abs(tools)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "gha-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	opts, err := prepareRepository(source, dir)
	if err != nil {
		return err
	}
	opts.Command = fmt.Sprintf("'%s' upload --event workflow_dispatch", filepath.Join(tools, "gha"))

	server, err := buildkite.Start(buildkite.Config{Agent: agent})
	if err != nil {
		return err
	}
	defer server.Close()
	if _, err := server.StartAgents(ctx, 2, buildkite.AgentOptions{Env: []string{"GHA_MIRROR=" + filepath.Join(dir, "mirror")}}); err != nil {
		return err
	}
	fmt.Printf("Two agents have joined the fake Buildkite at %s. The build's one step is: gha upload\n", server.URL)
	build, err := server.NewBuild(opts)
	if err != nil {
		return err
	}
	return followBuild(ctx, build)
}

// prepareRepository commits a copy of the repository, mirrors it for the jobs' checkouts, and provides its secrets.env.
func prepareRepository(source, dir string) (opts buildkite.BuildOptions, _ error) {
	opts.Dir, opts.Secrets = filepath.Join(dir, "repo"), map[string]buildkite.Secret{}
	if err := os.CopyFS(opts.Dir, os.DirFS(source)); err != nil {
		return opts, err
	}
	git := exec.Command("sh", "-ec", `git init -q -b main; git add -A; git -c user.name=Demo -c user.email=demo@example.com commit -qm Demo
git clone -q --bare . ../mirror/acme/widgets.git`)
	git.Dir, git.Stderr, git.Env = opts.Dir, os.Stderr, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	text, _ := os.ReadFile(filepath.Join(source, "secrets.env")) // the file is optional
	secrets, err := dotenv.Parse(string(text))
	for name, value := range secrets {
		opts.Secrets[name] = buildkite.Secret{Value: value}
	}
	return opts, errors.Join(err, git.Run())
}

// followBuild prints each job's log as the job ends, and then the build.
func followBuild(ctx context.Context, build *buildkite.Build) error {
	isPrinted := map[string]bool{}
	for done := false; !done && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		done = build.State().IsDone()
		for _, job := range build.Jobs() {
			if job.State.IsDone() && job.Agent != nil && !isPrinted[job.ID] {
				isPrinted[job.ID] = true
				fmt.Printf("\n━━ %s: %s on %s\n%s", job.Label, job.State, job.Agent.Name, trimAgentOutput(job.Log))
			}
		}
	}
	for _, a := range build.Annotations() {
		fmt.Printf("\n━━ Annotation (%s)\n%s\n", a.Style, a.Body)
	}
	fmt.Printf("\n━━ %v\n", build)
	if build.State() != buildkite.Passed {
		return errors.New("the build has not passed")
	}
	return nil
}

// trimAgentOutput leaves out what the agent and the bootstrap print before gha starts.
func trimAgentOutput(log string) string {
	for _, start := range []string{"\n--- ", "\n+++ ", "\ngha"} {
		if i := strings.Index(log, start); i >= 0 {
			return log[i+1:]
		}
	}
	return log
}
