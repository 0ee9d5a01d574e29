package gitfetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/gha-project/gha/shared/client/git/gitcmd"
)

// A Mirror is a [Transport] that serves a directory of bare OWNER/NAME.git repositories.
type Mirror struct {
	Dir string
	// Environ is the process environment, which [gitcmd.UserConfig] filters.
	Environ []string
}

// SendRequest implements [Transport].
func (m Mirror) SendRequest(ctx context.Context, repository string, request []byte, read func(io.Reader) error) error {
	dir, err := gitcmd.FindMirror(m.Dir, repository)
	if dir == "" {
		return cmp.Or(err, ErrNotFound)
	}
	git := gitcmd.New(gitcmd.UserConfig, m.Environ).
		WithEnv("GIT_PROTOCOL=version=2", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1").
		WithConfig(gitcmd.NewSetting("safe.directory", "*")). // the operator configured the mirror, so its owner does not matter
		WithStdin(bytes.NewReader(request))
	return readOutput(git.Command(ctx, "upload-pack", "--strict", "--stateless-rpc", dir), read)
}

// readOutput runs cmd until read returns.
func readOutput(cmd *exec.Cmd, read func(io.Reader) error) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	readErr := read(stdout)
	stdout.Close()
	// Closing the pipe can make Git fail, so its exit status only adds detail to readErr.
	waitErr := cmd.Wait()
	if waitErr != nil && readErr != nil && !errors.Is(readErr, ErrNotFound) && !errors.Is(readErr, ErrRefused) {
		return fmt.Errorf("%w: git: %s", readErr, bytes.TrimSpace(stderr.Bytes()))
	}
	return readErr
}
