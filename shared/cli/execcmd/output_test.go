package execcmd

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestInterruptibleWriter_BlocksUntilKilled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, pipe := io.Pipe()
		defer reader.Close()
		killCtx, kill := context.WithCancel(t.Context())
		time.AfterFunc(time.Hour, kill)
		w, start := newInterruptibleWriter(killCtx, pipe), time.Now()
		for range 2 { // the second write fails without waiting
			if _, err := w.Write([]byte("line\n")); !errors.Is(err, errWriteTimeout) {
				t.Errorf("expected errWriteTimeout, got %v", err)
			}
		}
		if expected, actual := time.Hour+writeTimeoutAfterKill, time.Since(start); actual != expected {
			t.Errorf("expected to block for %v, got %v", expected, actual)
		}
	})
}

func TestInterruptibleWriter_StillWritesAfterKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, pipe := io.Pipe()
		killCtx, kill := context.WithCancel(t.Context())
		kill()
		go func() {
			_, err := newInterruptibleWriter(killCtx, pipe).Write([]byte("summary"))
			pipe.CloseWithError(err)
		}()
		time.Sleep(writeTimeoutAfterKill / 2)
		if actual, err := io.ReadAll(reader); string(actual) != "summary" || err != nil {
			t.Errorf(`expected "summary", got %q and error %v`, actual, err)
		}
	})
}
