// Package parse is the first stage: it finds workflow files and adds them to a stream.
//
// [FindTargets] turns command-line paths into targets, and [Run] parses them. A file that
// cannot be read or parsed gets diagnostics and does not affect the others.
package parse

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/lang/diag/codes"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// Run adds a record for each target that parses, and diagnostics for each that does not.
func Run(s *stream.Stream, targets []Target) { RunFS(s, targets, nil) }

// RunFS is [Run] with files in place of the stream's directory. If files is nil, it reads the disk.
func RunFS(s *stream.Stream, targets []Target, files fs.FS) {
	var disk diskReader
	defer disk.close()
	for _, target := range targets {
		w := &stream.Workflow{Root: target.Root, Path: target.Path}
		err := target.Err
		switch {
		case err != nil:
		case files != nil:
			w.Text, err = readWorkflowText(files.Open(target.Name()))
		default:
			w.Text, err = readWorkflowText(disk.openFile(cmp.Or(target.Dir, s.ResolveRoot(w.Root)), w.Path))
		}
		if err != nil {
			s.AddDiagnostics(w, newReadDiagnostic(err, target.Suggestion))
			continue
		}
		definition, diagnostics := workflow.ParseTopLevel(w.File())
		s.AddDiagnostics(w, diagnostics...)
		if definition != nil {
			w.Definition = definition
			s.SetDigest(w)
			s.Workflows = append(s.Workflows, w)
		}
	}
}

func newReadDiagnostic(err error, suggestion string) *diag.Diagnostic {
	if _, ok := errors.AsType[*textfile.TooLargeError](err); ok {
		return diag.New(codes.FileTooLarge, diag.Pos{}, "%v", err)
	}
	if encodingErr, ok := errors.AsType[*textfile.EncodingError](err); ok {
		position := diag.Pos{Line: encodingErr.Line, Column: encodingErr.Column}
		return diag.New(codes.YAMLSyntax, position, "invalid %s", encodingErr.Encoding).WithHelp("%s", encodingErr.Hint())
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // the diagnostic has the path
	}
	diagnostic := diag.New(codes.Unreadable, diag.Pos{}, "%v", err)
	if suggestion != "" {
		return diagnostic.WithHelp("did you mean %q?", suggestion)
	}
	return diagnostic
}
