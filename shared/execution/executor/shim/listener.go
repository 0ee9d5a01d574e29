package shim

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// maxSocketPathBytes is the maximum length of the path in a socket's address.
const maxSocketPathBytes = 103

// A Listener waits for the shim of one container.
type Listener struct {
	socket       *net.UnixListener
	allowedPorts sync.Map // the ports of the host's loopback interface that the container may connect to
}

// Listen creates a socket at path, which the caller mounts into the container and later removes.
func Listen(path string) (*Listener, error) {
	if len(path) > maxSocketPathBytes {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	socket.SetUnlinkOnClose(false)
	return &Listener{socket: socket}, nil
}

// Accept waits for the shim. Call it once; the client then owns the listener.
func (l *Listener) Accept(ctx context.Context) (*Client, error) {
	stop := context.AfterFunc(ctx, func() { l.Close() })
	conn, err := l.socket.Accept()
	if !stop() {
		if err == nil {
			conn.Close()
		}
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	c := &Client{listener: l, control: newControlConn(conn, maxResponseBytes), disconnected: make(chan struct{})}
	go c.receiveLoop()
	go l.acceptForwardedConns()
	return c, nil
}

// Close stops listening.
func (l *Listener) Close() error { return l.socket.Close() }

// maxForwardedConns prevents a container from exhausting the host's file descriptors.
const maxForwardedConns = 256

func (l *Listener) acceptForwardedConns() {
	slots := make(chan struct{}, maxForwardedConns)
	for {
		slots <- struct{}{}
		conn, err := l.socket.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { <-slots }()
			defer conn.Close()
			f, _, err := readHeader(conn)
			if _, allowed := l.allowedPorts.Load(f.id); err != nil || f.kind != kindDial || !allowed {
				return
			}
			if service, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", f.id)); err == nil {
				spliceConns(conn, service)
			}
		}()
	}
}
