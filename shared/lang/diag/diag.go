// Package diag represents errors, warnings and notes about users' files.
//
// A [Diagnostic] is a value: a stage creates it, the stream carries it, and every output format
// renders it. It includes the source line that it points at, so rendering reads no file.
package diag

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Severity determines whether a diagnostic stops its workflow.
type Severity string

// Only an Error stops a workflow.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Class is the kind of action that resolves a diagnostic.
type Class string

// The classes distinguish "invalid on GitHub" from "valid, but not here".
const (
	Invalid     Class = "invalid"     // GitHub rejects it too
	Unsupported Class = "unsupported" // valid, but gha cannot run it
	Setup       Class = "setup"       // valid, but the operator must configure something
	Refused     Class = "refused"     // valid, but policy forbids it
	Unavailable Class = "unavailable" // it could not be checked
	Evidence    Class = "evidence"    // deciding needs a real webhook and diff
	Advice      Class = "advice"      // it runs, but probably not as intended
)

// A Diagnostic is one error, warning or note about a user's file.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Class    Class    `json:"class"`
	Code     string   `json:"code"` // stable identifier of the kind of diagnostic
	Message  string   `json:"message"`
	Help     string   `json:"help,omitempty"` // the suggested fix

	// Workflow is the top-level workflow that the diagnostic belongs to. Path
	// differs from it when the cause is in an action or a called workflow.
	Workflow string `json:"workflow,omitempty"`
	Path     string `json:"path,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Width    int    `json:"width,omitempty"`  // characters to underline; 0 means the word at Column
	Source   string `json:"source,omitempty"` // the line that it points at
	// SourceOffset counts the characters cut from the start of a long Source.
	SourceOffset int `json:"source_offset,omitempty"`

	// Related lists other positions that explain the diagnostic, in reading order.
	Related []Span `json:"related,omitempty"`
}

// A Span is a labelled position in a file, with its source line.
type Span struct {
	Label        string `json:"label"`
	Path         string `json:"path,omitempty"`
	Line         int    `json:"line"`
	Column       int    `json:"column"`
	Width        int    `json:"width,omitempty"` // characters to underline; 0 means the word at Column
	Source       string `json:"source,omitempty"`
	SourceOffset int    `json:"source_offset,omitempty"` // characters cut from the start of a long Source
}

func (d *Diagnostic) getPrimarySpan() Span {
	return Span{Path: d.Path, Line: d.Line, Column: d.Column, Width: d.Width, Source: d.Source, SourceOffset: d.SourceOffset}
}

// New returns an error at pos, with the default class of code. [File.Locate] completes it.
func New(code Code, pos Pos, format string, args ...any) *Diagnostic {
	return &Diagnostic{
		Severity: Error, Class: code.Class, Code: code.ID,
		Message: fmt.Sprintf(format, args...),
		Line:    pos.Line, Column: pos.Column,
	}
}

// WithHelp sets the suggested fix and returns d.
func (d *Diagnostic) WithHelp(format string, args ...any) *Diagnostic {
	d.Help = fmt.Sprintf(format, args...)
	return d
}

// WithRelated adds a related position and returns d. [File.Locate] completes it.
func (d *Diagnostic) WithRelated(pos Pos, label string) *Diagnostic {
	d.Related = append(d.Related, Span{Label: label, Line: pos.Line, Column: pos.Column})
	return d
}

// WithSeverity sets the severity and returns d.
func (d *Diagnostic) WithSeverity(severity Severity) *Diagnostic {
	d.Severity = severity
	return d
}

// WithClass replaces the default class of the diagnostic's code and returns d.
func (d *Diagnostic) WithClass(class Class) *Diagnostic {
	d.Class = class
	return d
}

// WithCode replaces the code and the class, and returns d.
func (d *Diagnostic) WithCode(code Code) *Diagnostic {
	d.Code, d.Class = code.ID, code.Class
	return d
}

// HasCode reports whether d has the given code.
func (d *Diagnostic) HasCode(code Code) bool { return d.Code == code.ID }

// Suggest offers the candidate that word probably misspells, if any, and returns d.
func (d *Diagnostic) Suggest(word string, candidates []string) *Diagnostic {
	if best, ok := FindClosest(word, candidates); ok {
		return d.WithHelp("did you mean %q?", best)
	}
	return d
}

// Error returns the location and the message on one line.
func (d *Diagnostic) Error() string { return d.getPrimarySpan().formatLocation() + d.Message }

func (s Span) formatLocation() string {
	switch {
	case s.Path == "":
		return ""
	case s.Line == 0:
		return s.Path + ": "
	}
	return fmt.Sprintf("%s:%d:%d: ", s.Path, s.Line, s.Column)
}

// A List is the diagnostics of one operation.
type List []*Diagnostic

// HasErrors reports whether any diagnostic is an error.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(d *Diagnostic) bool { return d.Severity == Error })
}

// Sorted sorts l in source order and removes duplicates, such as one error reported for each row of a matrix.
func (l List) Sorted() List {
	slices.SortStableFunc(l, func(a, b *Diagnostic) int {
		return cmp.Or(
			strings.Compare(a.Workflow, b.Workflow), strings.Compare(a.Path, b.Path),
			a.Line-b.Line, a.Column-b.Column,
			strings.Compare(a.Code, b.Code), strings.Compare(a.Message, b.Message),
		)
	})
	return slices.CompactFunc(l, func(a, b *Diagnostic) bool { return reflect.DeepEqual(a, b) })
}
