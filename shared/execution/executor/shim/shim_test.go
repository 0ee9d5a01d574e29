//go:build linux

package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/process"
)

// connectClient returns a client that is connected to peer, and the path of the socket.
func connectClient(t *testing.T, peer func(socket string)) (*Client, string) {
	t.Helper()
	// The host's path is too long for a socket's address, as a job's can be.
	dir := filepath.Join(t.TempDir(), strings.Repeat("d", 120))
	socket := filepath.Join(t.TempDir(), "s")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(filepath.Join(dir, "s"), socket)); err != nil {
		t.Fatal(err)
	}
	listener, err := Listen(filepath.Join(dir, "s"))
	if err != nil {
		t.Fatal(err)
	}
	go peer(socket)
	client, err := listener.Accept(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client, socket
}

func runServer(socket string) { _ = Serve(socket) }

func newShellCommand(script string, env ...string) process.Command {
	return process.Command{Args: []string{"sh", "-c", script}, Env: append(env, "PATH=/usr/bin:/bin")}
}

func TestRun_PreservesBytesAndSeparatesStreams(t *testing.T) {
	client, _ := connectClient(t, runServer)
	var stdout, stderr strings.Builder
	c := newShellCommand(`printf %s "$V"; head -c 3000000 /dev/zero >&2; exit 3`, "V=\xff\n\"")
	c.Stdout, c.Stderr = &stdout, &stderr
	code, err := client.Run(t.Context(), c)
	if diff := cmp.Diff([]any{3, nil, "\xff\n\"", 3000000}, []any{code, err, stdout.String(), stderr.Len()}); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) { f(); return len(p), nil }

func TestRun_PreservesErrorTypes(t *testing.T) {
	client, _ := connectClient(t, runServer)
	code, err := client.Run(t.Context(), process.Command{Args: []string{"absent"}})
	if notFound, ok := errors.AsType[*process.NotFoundError](err); !ok || notFound.Name != "absent" || code != -1 {
		t.Errorf("expected -1 and a NotFoundError, got %d, %v", code, err)
	}

	cause := errors.New("timeout")
	ctx, cancel := context.WithCancelCause(t.Context())
	c := newShellCommand("echo started; exec sleep 600")
	c.Stdout = writerFunc(func() { cancel(cause) })
	if _, err := client.Run(ctx, c); !errors.Is(err, cause) {
		t.Errorf("expected the cancellation cause, got %v", err)
	}

	c.Stdout = writerFunc(client.Kill)
	if _, err := client.Run(t.Context(), c); !errors.Is(err, process.ErrKilled) {
		t.Errorf("expected ErrKilled, got %v", err)
	}
}

func TestRun_FailsAfterMalformedResponse(t *testing.T) {
	for name, reply := range map[string][]byte{
		"an unknown request": frame{kind: kindStdout, id: 7}.encodeHeader(),
		"an unknown kind":    frame{kind: 99}.encodeHeader(),
		"too long":           frame{kind: kindStdout, payload: make([]byte, maxResponseBytes+1)}.encodeHeader(),
		"too few fields":     frame{kind: kindDone}.encodeHeader(),
	} {
		client, _ := connectClient(t, func(socket string) {
			conn, _ := net.Dial("unix", socket)
			defer conn.Close()
			_, _ = newControlConn(conn, maxRequestBytes).receiveFrame()
			_, _ = conn.Write(reply)
			_, _ = io.Copy(io.Discard, conn)
		})
		if code, err := client.Run(t.Context(), newShellCommand("true")); code != -1 || !errors.Is(err, ErrContainerStopped) {
			t.Errorf("%s: expected -1 and ErrContainerStopped, got %d, %v", name, code, err)
		}
	}
}

func TestListener_ForwardsOnlyAllowedPorts(t *testing.T) {
	client, socket := connectClient(t, runServer)
	service, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	go func() {
		if conn, err := service.Accept(); err == nil {
			fmt.Fprint(conn, "hello")
			conn.Close()
		}
	}()
	port := service.Addr().(*net.TCPAddr).Port
	for _, expected := range []string{"", "hello"} {
		conn, err := (&server{socket: socket}).dialHost(port)
		if err != nil {
			t.Fatal(err)
		}
		if actual, _ := io.ReadAll(conn); string(actual) != expected {
			t.Errorf("expected %q, got %q", expected, actual)
		}
		conn.Close()
		client.listener.allowedPorts.Store(uint32(port), true)
	}
}

func TestForwardToAddress_RelaysUDPReplies(t *testing.T) {
	client, _ := connectClient(t, runServer)
	service, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer service.Close()
	port, err := client.ForwardToAddress("udp", 0, service.LocalAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	udpConn, err := net.Dial("udp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		t.Fatal(err)
	}
	defer udpConn.Close()
	datagram := make([]byte, 16)
	fmt.Fprint(udpConn, "ping")
	n, from, _ := service.ReadFrom(datagram)
	_, _ = service.WriteTo(append(datagram[:n], " pong"...), from)
	n, err = udpConn.Read(datagram)
	if string(datagram[:n]) != "ping pong" {
		t.Errorf("expected \"ping pong\", got %q, %v", datagram[:n], err)
	}
}

func FuzzDecodeFields(f *testing.F) {
	f.Add(encodeFields("a", "", "\xff"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		if fields, err := decodeFields(payload, 0); err == nil {
			roundTripped, _ := decodeFields(encodeFields(fields...), 0)
			if diff := cmp.Diff(fields, roundTripped); diff != "" {
				t.Error(diff)
			}
		}
	})
}
