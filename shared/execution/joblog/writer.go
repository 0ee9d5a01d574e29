package joblog

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gha-project/gha/shared/execution/mask"
)

const (
	// maxLineSize is the most that is buffered of an ordinary line. A longer line is emitted in parts and is not
	// passed to problem matchers.
	maxLineSize = 64 << 10
	// maxCommandSize allows a value of 1 MiB with every byte escaped.
	maxCommandSize = 4 << 20
	// overlapSize is how much of a long line's part is retained, because a "##[name" may start in it.
	overlapSize = 32
)

// A writer splits one output stream of a process into lines, and routes them to commands, matchers and the sink.
type writer struct {
	step   *Step
	stream mask.Stream

	line       []byte // the unfinished line, or its latest part
	state      lineState
	afterCR    bool // the last byte was a CR, so a LF now ends no further line
	isLate     bool
	normalized []byte // scratch for input with its line ends rewritten

	matching matching
}

type lineState int

const (
	buffering   lineState = iota // line holds all of the line so far
	overflowing                  // the start of the line has been emitted
	discarding                   // the line is a command that is too long
)

func (w *writer) Write(p []byte) (int, error) {
	log := w.step.log
	log.mu.Lock()
	defer log.mu.Unlock()
	if w.step.closed && !w.isLate {
		w.isLate = true
		log.lateWriters = append(log.lateWriters, w)
	}
	// So a line that is contained in one chunk never exceeds maxLineSize.
	for rest := p; len(rest) > 0; {
		n := min(len(rest), maxLineSize)
		w.processChunk(w.normalizeLineEndings(rest[:n]))
		rest = rest[n:]
	}
	return len(p), nil
}

// normalizeLineEndings turns CRLF and a lone CR into LF.
func (w *writer) normalizeLineEndings(p []byte) []byte {
	wasCR := w.afterCR
	w.afterCR = p[len(p)-1] == '\r'
	if wasCR && p[0] == '\n' {
		p = p[1:]
	}
	w.normalized = w.normalized[:0]
	for {
		line, rest, found := bytes.Cut(p, []byte("\r"))
		if !found && len(w.normalized) == 0 {
			return p
		}
		w.normalized = append(w.normalized, line...)
		if !found {
			return w.normalized
		}
		w.normalized = append(w.normalized, '\n')
		p = bytes.TrimPrefix(rest, []byte("\n"))
	}
}

func (w *writer) processChunk(p []byte) {
	if w.hasPartialLine() {
		end, rest, found := bytes.Cut(p, []byte("\n"))
		w.bufferLine(end)
		if !found {
			return
		}
		w.finishLine(true)
		p = rest
	}
	end := bytes.LastIndexByte(p, '\n') + 1
	w.processLines(p[:end])
	w.bufferLine(p[end:])
}

func (w *writer) hasPartialLine() bool { return len(w.line) > 0 || w.state != buffering }

// processLines handles complete lines. The lines between two commands are emitted as one batch.
func (w *writer) processLines(p []byte) {
	emitted := 0
	modern, legacy := -1, -1 // where each prefix is next found
	for offset := 0; offset < len(p); {
		if modern < offset {
			modern = findFrom(p, offset, modernPrefix)
		}
		if legacy < offset {
			legacy = findFrom(p, offset, legacyPrefix)
		}
		next := min(modern, legacy)
		if next == len(p) {
			break
		}
		start := bytes.LastIndexByte(p[:next], '\n') + 1
		end := findFrom(p, next, "\n")
		if cmd, ok := parseCommand(p[start:end], w.step.isCommandName); ok {
			w.emitMatchedLines(w.stream.Mask(p[emitted:start]))
			w.step.runCommand(cmd)
			emitted = end + 1
		}
		offset = end + 1
	}
	w.emitMatchedLines(w.stream.Mask(p[emitted:]))
}

// findFrom returns where s is next found in p, or len(p).
func findFrom(p []byte, from int, s string) int {
	if i := bytes.Index(p[from:], []byte(s)); i >= 0 {
		return from + i
	}
	return len(p)
}

// bufferLine appends p to the partial line, and emits what it can of a long line.
func (w *writer) bufferLine(p []byte) {
	if w.state == discarding {
		return
	}
	before := len(w.line)
	w.line = append(w.line, p...)
	if len(w.line) <= maxLineSize {
		return
	}
	// Only a command grows past maxLineSize, so such a line is not inspected again.
	if before <= maxLineSize && !opensCommand(w.line, w.state == buffering, w.step.isCommandName) {
		cut := len(w.line) - overlapSize
		w.emitOutput(w.stream.Mask(w.line[:cut]))
		w.line = w.line[:copy(w.line, w.line[cut:])]
		w.state = overflowing
	} else if len(w.line) > maxCommandSize {
		w.finishLongLine(w.line, w.state)
		w.line, w.state = nil, discarding
		w.step.reportFailure(fmt.Sprintf("a workflow command is longer than the limit of %d MiB", maxCommandSize>>20))
	}
}

// finishLine handles the buffered line. If it is not terminated, the mask stream is only flushed, so that a secret
// that the line ends in stays masked if the line continues.
func (w *writer) finishLine(isTerminated bool) {
	line, state := w.line, w.state
	w.line, w.state = w.line[:0], buffering
	if state == discarding {
		return
	}
	parse := parseCommand
	if state == overflowing {
		parse = parseLegacy
	}
	if cmd, ok := parse(line, w.step.isCommandName); ok {
		w.finishLongLine(line, state)
		w.step.runCommand(cmd)
		return
	}
	var masked []byte
	if isTerminated {
		masked = w.stream.Mask(append(line, '\n'))
	} else {
		masked = bytes.Clone(w.stream.Mask(line))
		masked = append(append(masked, w.stream.Flush()...), '\n')
	}
	if state == overflowing || len(line) > maxLineSize {
		w.matching.reset(nil)
		w.emitOutput(masked)
	} else {
		w.emitMatchedLines(masked)
	}
}

// finishLongLine emits the rest of a long line's text when part contains a command. Stopping at a chunk boundary
// could reveal half of a secret.
func (w *writer) finishLongLine(part []byte, state lineState) {
	if state == overflowing {
		text, _, _ := bytes.Cut(part, []byte(legacyPrefix))
		w.emitOutput(w.stream.Mask(append(slices.Clip(text), '\n')))
	}
}

func (w *writer) flush() {
	if w.state == discarding {
		return // the rest of the command may still arrive
	}
	if w.hasPartialLine() {
		w.finishLine(false)
	}
}

// emitOutput passes masked output to the sink.
func (w *writer) emitOutput(p []byte) {
	if len(p) == 0 {
		return
	}
	log := w.step.log
	if log.partialLineWriter != w {
		log.endLine()
	}
	log.opts.Sink.WriteOutput(&w.step.info, p)
	log.partialLineWriter = nil
	if p[len(p)-1] != '\n' {
		log.partialLineWriter = w
	}
}
