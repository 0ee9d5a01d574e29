package cli

import (
	"bufio"
	"context"
	"errors"

	"github.com/gha-project/gha/shared/lang/diag"
	"github.com/gha-project/gha/shared/model/stream"
)

// A Stage is one function from records to records, with its flags.
type Stage interface {
	Apply(ctx context.Context, env *Env, s *stream.Stream) error
}

// ApplyStages runs stages on s, and prints the diagnostics that they add.
func (e *Env) ApplyStages(ctx context.Context, s *stream.Stream, stages ...Stage) error {
	defer e.WatchDiagnostics(s)()
	for _, stage := range stages {
		if err := stage.Apply(ctx, e, s); err != nil {
			return err
		}
	}
	return nil
}

// WatchDiagnostics returns a function that prints the diagnostics added to s after this call.
func (e *Env) WatchDiagnostics(s *stream.Stream) (printNew func()) {
	seen := make(map[string]bool, len(s.Diagnostics))
	isNew := func(d *diag.Diagnostic) bool {
		key := d.Render(false) // omits the workflow, so an error in a file that several workflows use is printed once
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	for _, d := range s.Diagnostics {
		isNew(d)
	}
	return func() {
		out, useColor := bufio.NewWriter(e.Stderr), ShouldUseColor(e.Stderr)
		for _, d := range s.Diagnostics {
			if isNew(d) {
				_, _ = out.WriteString(d.Render(useColor))
			}
		}
		_ = out.Flush() // a failure to write to stderr cannot be reported
	}
}

// ReadStream reads the stream on stdin.
func (e *Env) ReadStream() (*stream.Stream, error) {
	if IsTerminal(e.Stdin) {
		return nil, NewUsageError(errors.New("stdin is a terminal, and this tool reads a stream from the one before it in a pipe"))
	}
	e.StdinUsed = true
	s, err := stream.Read(e.Stdin)
	if errors.Is(err, stream.ErrEmpty) || errors.Is(err, stream.ErrTruncated) {
		return nil, WithHint(err, "an earlier stage in the pipe may have failed")
	}
	return s, err
}

// ProduceStream applies stages to s and writes it to stdout. It fails if the stream holds an error from any stage.
func (e *Env) ProduceStream(ctx context.Context, s *stream.Stream, stages ...Stage) error {
	if err := e.ApplyStages(ctx, s, stages...); err != nil {
		return err
	}
	if e.snapshots != nil {
		e.snapshots.Close() // SIGPIPE terminates the process if stdout is closed
	}
	if err := s.Write(e.Stdout); err != nil {
		return err
	}
	if s.Diagnostics.HasErrors() {
		return ErrReported
	}
	return nil
}

// FilterStream reads the stream on stdin, applies stages and writes it to stdout.
func (e *Env) FilterStream(ctx context.Context, stages ...Stage) error {
	s, err := e.ReadStream()
	if err != nil {
		return err
	}
	return e.ProduceStream(ctx, s, stages...)
}
