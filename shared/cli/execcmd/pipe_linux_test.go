package execcmd

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
)

// largeOutput exceeds the capacity of a pipe.
var largeOutput = bytes.Repeat([]byte("0123456789\n"), 200_000)

func newPipeWriter(killCtx context.Context, t *testing.T) (reader *os.File, writer *interruptibleWriter) {
	t.Helper()
	reader, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = reader.Close(), pipe.Close() })
	writer = newInterruptibleWriter(killCtx, pipe)
	if _, ok := writer.w.(pipeWriter); !ok {
		t.Fatalf("expected a pipeWriter, got %T", writer.w)
	}
	return reader, writer
}

func TestPipeWriter_WritesMoreThanThePipeCapacity(t *testing.T) {
	reader, writer := newPipeWriter(t.Context(), t)
	writeErr := make(chan error, 1)
	go func() {
		_, err := writer.Write(largeOutput)
		writeErr <- err
	}()
	actual := make([]byte, len(largeOutput))
	_, readErr := io.ReadFull(reader, actual)
	if err := errors.Join(readErr, <-writeErr); err != nil || !bytes.Equal(actual, largeOutput) {
		t.Errorf("expected to read the bytes that were written, got other bytes or the error %v", err)
	}
}

func TestPipeWriter_TimesOutAfterKill(t *testing.T) {
	killCtx, kill := context.WithCancel(t.Context())
	reader, writer := newPipeWriter(killCtx, t)
	go func() {
		_, _ = reader.Read(make([]byte, 1)) // returns once the write has started
		kill()
	}()
	if _, err := writer.Write(largeOutput); !errors.Is(err, errWriteTimeout) {
		t.Errorf("expected errWriteTimeout, got %v", err)
	}
}

func TestPipeWriter_FailsWithoutReader(t *testing.T) {
	reader, writer := newPipeWriter(t.Context(), t)
	reader.Close()
	if _, err := writer.Write(largeOutput); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("expected EPIPE, got %v", err)
	}
}
