package console

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/ansi"
	"github.com/gha-project/gha/shared/execution/joblog"
	"github.com/gha-project/gha/shared/model/stream"
)

const (
	maxNameWidth      = 100 // columns of a job's name
	maxPrefixWidth    = 28  // columns of the name before a log line on a terminal
	tailBytes         = 2 << 10
	slowStepThreshold = 2 * time.Second // a successful step that takes longer gets a line with its duration
	maxSummaryLines   = 40              // of each step summary
)

// A job is one row of the run, and the sink of its log.
type job struct {
	rank        int
	console     *Console
	name        string
	color       string
	prefix      string
	prefixWidth int // the width that prefix was built for

	started time.Time
	result  *stream.Result

	runningSteps []*step // in order of starting
	stepCount    int     // started so far
	failedStep   *step   // the first to fail or be cancelled
	annotations  []joblog.Annotation
	summaries    []string
}

type step struct {
	*joblog.StepInfo
	number          int
	outcome         joblog.Outcome
	tail            []byte // the end of its output
	tailIsTruncated bool   // tail starts in the middle of a line
}

// WriteOutput implements [joblog.Sink].
func (j *job) WriteOutput(info *joblog.StepInfo, p []byte) {
	c := j.console
	c.mu.Lock()
	defer c.unlockAndFlush()
	if !c.opts.Color && bytes.IndexByte(p, ansi.Escape) >= 0 { // joblog has removed every other escape sequence
		c.scratch = ansi.AppendSanitized(c.scratch[:0], p, false)
		p = c.scratch
	}
	j.writePrefixed(p)
	j.appendTail(info, p)
}

// writePrefixed writes sanitized text with the job's prefix on each line, and resets colours at each line
// end.
func (j *job) writePrefixed(p []byte) {
	c := j.console
	if c.openLineJob != j {
		c.endLine()
	}
	if len(p) == 0 {
		return
	}
	out, prefix, continued := c.screen.pending, j.getLinePrefix(), c.openLineJob == j
	styled := c.opts.Color && (continued || bytes.IndexByte(p, ansi.Escape) >= 0)
	for line := range bytes.Lines(p) {
		if !continued {
			out = append(out, prefix...)
		}
		out = append(out, line...)
		if styled && line[len(line)-1] == '\n' && (continued || bytes.IndexByte(line, ansi.Escape) >= 0) {
			out = append(out[:len(out)-1], reset+"\n"...)
		}
		continued = false
	}
	c.screen.pending, c.openLineJob = out, nil
	if p[len(p)-1] != '\n' {
		c.openLineJob = j
	}
}

// writeLine writes clean text as whole lines.
func (j *job) writeLine(text string) {
	j.console.endLine()
	j.writePrefixed([]byte(text + "\n"))
}

func (j *job) getLinePrefix() string {
	c := j.console
	if width := min(c.nameWidth, maxPrefixWidth); j.prefix == "" || j.prefixWidth != width {
		j.prefixWidth = width
		if c.opts.Terminal {
			j.prefix = c.colorize(j.color, padRight(truncateMiddle(j.name, width), width)+" │") + " "
		} else {
			j.prefix = c.colorize(j.color, "["+j.name+"]") + " "
		}
	}
	return j.prefix
}

func (j *job) findStepIndex(info *joblog.StepInfo) int {
	return slices.IndexFunc(j.runningSteps, func(s *step) bool { return s.StepInfo == info })
}

// appendTail retains the end of a running step's output.
func (j *job) appendTail(info *joblog.StepInfo, p []byte) {
	i := j.findStepIndex(info)
	if i < 0 {
		return
	}
	s := j.runningSteps[i]
	s.tail = append(s.tail, p[max(0, len(p)-2*tailBytes):]...)
	if len(s.tail) >= 2*tailBytes {
		s.tail, s.tailIsTruncated = slices.Delete(s.tail, 0, len(s.tail)-tailBytes), true
	}
}

