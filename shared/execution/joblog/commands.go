package joblog

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/execution/mask"
)

// A handler executes one workflow command, as in ActionCommandManager.cs of actions/runner.
type handler struct {
	name          string
	run           func(*Step, command) error
	silent        bool // never echoed
	logsArguments bool // its properties and data are logged
}

func findHandler(name string) (handler, bool) {
	for _, h := range [...]handler{
		{name: "add-mask", run: (*Step).addMask, silent: true},
		{name: "add-matcher", run: (*Step).addMatcher},
		{name: "add-path", run: (*Step).addPath},
		{name: "debug", run: (*Step).handleDebug, silent: true, logsArguments: true},
		{name: "echo", run: (*Step).setEcho},
		{name: "endgroup", run: (*Step).handleGroup},
		{name: "error", run: (*Step).handleAnnotation, silent: true, logsArguments: true},
		{name: "group", run: (*Step).handleGroup, logsArguments: true},
		{name: "notice", run: (*Step).handleAnnotation, silent: true, logsArguments: true},
		{name: "remove-matcher", run: (*Step).removeMatcher},
		{name: "save-state", run: (*Step).saveState},
		{name: "set-env", run: (*Step).setEnv},
		{name: "set-output", run: (*Step).setOutput},
		{name: "stop-commands", run: (*Step).stopCommands, silent: true},
		{name: "warning", run: (*Step).handleAnnotation, silent: true, logsArguments: true},
	} {
		if strings.EqualFold(h.name, name) {
			return h, true
		}
	}
	return handler{}, false
}

// isCommandName reports whether name is a command in the step's current state.
func (s *Step) isCommandName(name []byte) bool {
	if s.stopped {
		return s.stopToken != "" && strings.EqualFold(string(name), s.stopToken)
	}
	_, ok := findHandler(string(name))
	return ok
}

func (s *Step) runCommand(cmd command) {
	if s.stopped {
		s.stopped = false
		s.printText(cmd.line)
		return
	}
	h, _ := findHandler(cmd.name)
	if s.echo && !h.silent {
		s.printText(cmd.line)
	}
	if h.logsArguments {
		cmd = s.reparseMasked(cmd)
	}
	if err := h.run(s, cmd); err != nil {
		s.reportFailure(fmt.Sprintf("%s command: %v", h.name, err))
	}
}

// reparseMasked parses cmd again from its masked line. Parsing first would split a secret that contains a
// separator or an escape, and the parts would not be masked.
func (s *Step) reparseMasked(cmd command) command {
	line := s.log.opts.Masker.MaskString(cmd.line)
	if line == cmd.line {
		return cmd
	}
	if masked, ok := parseCommand([]byte(line), s.isCommandName); ok && masked.name == cmd.name {
		return masked
	}
	return command{name: cmd.name, data: line}
}

func (s *Step) reportFailure(message string) {
	s.reportMessage(Error, message)
	if !s.closed {
		s.effects.Failed = true
	}
}

func (s *Step) stopCommands(cmd command) error {
	token := cmd.data
	guessable := token == "" || strings.EqualFold(token, "pause-logging") || s.isCommandName([]byte(token))
	if guessable && !s.unsecure.StopTokens {
		return errors.New(`the token must not be empty, "pause-logging" or a command's name; ` +
			"use a random one, or set ACTIONS_ALLOW_UNSECURE_STOPCOMMAND_TOKENS to true")
	}
	s.stopped, s.stopToken = true, token
	if len(token) > 6 {
		s.log.opts.Masker.Add(token)
	}
	s.printText(cmd.line)
	return nil
}

func (s *Step) addMask(cmd command) error {
	if strings.TrimSpace(cmd.data) == "" {
		s.reportMessage(Warning, "add-mask command: there is no value to mask")
		return nil
	}
	s.log.opts.Masker.Add(cmd.data)
	if s.echo {
		s.printText("::add-mask::" + mask.Replacement)
	}
	return nil
}

func (s *Step) setOutput(cmd command) error {
	s.warnDeprecated(cmd.name, "GITHUB_OUTPUT")
	return s.appendVariable(&s.effects.Outputs, cmd)
}

