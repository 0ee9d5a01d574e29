// Package joblog converts the output of a job's processes into its log.
//
// Create one [Log] for each job and one [Step] for each step, and pass [Step.Stdout] and [Step.Stderr] to the
// process. The package executes workflow commands, runs problem matchers and masks the remaining output for a
// [Sink], in constant memory. Commands that change the job are returned as [Effects], which the runner applies.
//
// All methods are safe for concurrent use.
package joblog

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/mask"
)

// GitHub's limits on annotations, from ExecutionContext.cs.
const (
	maxAnnotations = 10 // listed for each step and level
	maxMessageSize = 4096
)

// Options configure a [Log]. Sink is required.
type Options struct {
	Masker    *mask.Masker
	Sink      Sink
	Debug     bool   // show debug messages, and echo commands
	Workspace string // on the host

	// HostPath maps a path as a process sees it to the host. Nil means that they are the same.
	HostPath func(path string) string
	// Open opens a host file that a process has named, without blocking. Nil allows any file.
	Open func(path string) (*os.File, error)
}

// A Log is the log of one job.
type Log struct {
	opts Options

	mu                sync.Mutex // guards the Log, its steps and their writers, and orders calls to the sink
	matchers          []*matcher // replaced, never changed in place
	partialLineWriter *writer    // the writer whose last output did not end its line
	lateWriters       []*writer  // writers that were used after their step closed
	warned            []string   // deprecated commands that have been warned about
}

// New returns an empty log.
func New(opts Options) *Log {
	if opts.Masker == nil {
		opts.Masker = new(mask.Masker)
	}
	if opts.HostPath == nil {
		opts.HostPath = func(path string) string { return path }
	}
	if opts.Open == nil {
		opts.Open = func(path string) (*os.File, error) { return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) }
	}
	return &Log{opts: opts}
}

// Close emits the unterminated last lines of processes that outlived their steps.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.lateWriters {
		w.flush()
	}
}

// endLine terminates a partly emitted long line before other output interrupts it.
func (l *Log) endLine() {
	if w := l.partialLineWriter; w != nil {
		l.partialLineWriter = nil
		l.opts.Sink.WriteOutput(&w.step.info, []byte("\n"))
	}
}

// StepOptions configure a [Step].
type StepOptions struct {
	Name  string
	Depth int // 0 for a step of the job, 1 inside its composite action, and so on
	Unsecure
}

// Unsecure holds the insecure features that a step's environment enables.
type Unsecure struct {
	Commands   bool // ACTIONS_ALLOW_UNSECURE_COMMANDS: set-env and add-path work
	StopTokens bool // ACTIONS_ALLOW_UNSECURE_STOPCOMMAND_TOKENS: stop-commands takes any token
}

// Effects are the changes that a step's workflow commands requested, each list in order. Values are not masked.
type Effects struct {
	Outputs []envvar.Var // set-output
	State   []envvar.Var // save-state
	Env     []envvar.Var // set-env
	Path    []string     // add-path
	Failed  bool         // a command was invalid, which fails the step
}

// A Step is the log of one step. Call [Step.Close] when its process has ended,
// and [Step.ReportOutcome] when its outcome is known.
type Step struct {
	log            *Log
	info           StepInfo
	started        time.Time
	unsecure       Unsecure
	stdout, stderr writer

	effects   Effects
	closed    bool
	echo      bool
	inGroup   bool
	stopped   bool // commands are text until stopToken
	stopToken string
	annotated map[Level]int
}

// StartStep starts a step.
func (l *Log) StartStep(opts StepOptions) *Step {
	s := &Step{log: l, started: time.Now(), unsecure: opts.Unsecure, echo: l.opts.Debug}
	s.info = StepInfo{Name: s.maskText(opts.Name), Depth: opts.Depth}
	s.stdout = writer{step: s, stream: l.opts.Masker.NewStream()}
	s.stderr = s.stdout
	s.runLocked(func() { s.sendNote(StepStarted{}) })
	return s
}

// SetUnsecure replaces the step's [Unsecure] settings, for a step whose environment is known only after it has started.
func (s *Step) SetUnsecure(u Unsecure) { s.runLocked(func() { s.unsecure = u }) }

