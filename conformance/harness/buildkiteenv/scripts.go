package buildkiteenv

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gha-project/gha/conformance/fakes/buildkite"
	"github.com/gha-project/gha/conformance/harness"
)

// RunScripts is [harness.RunScripts] for the files in dir, in the [NewFixture].
func RunScripts(t *testing.T, dir string, variables ...string) {
	t.Helper()
	harness.RunScripts(t, testscript.Params{Dir: dir}, NewFixture(t, variables...))
}

// NewFixture gives each script an [Env], and further variables. KEY is a step's key
// without its "gha:", and commands are about the latest build unless `use` selects another.
//
//	agents [FLAGS] N           start agents; without this, the first build starts two
//	build [FLAGS] 'LINE'       commit repo/, and start a build whose importer runs LINE
//	use N                      select the build with that number
//	outcome FILE               wait for the build, and compare its [WaitForOutcome] with a file
//	until KEY STATE            wait until a step is in a state
//	is KEY STATE               check a step's current state
//	logged KEY TEXT            wait until a step has printed something
//	show WHAT [ARG]            print: log [KEY], annotations, pipeline, artifacts, artifact REGEXP, calls KEY, requests REGEXP
//	retry KEY, lose KEY        retry a step; kill its agent
//	unblock KEY TEAM           open a block step as a member of a team; may be negated
//	cancel [KEY]               cancel the build, or a step
//	forge KEY FILE             store a file as a result manifest of a step
//	drop KEY REGEXP            delete a step's artifacts
func NewFixture(t *testing.T, variables ...string) harness.Fixture {
	t.Helper()
	agent := RequireAgent(t)
	commands := harness.Commands{}
	for name, command := range map[string]func(*script, *testscript.TestScript, []string) error{
		"agents": (*script).startAgents, "build": (*script).startBuild, "outcome": (*script).assertOutcome, "until": (*script).waitForState, "show": (*script).printBuildData,
		"logged": func(s *script, _ *testscript.TestScript, args []string) error {
			return s.waitForJob(args[0], buildkite.HasLogged(args[1]))
		},
		"use": func(s *script, _ *testscript.TestScript, args []string) error {
			number, err := strconv.Atoi(args[0])
			s.Build = s.builds[number-1]
			return err
		},
		"cancel": func(s *script, _ *testscript.TestScript, args []string) error {
			if len(args) == 0 {
				return s.Cancel()
			}
			return s.CancelJob(expandKey(args[0]))
		},
		"is": func(s *script, _ *testscript.TestScript, args []string) error {
			if actual := s.Job(expandKey(args[0])).State; string(actual) != args[1] {
				return fmt.Errorf("expected state %q, got %q", args[1], actual)
			}
			return nil
		},
		"lose": func(s *script, _ *testscript.TestScript, args []string) error {
			agent := s.Job(expandKey(args[0])).Agent
			if agent == nil {
				return errors.New("the step has no agent")
			}
			agent.Kill()
			return nil
		},
		"forge": func(s *script, ts *testscript.TestScript, args []string) error {
			content := []byte(ts.ReadFile(args[1]))
			return s.AddArtifact(expandKey(args[0]), fmt.Sprintf("gha/result/%x.json", sha256.Sum256(content)), content)
		},
		"drop": func(s *script, _ *testscript.TestScript, args []string) error {
			pattern := regexp.MustCompile(args[1])
			if s.RemoveArtifacts(func(a buildkite.Artifact) bool { return a.Step == expandKey(args[0]) && pattern.MatchString(a.Path) }) == 0 {
				return errors.New("no artifact matches")
			}
			return nil
		},
	} {
		commands[name] = func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(command(ts.Value(scriptKey{}).(*script), ts, args))
		}
	}
	commands["retry"] = func(ts *testscript.TestScript, negated bool, args []string) {
		assertCommandResult(ts, negated, ts.Value(scriptKey{}).(*script).Retry(expandKey(args[0])))
	}
	commands["unblock"] = func(ts *testscript.TestScript, negated bool, args []string) {
		assertCommandResult(ts, negated, ts.Value(scriptKey{}).(*script).Unblock(expandKey(args[0]), buildkite.User{Teams: args[1:]}))
	}
	return harness.Fixture{Commands: commands, Setup: func(env *testscript.Env) error {
		testEnv, err := NewEnv(t, agent, env.WorkDir)
		if err == nil {
			env.Values[scriptKey{}] = &script{t: t, testEnv: testEnv}
			env.Setenv("API_TOKEN", testEnv.APIToken)
			env.Setenv("AGENT", agent)
			env.Vars = append(env.Vars, variables...)
			env.Defer(func() { _ = testEnv.Close() })
		}
		return err
	}}
}