func (s *Step) saveState(cmd command) error {
	s.warnDeprecated(cmd.name, "GITHUB_STATE")
	return s.appendVariable(&s.effects.State, cmd)
}

func (s *Step) setEnv(cmd command) error {
	if !s.unsecure.Commands {
		return newDisabledError("GITHUB_ENV")
	}
	if strings.EqualFold(cmd.properties["name"], "NODE_OPTIONS") {
		s.reportMessage(Error, "set-env command: NODE_OPTIONS cannot be set this way")
		return nil
	}
	return s.appendVariable(&s.effects.Env, cmd)
}

func (s *Step) addPath(cmd command) error {
	switch {
	case !s.unsecure.Commands:
		return newDisabledError("GITHUB_PATH")
	case cmd.data == "":
		return errors.New("the path is missing")
	case !s.closed:
		s.effects.Path = append(s.effects.Path, cmd.data)
	}
	return nil
}

func newDisabledError(file string) error {
	return fmt.Errorf("disabled by default; write to $%s instead, or set ACTIONS_ALLOW_UNSECURE_COMMANDS to true", file)
}

func (s *Step) appendVariable(list *[]envvar.Var, cmd command) error {
	name := cmd.properties["name"]
	if name == "" {
		return errors.New(`the property "name" is missing`)
	}
	if !s.closed {
		*list = append(*list, envvar.Var{Name: name, Value: cmd.data})
	}
	return nil
}

func (s *Step) setEcho(cmd command) error {
	value := strings.ToLower(strings.TrimSpace(cmd.data))
	if value != "on" && value != "off" {
		return fmt.Errorf("expected on or off, got '%s'", cmd.data)
	}
	s.echo = value == "on"
	return nil
}

func (s *Step) handleDebug(cmd command) error {
	s.printDebug(cmd.data)
	return nil
}

func (s *Step) handleGroup(cmd command) error {
	s.endGroup()
	if cmd.name == "group" {
		s.inGroup = true
		s.sendNote(GroupStarted{Title: s.maskText(cmd.data)})
	}
	return nil
}

func (s *Step) handleAnnotation(cmd command) error {
	a := Annotation{
		Level:     Level(cmd.name),
		Message:   cmd.data,
		Title:     cmd.properties["title"],
		Line:      parsePosition(cmd.properties["line"]),
		EndLine:   parsePosition(cmd.properties["endline"]),
		Column:    parsePosition(cmd.properties["col"]),
		EndColumn: parsePosition(cmd.properties["endcolumn"]),
	}
	if file := cmd.properties["file"]; file != "" {
		a.File, _ = s.log.relativizePath(s.log.opts.HostPath(file))
	}
	a.normalizeRange()
	s.addAnnotation(a)
	return nil
}

// parsePosition returns a line or column number, or 0 if s is not one.
func parsePosition(s string) int {
	n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 32)
	if err != nil {
		return 0
	}
	return max(0, int(n))
}

// normalizeRange completes a range that has only an end, and clears inconsistent positions.
func (a *Annotation) normalizeRange() {
	if a.Line == 0 {
		a.Line = a.EndLine
	}
	if a.Column == 0 {
		a.Column = a.EndColumn
	}
	severalLines := a.EndLine != 0 && a.EndLine != a.Line
	if a.Line == 0 || severalLines || a.EndColumn != 0 && a.EndColumn < a.Column {
		a.Column, a.EndColumn = 0, 0
	}
	if a.EndLine != 0 && a.EndLine < a.Line {
		a.Line, a.EndLine = 0, 0
	}
}

// relativizePath returns a host path relative to the workspace, or unchanged if it is not inside.
func (l *Log) relativizePath(path string) (rel string, isInside bool) {
	rel, err := filepath.Rel(l.opts.Workspace, path)
	if err != nil || !filepath.IsLocal(rel) {
		return path, false
	}
	return filepath.ToSlash(rel), true
}

// resolveHostPath returns the host path of a file that a process names. A relative path is resolved against the
// workspace.
func (l *Log) resolveHostPath(path string) string {
	path = l.opts.HostPath(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(l.opts.Workspace, path)
}