// Stdout returns the writer for the process's standard output. Writes never fail.
func (s *Step) Stdout() io.Writer { return &s.stdout }

// Stderr returns the writer for the process's standard error. Its lines are buffered separately from those of
// Stdout.
func (s *Step) Stderr() io.Writer { return &s.stderr }

// Print adds the runner's own text as output. Workflow commands in it are not executed.
func (s *Step) Print(text string) { s.runLocked(func() { s.printText(text) }) }

// Debug adds a message if debugging is on.
func (s *Step) Debug(message string) { s.runLocked(func() { s.printDebug(message) }) }

// Notice adds an annotation.
func (s *Step) Notice(message string) { s.runLocked(func() { s.reportMessage(Notice, message) }) }

// Warning adds an annotation.
func (s *Step) Warning(message string) { s.runLocked(func() { s.reportMessage(Warning, message) }) }

// Error adds an annotation. It does not fail the step.
func (s *Step) Error(message string) { s.runLocked(func() { s.reportMessage(Error, message) }) }

// AddGroup adds a collapsed group, such as "Run make" with the script, inputs and environment.
func (s *Step) AddGroup(title string, lines ...string) {
	s.runLocked(func() { s.sendNote(Details{Title: s.maskText(title), Body: s.maskText(strings.Join(lines, "\n"))}) })
}

// AddSummary adds the step's summary, unless it is blank.
func (s *Step) AddSummary(markdown string) {
	if strings.TrimSpace(markdown) != "" {
		s.runLocked(func() { s.sendNote(Summary{Markdown: s.maskText(markdown)}) })
	}
}

// Close terminates any partial lines and returns the step's effects. The step stays usable: later output is still
// masked and logged and add-mask still works, but later commands have no Effects.
func (s *Step) Close() Effects {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.stdout.flush()
	s.stderr.flush()
	s.endGroup()
	s.closed = true
	return s.effects
}

// ReportOutcome reports the step's outcome and duration to the sink.
func (s *Step) ReportOutcome(outcome Outcome) {
	s.runLocked(func() { s.sendNote(StepEnded{Outcome: outcome, Duration: time.Since(s.started)}) })
}

func (s *Step) runLocked(f func()) {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	f()
}

func (s *Step) maskText(text string) string { return s.log.opts.Masker.MaskOutput(text) }

// sendNote sends a note whose text is already masked.
func (s *Step) sendNote(n Note) {
	s.log.endLine()
	s.log.opts.Sink.WriteNote(&s.info, n)
}

func (s *Step) printText(text string) {
	s.log.endLine()
	s.log.opts.Sink.WriteOutput(&s.info, []byte(strings.TrimSuffix(s.maskText(text), "\n")+"\n"))
}

func (s *Step) printDebug(message string) {
	if s.log.opts.Debug {
		s.sendNote(Debug{Message: s.maskText(message)})
	}
}

func (s *Step) reportMessage(level Level, message string) {
	s.addAnnotation(Annotation{Level: level, Message: message})
}

func (s *Step) addAnnotation(a Annotation) {
	for _, text := range []*string{&a.Message, &a.Title, &a.Code, &a.File} {
		*text = strings.Clone(truncateText(s.maskText(*text), maxMessageSize))
	}
	if s.annotated == nil {
		s.annotated = map[Level]int{}
	}
	s.annotated[a.Level]++
	a.LogOnly = s.annotated[a.Level] > maxAnnotations
	s.sendNote(a)
}

// truncateText truncates text to at most n bytes. It first strips colours, so that no sequence is split.
func truncateText(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return ansi.TruncateUTF8(ansi.StripControls(text), n)
}

func (s *Step) endGroup() {
	if s.inGroup {
		s.inGroup = false
		s.sendNote(GroupEnded{})
	}
}

// warnDeprecated warns, once for each job, about a command that an environment file replaces.
func (s *Step) warnDeprecated(command, file string) {
	if !slices.Contains(s.log.warned, command) {
		s.log.warned = append(s.log.warned, command)
		s.reportMessage(Warning, "the "+command+" command is deprecated; write to $"+file+" instead")
	}
}
