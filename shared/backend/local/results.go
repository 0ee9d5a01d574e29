package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/gha-project/gha/shared/base/atomicfile"
	"github.com/gha-project/gha/shared/execution/jobstate"
	"github.com/gha-project/gha/shared/model/stream"
)

// resultsLockTimeout bounds the wait for another run to write its results file.
const resultsLockTimeout = 10 * time.Second

// A resultOutput writes the stream and its results. An error in one destination does not affect the others.
type resultOutput struct {
	options   Options
	stream    stream.Stream // with the retained results only
	selection *jobstate.Selection
	writers   []*stream.Writer
}

// openResultOutput fails if options.ResultsFile cannot be replaced, so that no job runs in vain.
func openResultOutput(s *stream.Stream, selection *jobstate.Selection, options Options) (*resultOutput, error) {
	if options.ResultsFile != "" {
		errWritable := errors.New("writable")
		if err := atomicfile.Write(options.ResultsFile, 0o666, func(io.Writer) error { return errWritable }); !errors.Is(err, errWritable) {
			return nil, err
		}
	}
	output := &resultOutput{options: options, stream: *s, selection: selection}
	output.stream.Results = nil
	if options.RetainResults {
		output.stream.Results = selection.RetainResults(options.Filter.PreviousResults)
	}
	for _, w := range options.StreamWriters {
		output.writers = append(output.writers, stream.NewWriter(w, &output.stream))
	}
	return output, nil
}

func (o *resultOutput) writeResult(result *stream.Result) {
	for _, w := range o.writers {
		w.WriteResult(result)
	}
}

// close replaces the results file and ends the streams. The file is written only now, so
// a killed run leaves the previous content, and never a stream that looks complete.
func (o *resultOutput) close(results []*stream.Result) error {
	var errs []error
	if o.options.ResultsFile != "" {
		errs = append(errs, o.replaceFile(results))
	}
	for _, w := range o.writers {
		errs = append(errs, w.Close())
	}
	return errors.Join(errs...)
}

func (o *resultOutput) replaceFile(results []*stream.Result) error {
	content := o.stream
	if o.options.RetainResults {
		// Another run may have updated the file since this one read it.
		defer o.lockResultsFiles()()
		if current, err := ReadResults(o.options.ResultsFile); err == nil {
			content.Results = o.selection.RetainResults(current)
		}
	}
	content.Results = append(content.Results, results...)
	return atomicfile.Write(o.options.ResultsFile, 0o666, content.Write)
}

// lockResultsFiles excludes other runs from updating a results file. If the lock
// is unavailable, this run proceeds without it rather than lose its own results.
func (o *resultOutput) lockResultsFiles() (unlock func()) {
	if o.options.LockDir == "" || os.MkdirAll(o.options.LockDir, 0o700) != nil {
		return func() {}
	}
	ctx, cancel := context.WithTimeout(context.Background(), resultsLockTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(o.options.LockDir, "results.lock"))
	_, _ = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { lock.Close() }
}

// ReadResults returns the `result` records of the stream in the file at path.
func ReadResults(path string) ([]*stream.Result, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s, err := stream.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s.Results, nil
}