// assertCommandResult requires err to be non-nil exactly if the command is negated, and prints it to stderr.
func assertCommandResult(ts *testscript.TestScript, negated bool, err error) {
	if (err != nil) != negated {
		ts.Fatalf("unexpected error value: %v", err)
	}
	if err != nil {
		fmt.Fprintln(ts.Stderr(), err)
	}
}

type scriptKey struct{}

type script struct {
	*buildkite.Build
	t                *testing.T
	testEnv          *Env
	hasDefaultAgents bool
	builds           []*buildkite.Build
}

func expandKey(short string) string {
	if short == "importer" {
		return short
	}
	return "gha:" + short
}

func (s *script) startAgents(ts *testscript.TestScript, args []string) error {
	var opts buildkite.AgentOptions
	flags := flag.NewFlagSet("agents", flag.ContinueOnError)
	installed := flags.Bool("installed", false, "put the built tools on the agents' PATH")
	flags.StringVar(&opts.Queue, "queue", "", "the agents' queue")
	flags.BoolVar(&opts.PTY, "pty", false, "run jobs in a pseudo-terminal")
	flags.BoolVar(&opts.Hosted, "hosted", false, "report the agents as Buildkite-hosted")
	flags.Func("env", "KEY=VALUE", func(pair string) error { opts.Env = append(opts.Env, pair); return nil })
	flags.Func("wine", "run the Windows agent, with this directory first on its PATH", func(dir string) error {
		agent := RequireAgent(s.t, "--windows")
		opts.Program = []string{"wine", agent}
		opts.Env = append(opts.Env, "WINEPATH="+harness.ToWinePath(ts.MkAbs(dir))+";"+harness.ToWinePath(filepath.Dir(agent)))
		opts.Env = append(append(opts.Env, "BUILDKITE_AGENT_NO_JOB_API=true"), harness.StartWine(s.t)...) // Wine has no Unix sockets
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return err
	}
	n, err := strconv.Atoi(flags.Arg(0))
	s.hasDefaultAgents = s.hasDefaultAgents || opts.Queue == ""
	return errors.Join(err, s.testEnv.AddAgents(s.t.Context(), n, *installed, opts))
}

func (s *script) startBuild(ts *testscript.TestScript, args []string) (err error) {
	opts := buildkite.BuildOptions{Env: map[string]string{}}
	flags := flag.NewFlagSet("build", flag.ContinueOnError)
	flags.BoolVar(&opts.AllowFailureStopsAtUploads, "strict", false, "allow_failure does not cover what a dependency uploads")
	flags.StringVar(&opts.Branch, "branch", "", "the build's branch")
	flags.Func("with", "a TOML file of further BuildOptions, such as its Services", func(file string) error {
		meta, err := toml.Decode(ts.ReadFile(file), &opts)
		if unknown := meta.Undecoded(); len(unknown) > 0 {
			return fmt.Errorf("unknown keys %v", unknown)
		}
		return err
	})
	addListFlag := func(name, usage string, parse func([]string) error) {
		flags.Func(name, usage, func(value string) error { return parse(strings.Split(value, ",")) })
	}
	addListFlag("env", "KEY,VALUE", func(w []string) error { opts.Env[w[0]] = w[1]; return nil })
	addListFlag("runner", "LABEL,QUEUE,PLATFORM: Buildkite resolves that label", func(w []string) error {
		if opts.Runners == nil {
			opts.Runners = map[string]buildkite.Runner{}
		}
		opts.Runners[w[0]] = buildkite.Runner{Queue: w[1], Platform: w[2]}
		return nil
	})
	addListFlag("fault", "KEY,ROUTE,STATUS,SKIP,COUNT[,applied]", func(w []string) error {
		f := buildkite.Fault{Step: expandKey(w[0]), Route: w[1], RetryAfter: "1", Applied: len(w) > 5}
		_, err := fmt.Sscan(strings.Join(w[2:], " "), &f.Status, &f.Skip, &f.Count)
		opts.Faults = append(opts.Faults, f)
		return err
	})
	addListFlag("tamper", "PATH,OLD,NEW: edit the artifacts whose path matches as they are stored", func(w []string) error {
		opts.Tamper = func(a *buildkite.Artifact) bool {
			if regexp.MustCompile(w[0]).MatchString(a.Path) {
				a.Content = []byte(strings.ReplaceAll(string(a.Content), w[1], w[2]))
			}
			return true
		}
		return nil
	})
	addListFlag("vanish", "PATH: discard the artifacts whose path matches as they are stored", func(w []string) error {
		opts.Tamper = func(a *buildkite.Artifact) bool { return !regexp.MustCompile(w[0]).MatchString(a.Path) }
		return nil
	})
	if err = flags.Parse(args); err == nil && !s.hasDefaultAgents {
		err = s.startAgents(ts, []string{"2"})
	}
	if err == nil {
		s.Build, err = s.testEnv.StartBuild(s.t, flags.Arg(0), opts)
		s.builds = append(s.builds, s.Build)
	}
	return err
}

func (s *script) assertOutcome(ts *testscript.TestScript, args []string) error {
	actual, err := WaitForOutcome(s.t.Context(), s.Build)
	if expected := ts.ReadFile(args[0]); err != nil || actual != expected {
		return errors.Join(err, fmt.Errorf("%s\nactual:\n%sexpected:\n%s", FormatLogs(s.Build), actual, expected))
	}
	return nil
}

func (s *script) waitForState(_ *testscript.TestScript, args []string) error {
	return s.waitForJob(args[0], buildkite.HasState(buildkite.State(args[1])))
}

func (s *script) waitForJob(step string, ready func(buildkite.Job) bool) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), waitTimeout)
	defer cancel()
	if _, err := s.WaitFor(ctx, expandKey(step), ready); err != nil {
		return fmt.Errorf("%w\n%s", err, FormatLogs(s.Build))
	}
	return nil
}

