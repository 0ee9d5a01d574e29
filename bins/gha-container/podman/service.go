package podman

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/tempdir"
)

const installHint = "install Podman with uidmap, netavark, aardvark-dns and passt, then check with `gha doctor`"

// A service is a Podman API socket and the user ID of its server.
type service struct {
	socket string
	uid    int
	stop   func()
}

// findService returns the service at the configured socket or the user's default socket, or else starts one.
func findService(configured string) (*service, error) {
	if address := cmp.Or(configured, os.Getenv("CONTAINER_HOST")); address != "" {
		path := strings.TrimPrefix(address, "unix://")
		if !filepath.IsAbs(path) {
			return nil, errors.New("the Podman service must be on this machine: its address must be unix:///PATH")
		}
		s, err := probeService(path)
		if err != nil {
			return nil, fmt.Errorf("no Podman service answers: %w", err)
		}
		return s, nil
	}
	runtimeDir := cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	if s, err := probeService(filepath.Join(runtimeDir, "podman", "podman.sock")); err == nil {
		return s, nil
	}
	return startService()
}

func probeService(path string) (*service, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	uid, err := getPeerUID(conn)
	return &service{socket: path, uid: uid, stop: func() {}}, err
}

func startService() (*service, error) {
	program, err := exec.LookPath("podman")
	if err != nil {
		return nil, errors.New("containers need Podman, which is not in PATH: " + installHint)
	}
	// Not TMPDIR, which may be too long for a socket's path.
	dir, err := tempdir.New(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/tmp"))
	if err != nil {
		return nil, err
	}
	socket, stderr := filepath.Join(dir.Path, "socket"), &strings.Builder{}
	cmd := exec.Command(program, "system", "service", "--time", "0", "unix://"+socket)
	cmd.Stderr, cmd.WaitDelay = stderr, 100*time.Millisecond
	if err := startWithDeathSignal(cmd); err != nil {
		return nil, errors.Join(err, dir.Remove())
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // its stderr is more informative
	}()
	stop := func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have exited
		defer time.AfterFunc(5*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		<-exited
		dir.Discard()
	}
	for deadline := time.After(time.Minute); ; {
		if s, err := probeService(socket); err == nil {
			s.stop = stop
			return s, nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		stop()
		return nil, fmt.Errorf("`podman system service` did not start: %s; %s", strings.TrimSpace(stderr.String()), installHint)
	}
}
