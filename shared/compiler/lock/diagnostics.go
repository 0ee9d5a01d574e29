package lock

import (
	"errors"
	"io/fs"

	"github.com/gha-project/gha/shared/base/hint"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
)

// newDiagnostic returns a diagnostic without a position.
func newDiagnostic(code diag.Code, format string, args ...any) *diag.Diagnostic {
	return diag.New(code, diag.Pos{}, format, args...)
}

// newNotFoundDiagnostic is the same whether a repository, a ref or a path is missing or denied.
func newNotFoundDiagnostic(n *node) *diag.Diagnostic {
	diagnostic := newDiagnostic(codes.SourceNotFound, "%s was not found, or is not accessible", n.lock.Uses)
	if n.isWorkflow {
		return diagnostic.WithHelp("check the name, path and ref, and GHA_MIRROR if it is set; " +
			"a private workflow needs the private-reusable-workflows setting and a Git credential helper")
	}
	return diagnostic.WithHelp("check the name and the ref; an action must be in a public repository or, if GHA_MIRROR is set, in that mirror")
}

// newLoadDiagnostic converts an error from reading or fetching n.
func newLoadDiagnostic(n *node, err error) *diag.Diagnostic {
	sourceErr, ok := errors.AsType[*source.Error](err)
	if !ok {
		return newDiagnostic(codes.SourceUnreadable, "cannot read %s: %v", n.lock.Source, stripPath(err)).WithHelp("%s", hint.Get(err))
	}
	code := codes.SourceUnsafe
	switch sourceErr.Kind {
	case source.Missing:
		return newNotFoundDiagnostic(n)
	case source.Unavailable:
		code = codes.SourceUnavailable
	case source.Differs:
		code = codes.SourceDiffers
	}
	return newDiagnostic(code, "%s: %v", n.lock.Uses, sourceErr.Err).WithHelp("%s", sourceErr.Hint())
}

// stripPath returns the cause of an *[fs.PathError], for a diagnostic that already has the path.
func stripPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
