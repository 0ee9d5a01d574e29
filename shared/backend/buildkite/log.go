package buildkite

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// The prefixes of the log lines that start a section, and the line that expands the current one.
const (
	collapsedSection = "---"
	expandedSection  = "+++"
	mutedSection     = "~~~"
	expandCommand    = "^^^ +++"
)

var levelColors = map[joblog.Level]string{joblog.Notice: "36", joblog.Warning: "33", joblog.Error: "31"}

// A logSink is the [joblog.Sink] of a Buildkite job. It writes steps and groups as log
// sections, and collects annotations and summaries for [Job.publishAnnotations].
type logSink struct {
	output io.Writer
	// resumedSection is the name of the step whose section must restart before more output.
	resumedSection string
	isMidLine      bool
	buffer         []byte

	annotations []joblog.Annotation
	summaries   []string
}

func (l *logSink) startSection(prefix, title string) {
	l.resumedSection = ""
	fmt.Fprintf(l.output, "%s %s\n", prefix, diag.ToPrintable(ansi.StripControls(title)))
}

// WriteOutput implements [joblog.Sink]. It indents any line that Buildkite would parse as a section header.
func (l *logSink) WriteOutput(_ *joblog.StepInfo, data []byte) {
	if l.resumedSection != "" {
		l.startSection(collapsedSection, l.resumedSection+", continued")
	}
	l.buffer = l.buffer[:0]
	for line := range bytes.Lines(data) {
		if !l.isMidLine && isSectionHeader(line) {
			l.buffer = append(l.buffer, ' ')
		}
		l.buffer = append(l.buffer, line...)
		l.isMidLine = line[len(line)-1] != '\n'
	}
	_, _ = l.output.Write(l.buffer) // a failure to log cannot be logged
}

func isSectionHeader(line []byte) bool {
	if strings.IndexByte("-+~^\x1b", line[0]) < 0 {
		return false
	}
	text := ansi.AppendSanitized(nil, line, false) // the agent ignores colour codes
	return len(text) > 3 && strings.IndexByte("-+~^", text[0]) >= 0 && text[1] == text[0] && text[2] == text[0] && text[3] <= ' '
}

// printLine writes gha's own text, which may quote user text.
func (l *logSink) printLine(text string) {
	l.WriteOutput(nil, ansi.AppendSanitized(nil, []byte(strings.TrimSuffix(text, "\n")+"\n"), true))
}

func (l *logSink) printDimmed(text string) { l.printLine("\x1b[90m" + text + "\x1b[0m") }

// WriteNote implements [joblog.Sink].
func (l *logSink) WriteNote(step *joblog.StepInfo, note joblog.Note) {
	switch note := note.(type) {
	case joblog.StepStarted:
		l.startSection(collapsedSection, strings.Repeat("› ", step.Depth)+step.Name)
	case joblog.StepEnded:
		l.printOutcome(note.Outcome)
	case joblog.GroupStarted:
		l.startSection(mutedSection, note.Title)
	case joblog.GroupEnded:
		l.resumedSection = step.Name
	case joblog.Details:
		if note.Title != step.Name {
			note.Body = note.Title + "\n" + note.Body
		}
		for line := range strings.Lines(note.Body) {
			l.printDimmed(strings.TrimSuffix(line, "\n"))
		}
	case joblog.Debug:
		l.printDimmed("debug: " + note.Message)
	case joblog.Summary:
		l.summaries = append(l.summaries, note.Markdown)
	case joblog.Annotation:
		l.addAnnotation(note)
	}
}

func (l *logSink) addAnnotation(annotation joblog.Annotation) {
	if annotation.Source != "" {
		l.printLine(annotation.Source)
	} else {
		l.printLine(fmt.Sprintf("\x1b[%sm%s:\x1b[0m %s", levelColors[annotation.Level], annotation.Level, formatAnnotation(annotation)))
	}
	if !annotation.LogOnly {
		l.annotations = append(l.annotations, annotation)
	}
}

func (l *logSink) printOutcome(outcome joblog.Outcome) {
	l.resumedSection = ""
	if outcome != joblog.Success {
		l.printDimmed(string(outcome))
	}
	if outcome == joblog.Failure {
		fmt.Fprintln(l.output, expandCommand)
	}
}

// formatAnnotation returns "FILE:LINE: TITLE: MESSAGE" without the absent parts.
func formatAnnotation(annotation joblog.Annotation) string {
	location := annotation.File
	if annotation.File != "" && annotation.Line > 0 {
		location = fmt.Sprintf("%s:%d", annotation.File, annotation.Line)
	}
	text := annotation.Message
	for _, prefix := range []string{annotation.Title, location} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

// printResult ends the log with a job's result.
func (l *logSink) printResult(result *stream.Result) {
	status := string(result.Result)
	if result.Tolerated {
		status += ", with continue-on-error"
	}
	l.startSection(expandedSection, result.Name+": "+status)
	if result.Message == "" {
		return
	}
	l.printLine(strings.TrimPrefix(result.Step+": "+result.Message, ": "))
	// A failed step has already added its own annotation.
	if result.Result == stream.Failure && result.Step == "" || result.Reason == stream.ReasonTimeout {
		l.annotations = append(l.annotations, joblog.Annotation{Level: joblog.Error, Message: result.Message})
	}
}

// printError ends the log of a step that published no result.
func (l *logSink) printError(diagnostics diag.List, err error) {
	l.startSection(expandedSection, "The step has failed")
	for _, diagnostic := range diagnostics {
		l.printLine(diagnostic.Render(true))
		l.annotations = append(l.annotations, joblog.Annotation{Level: joblog.Error, Source: diagnostic.Render(false)})
	}
	l.addAnnotation(joblog.Annotation{Level: joblog.Error, Message: err.Error()})
}
