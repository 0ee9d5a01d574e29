package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// An Engine is the client of one job's gha-container process. It is safe for concurrent use.
type Engine struct {
	Opened

	cmd    *exec.Cmd
	input  io.WriteCloser
	stderr strings.Builder
	exited chan struct{}

	mu      sync.Mutex
	lastID  int
	pending map[int]*pendingRequest

	inputMu sync.Mutex
}

type pendingRequest struct {
	output io.Writer
	done   chan Reply
}

// FindTool returns the path of gha-container or gha-shim: beside this program, or else in PATH.
func FindTool(name string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("containers need %s: install it beside this program or in PATH", name)
	}
	return path, nil
}

// Open starts gha-container, which creates the job's network. The caller must close the engine.
func Open(ctx context.Context, session Session) (*Engine, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("containers run only on Linux, as on GitHub")
	}
	if session.FindTool == nil {
		session.FindTool = FindTool
	}
	program, err := session.FindTool("gha-container")
	if err != nil {
		return nil, err
	}
	if session.Shim, err = session.FindTool("gha-shim"); err != nil {
		return nil, err
	}
	e, err := startEngine(program)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	session.Version = ProtocolVersion
	reply, err := e.sendAndWait(ctx, Request{Open: &session}, nil)
	if err != nil {
		e.closeAndWait()
		return nil, err
	}
	e.Opened = *reply.Opened
	return e, nil
}

func startEngine(program string) (e *Engine, err error) {
	e = &Engine{cmd: exec.Command(program), exited: make(chan struct{}), pending: map[int]*pendingRequest{}}
	e.cmd.Dir, e.cmd.Stderr = "/", &e.stderr
	if e.input, err = e.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	replies, err := e.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := startDetached(e.cmd); err != nil {
		return nil, err
	}
	go e.receiveReplies(replies)
	return e, nil
}

func (e *Engine) receiveReplies(replies io.Reader) {
	defer close(e.exited)
	for decoder := json.NewDecoder(replies); ; {
		var reply Reply
		if decoder.Decode(&reply) != nil {
			break
		}
		e.mu.Lock()
		pending := e.pending[reply.ID]
		if reply.Done {
			delete(e.pending, reply.ID)
		}
		e.mu.Unlock()
		if pending != nil && reply.Done {
			pending.done <- reply
		} else if pending != nil && pending.output != nil {
			_, _ = pending.output.Write(reply.Output) // a lost progress message is not an error
		}
	}
	e.input.Close()
	_ = e.cmd.Wait() // sendAndWait reports the exit status
}

// sendAndWait waits for the final reply even after ctx is done, so that gha-container is not still creating
// something when it returns.
func (e *Engine) sendAndWait(ctx context.Context, request Request, output io.Writer) (Reply, error) {
	pending := &pendingRequest{output, make(chan Reply, 1)}
	e.mu.Lock()
	e.lastID++
	request.ID = e.lastID
	e.pending[request.ID] = pending
	e.mu.Unlock()

	e.sendRequest(request)
	defer context.AfterFunc(ctx, func() { e.sendRequest(Request{ID: request.ID, Cancel: true}) })()
	var reply Reply
	select {
	case reply = <-pending.done:
	case <-e.exited:
		if len(pending.done) == 0 { // it may have replied just before exiting
			return Reply{}, fmt.Errorf("gha-container ended (%s) %s", e.cmd.ProcessState, strings.TrimSpace(e.stderr.String()))
		}
		reply = <-pending.done
	}
	switch {
	case reply.Error == "":
		return reply, nil
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	}
	return reply, errors.New(reply.Error)
}

func (e *Engine) sendRequest(request Request) {
	e.inputMu.Lock()
	defer e.inputMu.Unlock()
	_ = json.NewEncoder(e.input).Encode(request) // fails only if gha-container has exited
}

func (e *Engine) closeAndWait() {
	e.input.Close()
	<-e.exited
}

// PullImage fetches an image, writing its progress to output.
func (e *Engine) PullImage(ctx context.Context, pull Pull, output io.Writer) (*Image, error) {
	reply, err := e.sendAndWait(ctx, Request{Pull: &pull}, output)
	return reply.Image, err
}

// BuildImage builds an image, unless the same tree has been built on the same base images before.
func (e *Engine) BuildImage(ctx context.Context, build Build, output io.Writer) (*Image, error) {
	if build.CheckImage != nil {
		images, err := build.listAllowedImages()
		if err != nil {
			return nil, err
		}
		build.AllowedImages = images
	}
	reply, err := e.sendAndWait(ctx, Request{Build: &build}, output)
	return reply.Image, err
}

// StartContainer creates and starts a container on the job's network.
func (e *Engine) StartContainer(ctx context.Context, start Start) (*Container, error) {
	reply, err := e.sendAndWait(ctx, Request{Start: &start}, nil)
	return reply.Container, err
}

// WaitUntilHealthy waits until a container passes its health check, if it has one.
func (e *Engine) WaitUntilHealthy(ctx context.Context, id string) error {
	_, err := e.sendAndWait(ctx, Request{Ready: id}, nil)
	return err
}

// WaitForExit waits until a container has exited.
func (e *Engine) WaitForExit(ctx context.Context, id string) error {
	_, err := e.sendAndWait(ctx, Request{Wait: id}, nil)
	return err
}

// CopyLogs writes a container's output so far to output.
func (e *Engine) CopyLogs(ctx context.Context, id string, output io.Writer) error {
	_, err := e.sendAndWait(ctx, Request{Logs: id}, output)
	return err
}

// RemoveContainer kills and removes a container.
func (e *Engine) RemoveContainer(id string) error {
	_, err := e.sendAndWait(context.Background(), Request{Remove: id}, nil)
	return err
}

// InspectHost returns the engine's version and capabilities.
func (e *Engine) InspectHost(ctx context.Context) (*Host, error) {
	reply, err := e.sendAndWait(ctx, Request{Inspect: true}, nil)
	return reply.Host, err
}

// Close removes the job's containers, volumes and network. The error names what could not be removed.
func (e *Engine) Close() error {
	defer e.closeAndWait()
	_, err := e.sendAndWait(context.Background(), Request{Close: true}, nil)
	return err
}
