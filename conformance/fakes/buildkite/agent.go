package buildkite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"uuid"
)

// FindInstalledAgent returns the path of the agent that scripts/setup-agent, in the given checkout, has installed with those flags.
func FindInstalledAgent(checkout string, flags ...string) (string, error) {
	out, err := exec.Command(filepath.Join(checkout, "scripts", "setup-agent"), append(flags, "--cached")...).Output()
	if err != nil {
		return "", fmt.Errorf("buildkite-agent is not installed: run %s (%w)", strings.Join(append([]string{"scripts/setup-agent"}, flags...), " "), err)
	}
	return strings.TrimSpace(string(out)), nil
}

// AgentOptions configure real agents.
type AgentOptions struct {
	Queue  string   // "default" if empty
	Tags   []string // further tags, as KEY=VALUE
	Hosted bool     // the agents count as Buildkite's own
	// PTY gives jobs a terminal, which is the agent's own default. It is not ours,
	// because on a busy machine the agent then loses the end of some logs.
	PTY bool
	// Env is KEY=VALUE pairs for the agents and their jobs, which otherwise
	// inherit only PATH. HTTPS_PROXY starts out as the server, which refuses and
	// logs each request, so that nothing reaches the network by accident.
	Env  []string
	Args []string // further flags of `buildkite-agent start`
	// Program starts another agent than the server's, such as "wine" and the path of one for Windows.
	Program []string
}

// An Agent is one `buildkite-agent start` process.
type Agent struct {
	Name string

	server                     *Server
	id, joinToken, accessToken string
	hosted                     bool
	dir                        string
	cmd                        *exec.Cmd
	exited                     chan struct{}

	tags           map[string]string
	isListening    bool // it has pinged or opened its stream
	isDisconnected bool
	job            *job
}

// StartAgents starts n agents and returns once they are all waiting for work.
func (s *Server) StartAgents(ctx context.Context, n int, opts AgentOptions) ([]*Agent, error) {
	agents := make([]*Agent, n)
	for i := range agents {
		if err := s.mutateState(func() (err error) {
			agents[i], err = s.startAgent(opts)
			return err
		}); err != nil {
			return nil, fmt.Errorf("starting buildkite-agent: %w", err)
		}
	}
	for _, a := range agents {
		ready := false
		if err := s.waitUntil(ctx, func() bool { ready = a.isListening; return ready || a.isDisconnected }); !ready {
			return nil, fmt.Errorf("%s did not connect: %w\n%s", a.Name, cmp.Or(err, errors.New("it exited")), a.readLog())
		}
	}
	return agents, nil
}

func (s *Server) startAgent(opts AgentOptions) (*Agent, error) {
	number := strconv.Itoa(len(s.agents) + 1)
	a := &Agent{
		Name: "agent-" + number, server: s, hosted: opts.Hosted, dir: filepath.Join(s.dir, number),
		id: uuid.New().String(), joinToken: newToken("bkct"), accessToken: newToken("bkaa"), exited: make(chan struct{}),
	}
	joinPath := func(name string) string { return filepath.Join(a.dir, name) }
	// An empty configuration file keeps the agent from finding this machine's own.
	if err := errors.Join(os.MkdirAll(joinPath("tmp"), 0o700), os.MkdirAll(joinPath("home"), 0o700), os.WriteFile(joinPath("config"), nil, 0o600)); err != nil {
		return nil, err
	}
	log, err := os.Create(joinPath("log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	program := opts.Program
	if program == nil {
		program = []string{s.config.Agent}
	}
	a.cmd = exec.Command(program[0], slices.Concat(program[1:], []string{
		"start", "--config", joinPath("config"), "--name", a.Name, "--no-color", "--no-ansi-timestamps", "--no-ssh-keyscan",
		"--no-pty=" + strconv.FormatBool(!opts.PTY),
		"--tags", strings.Join(append([]string{"queue=" + cmp.Or(opts.Queue, "default")}, opts.Tags...), ","),
		"--build-path", joinPath("builds"), "--plugins-path", joinPath("plugins"), "--hooks-path", joinPath("hooks"), "--sockets-path", a.dir,
	}, opts.Args)...)
	a.cmd.Env = append([]string{
		"PATH=" + filepath.Dir(s.config.Agent) + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"HOME=" + joinPath("home"), "TMPDIR=" + joinPath("tmp"), "HTTPS_PROXY=" + s.URL, "GIT_CONFIG_NOSYSTEM=1",
	}, opts.Env...)
	a.cmd.Env = append(a.cmd.Env, "BUILDKITE_AGENT_ENDPOINT="+s.URL+"/v3", "BUILDKITE_AGENT_TOKEN="+a.joinToken)
	a.cmd.Dir, a.cmd.Stdout, a.cmd.Stderr, a.cmd.SysProcAttr = a.dir, log, log, newProcessAttributes()
	if err := a.cmd.Start(); err != nil {
		return nil, err
	}
	s.agents = append(s.agents, a)
	go func() {
		_ = a.cmd.Wait() // the exit status is irrelevant
		_ = s.mutateState(func() error { a.markLost(); return nil })
		close(a.exited)
	}()
	return a, nil
}

// markLost immediately does what Buildkite does after three minutes without a heartbeat.
func (a *Agent) markLost() {
	a.isDisconnected = true
	switch j := a.job; {
	case j == nil:
	case j.State == Assigned:
		j.State, j.agent, a.job = Scheduled, nil, nil
	default:
		j.finish(-1)
	}
}

// Stop signals the agent to cancel its job and exit, and waits for it.
func (a *Agent) Stop() {
	if _ = a.server.mutateState(func() error { a.isDisconnected = true; return nil }); a.cmd.Args[0] != a.server.config.Agent {
		a.Kill() // an emulator does not pass the signal on
	}
	_ = a.cmd.Process.Signal(syscall.SIGQUIT) // it may have exited already
	select {
	case <-a.exited:
	case <-time.After(30 * time.Second):
		a.Kill()
	}
}

// Kill sends SIGKILL to the agent, as if its machine had failed. Its job
// ends with exit status -1. On Linux the job's processes are killed too.
func (a *Agent) Kill() {
	if errors.Is(a.cmd.Process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
		return
	}
	job := listDescendants(a.cmd.Process.Pid)
	for _, p := range append([]*os.Process{a.cmd.Process}, job...) {
		_ = p.Kill() // it may have exited already
	}
	<-a.exited
}

// readLog returns what the agent itself has printed.
func (a *Agent) readLog() string {
	data, err := os.ReadFile(filepath.Join(a.dir, "log"))
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Dir returns the directory of the agent's checkouts, home and temporary files.
func (a *Agent) Dir() string { return a.dir }

// matchesTags reports whether the agent has the tags that a step requires.
func (a *Agent) matchesTags(required tags) bool {
	for key, pattern := range required {
		if value, ok := a.tags[key]; !ok || !matchWildcard(pattern, value) {
			return false
		}
	}
	return true
}

// matchWildcard matches text against a pattern in which * is any run of characters, slashes included.
func matchWildcard(pattern, text string) bool {
	first, rest, starred := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, first)
	if !ok || !starred {
		return ok && text == ""
	}
	parts := strings.Split(rest, "*")
	for _, part := range parts[:len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}