func (s *script) printBuildData(ts *testscript.TestScript, args []string) error {
	out := ts.Stdout()
	switch subject := args[0]; {
	case subject == "log" && len(args) == 1:
		fmt.Fprint(out, FormatLogs(s.Build))
	case subject == "log":
		fmt.Fprint(out, s.Job(expandKey(args[1])).Log)
	case subject == "annotations":
		for _, a := range s.Annotations() {
			fmt.Fprintf(out, "%s: %s\n", a.Style, a.Body)
		}
	case subject == "pipeline":
		for _, upload := range s.Uploads() {
			fmt.Fprintln(out, upload.JSON)
		}
	case subject == "artifacts" || subject == "artifact":
		for _, a := range s.Artifacts() {
			if subject == "artifacts" {
				fmt.Fprintln(out, a.Step, a.Path)
			} else if regexp.MustCompile(args[1]).MatchString(a.Step + " " + a.Path) {
				fmt.Fprintf(out, "%s", a.Content)
			}
		}
	case subject == "requests":
		for _, r := range s.Requests() {
			if line := fmt.Sprintln(r.Status, r.URL, r.Body); regexp.MustCompile(args[1]).MatchString(r.URL) {
				fmt.Fprint(out, line)
			}
		}
	case subject == "calls":
		fmt.Fprintln(out, strings.Join(s.listAgentCalls(s.Job(expandKey(args[1])).ID), " "))
	default:
		return fmt.Errorf("show: unknown subject %q", subject)
	}
	return nil
}

// listAgentCalls returns a name for the first request of each agent command of a job, except annotations.
func (s *script) listAgentCalls(job string) (calls []string) {
	for _, r := range s.Requests() {
		name := map[string]string{
			"GET /v3/builds/{build}/artifacts/search": "download", "POST /v3/jobs/{job}/artifacts": "upload",
			"POST /v3/jobs/{job}/pipelines": "pipeline", "POST /v3/jobs/{job}/data/get": "get", "POST /v3/steps/{step}/export": "step",
		}[r.Route]
		if r.Job == job && name != "" {
			calls = append(calls, name)
		}
	}
	return calls
}
