package workflow

import (
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// maxDiagnostics limits the errors, and separately the warnings, of one collector.
const maxDiagnostics = 100

// A collector accumulates diagnostics. A function that adds errors to one must defer recoverErrorLimit.
type collector struct {
	diagnostics              diag.List
	errorCount, warningCount int
}

// errorLimitPanic unwinds the parser after maxDiagnostics errors.
type errorLimitPanic struct{}

func recoverErrorLimit() {
	if r := recover(); r != nil && r != (errorLimitPanic{}) {
		panic(r)
	}
}

// A collectedDiagnostic is already in a collector, and can still be given help.
type collectedDiagnostic diag.Diagnostic

func (f *collectedDiagnostic) setHelp(format string, args ...any) *collectedDiagnostic {
	return (*collectedDiagnostic)((*diag.Diagnostic)(f).WithHelp(format, args...))
}

func (f *collectedDiagnostic) addRelated(pos diag.Pos, label string) {
	(*diag.Diagnostic)(f).WithRelated(pos, label)
}

// suggestClosest offers the candidate that word probably misspells, and returns it or "".
func (f *collectedDiagnostic) suggestClosest(word string, candidates []string) string {
	closest, ok := diag.FindClosest(word, candidates)
	if ok {
		f.setHelp("did you mean %q?", closest)
	}
	return closest
}

func (r *collector) errorf(code diag.Code, pos diag.Pos, format string, args ...any) *collectedDiagnostic {
	return r.addError(diag.New(code, pos, format, args...))
}

func (r *collector) addError(d *diag.Diagnostic) *collectedDiagnostic {
	if r.errorCount == maxDiagnostics {
		pos := diag.Pos{Line: d.Line, Column: d.Column}
		r.diagnostics = append(r.diagnostics, diag.New(codes.TooManyErrors, pos, "stopped after %d errors", maxDiagnostics))
		panic(errorLimitPanic{})
	}
	r.diagnostics = append(r.diagnostics, d)
	r.errorCount++
	return (*collectedDiagnostic)(d)
}

// warnf reports input that GitHub accepts but that is probably a mistake.
func (r *collector) warnf(code diag.Code, pos diag.Pos, format string, args ...any) *collectedDiagnostic {
	d := diag.New(code, pos, format, args...).WithClass(diag.Advice).WithSeverity(diag.Warning)
	r.warningCount++
	if r.warningCount <= maxDiagnostics {
		r.diagnostics = append(r.diagnostics, d)
	}
	return (*collectedDiagnostic)(d)
}

// selectReporter returns warnf if isWarning is true, and errorf otherwise.
func (r *collector) selectReporter(isWarning bool) func(diag.Code, diag.Pos, string, ...any) *collectedDiagnostic {
	if isWarning {
		return r.warnf
	}
	return r.errorf
}