// getLastLines returns up to n lines that are not blank, without colours.
func (s *step) getLastLines(n int) []string {
	lines := strings.Split(ansi.StripControls(string(s.tail)), "\n")
	if s.tailIsTruncated {
		lines[0] = "…" + strings.TrimLeft(lines[0], "\uFFFD")
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	return lines[max(0, len(lines)-n):]
}

// WriteNote implements [joblog.Sink].
func (j *job) WriteNote(info *joblog.StepInfo, note joblog.Note) {
	c := j.console
	c.mu.Lock()
	defer c.unlockAndFlush()
	switch n := note.(type) {
	case joblog.StepStarted:
		j.stepCount++
		j.runningSteps = append(j.runningSteps, &step{StepInfo: info, number: j.stepCount})
		j.writeLine(formatIndent(info) + c.colorize(bold, "▸ "+toSingleLine(info.Name)))
	case joblog.StepEnded:
		j.endStep(info, n)
	case joblog.GroupStarted:
		j.writeLine(c.colorize(cyan, "▾ "+toSingleLine(n.Title)))
	case joblog.Details:
		if c.opts.Verbose {
			j.writeLine(c.colorize(dim, strings.TrimRight("▾ "+toSingleLine(n.Title)+"\n"+ansi.StripControls(n.Body), "\n")))
		}
	case joblog.Debug:
		j.writeLine(c.colorize(dim, "debug: "+ansi.StripControls(n.Message)))
	case joblog.Annotation:
		j.addAnnotation(info, n)
	case joblog.Summary:
		j.addSummary(n.Markdown)
	}
}

func formatIndent(info *joblog.StepInfo) string { return strings.Repeat("  ", info.Depth) }

func (j *job) endStep(info *joblog.StepInfo, end joblog.StepEnded) {
	c := j.console
	if i := j.findStepIndex(info); i >= 0 {
		j.runningSteps[i].outcome = end.Outcome
		j.updateFailedStep(j.runningSteps[i])
		j.runningSteps = slices.Delete(j.runningSteps, i, i+1)
	}
	mark, verb := c.colorize(green, "✓"), "took"
	switch end.Outcome {
	case joblog.Success:
		if end.Duration < slowStepThreshold && !c.opts.Verbose {
			return
		}
	case joblog.Skipped:
		j.writeLine(formatIndent(info) + c.colorize(dim, "- skipped"))
		return
	case joblog.Failure:
		mark, verb = c.colorize(red, "✗"), "failed after"
	case joblog.Tolerated:
		mark, verb = c.colorize(yellow, "!"), "failed (allowed) after"
	case joblog.Cancelled:
		mark, verb = c.colorize(yellow, "⊘"), "was cancelled after"
	}
	j.writeLine(formatIndent(info) + mark + " " + toSingleLine(info.Name) + " " + c.colorize(dim, verb+" "+formatDuration(end.Duration)))
}

// updateFailedStep records s, which has just ended, if its last lines explain the job's failure.
func (j *job) updateFailedStep(s *step) {
	switch s.outcome {
	case joblog.Failure, joblog.Cancelled:
		if j.failedStep == nil {
			j.failedStep = s
		}
	case joblog.Tolerated:
		// continue-on-error on a composite action also covers the steps inside it.
		if j.failedStep != nil && j.failedStep.number > s.number && j.failedStep.Depth > s.Depth {
			j.failedStep = nil
		}
	}
}

func (j *job) addAnnotation(info *joblog.StepInfo, a joblog.Annotation) {
	c := j.console
	if a.Source == "" {
		j.writeLine(c.formatAnnotation(a, string(ansi.AppendSanitized(nil, []byte(a.Message), c.opts.Color))))
	} else {
		source := ansi.StripControls(a.Source)
		j.writeLine(c.formatLevel(a.Level) + source)
		j.appendTail(info, []byte(source+"\n"))
		a.Source = strings.Clone(c.truncateLine(source))
	}
	if !a.LogOnly {
		j.annotations = append(j.annotations, a)
	}
}

func (c *Console) formatLevel(level joblog.Level) string {
	color := cyan
	switch level {
	case joblog.Error:
		color = red
	case joblog.Warning:
		color = yellow
	}
	return c.colorize(color, string(level)+":") + " "
}

// formatAnnotation prefixes a sanitized message with the level, position and title of a.
func (c *Console) formatAnnotation(a joblog.Annotation, message string) string {
	text := c.formatLevel(a.Level)
	if a.File != "" {
		position := toSingleLine(a.File)
		if a.Line > 0 {
			position += fmt.Sprint(":", a.Line)
			if a.Column > 0 {
				position += fmt.Sprint(":", a.Column)
			}
		}
		text += position + ": "
	}
	if title := cmp.Or(a.Title, a.Code); title != "" {
		text += toSingleLine(title) + ": "
	}
	return text + strings.TrimRight(message, "\n")
}

func (j *job) addSummary(markdown string) {
	lines := strings.Split(strings.TrimSpace(ansi.StripControls(markdown)), "\n")
	for _, line := range j.console.truncateLines(lines, maxSummaryLines, "line") {
		j.summaries = append(j.summaries, strings.Clone(j.console.truncateLine(line)))
	}
}
