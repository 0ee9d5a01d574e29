package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/base/process"
)

// responseTimeout is how long the shim may take to terminate processes or to respond. It is
// longer than package process ever needs, so it expires only if the job has suspended the shim.
const responseTimeout = 30 * time.Second

// ErrContainerStopped means that the container has stopped or that its shim does not respond.
var ErrContainerStopped = errors.New("the container has stopped")

// A Client runs processes in one container. It is safe for concurrent use.
type Client struct {
	listener     *Listener
	control      *controlConn
	disconnected chan struct{}

	mu       sync.Mutex
	requests []*request // by ID; never removed, because background processes keep writing output
	killed   bool
}

type request struct {
	stdout, stderr io.Writer
	writeErr       error // the first error from stdout or stderr; later output is dropped
	done           chan response
}

type response struct {
	value string
	err   error
}

func (c *Client) receiveLoop() {
	defer close(c.disconnected)
	defer c.control.conn.Close()
	for {
		f, err := c.control.receiveFrame()
		c.mu.Lock()
		requests := c.requests
		c.mu.Unlock()
		if err != nil || f.id >= uint32(len(requests)) || requests[f.id].handleFrame(f) != nil {
			return
		}
	}
}

func (r *request) handleFrame(f frame) error {
	switch f.kind {
	case kindStdout:
		r.writeOutput(r.stdout, f.payload)
	case kindStderr:
		r.writeOutput(r.stderr, f.payload)
	case kindDone:
		fields, err := decodeFields(f.payload, 3)
		if err != nil {
			return err
		}
		select {
		case r.done <- response{fields[0], errors.Join(decodeError(fields[1], fields[2]), r.writeErr)}:
		default: // a duplicate response
		}
	default:
		return errMalformed
	}
	return nil
}

func (r *request) writeOutput(writer io.Writer, output []byte) {
	if writer == nil || r.writeErr != nil {
		return
	}
	if _, err := writer.Write(output); err != nil {
		r.writeErr = fmt.Errorf("deliver output: %w", err)
	}
}

func decodeError(errorCode, message string) error {
	switch errorCode {
	case "":
		return nil
	case errorCodeNotFound:
		return &process.NotFoundError{Name: message}
	case errorCodeKilled:
		return process.ErrKilled
	}
	return errors.New(message)
}

// roundTrip sends a request and waits for its response. Cancelling ctx cancels the request in the shim.
func (c *Client) roundTrip(ctx context.Context, kind frameKind, r *request, fields ...string) (string, error) {
	r.done = make(chan response, 1)
	c.mu.Lock()
	id := uint32(len(c.requests))
	c.requests = append(c.requests, r)
	c.mu.Unlock()

	sent, responded := make(chan struct{}), make(chan struct{})
	defer close(responded)
	defer context.AfterFunc(ctx, func() {
		defer c.startDisconnectTimer().Stop()
		<-sent
		_ = c.control.sendFrame(kindCancel, id, nil) // receiveLoop detects a broken connection
		<-responded
	})()
	_ = c.control.sendFrame(kind, id, encodeFields(fields...))
	close(sent)
	select {
	case received := <-r.done:
		return received.value, received.err
	case <-c.disconnected:
		return "", ErrContainerStopped
	}
}

// roundTripWithTimeout is roundTrip for a request to which the shim responds immediately.
func (c *Client) roundTripWithTimeout(kind frameKind, fields ...string) (string, error) {
	defer c.startDisconnectTimer().Stop()
	return c.roundTrip(context.Background(), kind, &request{}, fields...)
}

// startDisconnectTimer closes the control connection after responseTimeout, unless the timer is stopped.
func (c *Client) startDisconnectTimer() *time.Timer {
	return time.AfterFunc(responseTimeout, func() { c.control.conn.Close() })
}

// Run is [process.Group.Run] in the container.
func (c *Client) Run(ctx context.Context, command process.Command) (exitCode int, err error) {
	c.mu.Lock()
	killed := c.killed
	c.mu.Unlock()
	if killed {
		return -1, process.ErrKilled
	}
	value, err := "", ctx.Err()
	if err == nil {
		fields := slices.Concat([]string{command.Dir, strconv.Itoa(len(command.Args))}, command.Args, command.Env)
		value, err = c.roundTrip(ctx, kindRun, &request{stdout: command.Stdout, stderr: command.Stderr}, fields...)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("process stopped: %w", context.Cause(ctx))
	}
	exitCode, parseErr := strconv.Atoi(value)
	if parseErr != nil {
		return -1, err
	}
	return exitCode, err
}

// LookPath is [process.Group.LookPath] in the container.
func (c *Client) LookPath(name, pathList string) (string, error) {
	return c.roundTripWithTimeout(kindLookPath, name, pathList)
}

// HashFiles computes hashFiles in the container, where a symbolic link cannot resolve to a file of the host.
func (c *Client) HashFiles(ctx context.Context, workspace string, patterns []string) (string, error) {
	return c.roundTrip(ctx, kindHashFiles, &request{}, append([]string{workspace}, patterns...)...)
}

// ForwardToHost forwards port of the container's loopback interface to the same port of the host's.
func (c *Client) ForwardToHost(port int) error {
	if _, isForwarded := c.listener.allowedPorts.LoadOrStore(uint32(port), true); isForwarded {
		return nil
	}
	_, err := c.roundTripWithTimeout(kindListen, "tcp", strconv.Itoa(port), "")
	return err
}

// ForwardToAddress forwards port of the container's loopback interface to address on the
// container's network. It returns the port, which the shim chooses if port is 0.
func (c *Client) ForwardToAddress(protocol string, port int, address string) (int, error) {
	value, err := c.roundTripWithTimeout(kindListen, protocol, strconv.Itoa(port), address)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(value)
}

// Kill terminates every process immediately. Run then fails with [process.ErrKilled].
func (c *Client) Kill() {
	c.mu.Lock()
	c.killed = true
	c.mu.Unlock()
	c.startDisconnectTimer()
	go func() { _ = c.control.sendFrame(kindKill, 0, nil) }()
}

// Close stops the shim after the pending output has been delivered. A process
// that the shim could not terminate ends when the container is removed.
func (c *Client) Close() error {
	_, _ = c.roundTripWithTimeout(kindClose)
	c.control.conn.Close()
	<-c.disconnected
	return c.listener.Close()
}
