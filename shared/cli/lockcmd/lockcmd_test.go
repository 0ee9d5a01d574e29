package lockcmd_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/cli"
	"github.com/gha-project/gha/shared/cli/lockcmd"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

func newOfflineEnv(t *testing.T) *cli.Env {
	t.Setenv("GHA_MIRROR", "")
	return &cli.Env{Stderr: io.Discard, Config: &config.Config{Sources: config.Sources{CacheDir: t.TempDir()}}, Offline: true}
}

func TestWritingStage_RejectsFrozenWithLockfileFlags(t *testing.T) {
	for flag, stage := range map[string]lockcmd.WritingStage{
		"--write": {Write: true}, "--update": {Update: []string{"acme/tool"}}, "--update-all": {UpdateAll: true},
	} {
		stage.Frozen = true
		if err := stage.Apply(t.Context(), newOfflineEnv(t), &stream.Stream{}); !cli.IsUsageError(err) || !strings.HasPrefix(err.Error(), "--frozen cannot") {
			t.Errorf("%s: expected a usage error about --frozen, got %v", flag, err)
		}
	}
}

func TestRunWithStore_ReturnsCallbackError(t *testing.T) {
	for _, expected := range []error{nil, errors.New("callback failed")} {
		err := lockcmd.RunWithStore(t.Context(), newOfflineEnv(t), func(context.Context, *source.Store) error { return expected })
		if !errors.Is(err, expected) {
			t.Errorf("expected %v, got %v", expected, err)
		}
	}
}

func TestRunWithStore_PrefersCancellationCause(t *testing.T) {
	expected := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	err := lockcmd.RunWithStore(ctx, newOfflineEnv(t), func(ctx context.Context, _ *source.Store) error {
		cancel(expected)
		return ctx.Err()
	})
	if !errors.Is(err, expected) {
		t.Errorf("expected %v, got %v", expected, err)
	}
}
