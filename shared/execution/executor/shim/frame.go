// Package shim runs a job's processes inside a container.
//
// gha-shim is the container's first process. It calls [Serve], which runs commands
// with package process, so signals, timeouts and background processes behave as
// on the host. On the host, [Listener.Accept] returns a [Client] that has the
// methods of a process group.
//
// The host listens and the shim connects, on a socket that is mounted read-only.
// The host therefore never opens a path that a job could have replaced, and it
// validates everything that the shim sends. The first connection is the control
// connection, for commands and their output. Each later one forwards a TCP connection.
package shim

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

// A frameKind is the type of a frame. Every payload except output is a list of strings.
type frameKind byte

const (
	// Requests, from the host. The response to each, except kindCancel and kindKill, is kindDone.
	kindRun       frameKind = iota + 1 // directory, number of arguments, arguments, environment
	kindLookPath                       // name, path list
	kindListen                         // tcp or udp, port, and target address; an empty address means that port of the host
	kindHashFiles                      // workspace, patterns
	kindClose
	kindCancel
	kindKill

	// From the shim.
	kindStdout
	kindStderr
	kindDone // value, error code, error message
	kindDial // opens a forwarded connection; its id is the port
)

// The error codes of kindDone.
const (
	errorCodeNotFound = "not-found"
	errorCodeKilled   = "killed"
	errorCodeOther    = "other"
)

const (
	headerSize = 9 // kind, id, length of the payload

	// maxResponseBytes bounds the memory that a container can make the host allocate.
	maxResponseBytes = 1 << 20
	maxRequestBytes  = 1 << 30
)

type frame struct {
	kind    frameKind
	id      uint32
	payload []byte // valid until the next read
}

func (f frame) encodeHeader() []byte {
	header := append(make([]byte, 0, headerSize), byte(f.kind))
	header = binary.BigEndian.AppendUint32(header, f.id)
	return binary.BigEndian.AppendUint32(header, uint32(len(f.payload)))
}

func readHeader(r io.Reader) (f frame, size uint32, err error) {
	var header [headerSize]byte
	_, err = io.ReadFull(r, header[:])
	return frame{kind: frameKind(header[0]), id: binary.BigEndian.Uint32(header[1:])}, binary.BigEndian.Uint32(header[5:]), err
}

// A controlConn is one end of the control connection. Any goroutine may send, but only one may receive.
type controlConn struct {
	conn            net.Conn
	reader          *bufio.Reader
	maxPayloadBytes uint32
	buffer          []byte
	sendMu          sync.Mutex
}

func newControlConn(conn net.Conn, maxPayloadBytes uint32) *controlConn {
	return &controlConn{conn: conn, reader: bufio.NewReader(conn), maxPayloadBytes: maxPayloadBytes}
}

func (l *controlConn) sendFrame(kind frameKind, id uint32, payload []byte) error {
	parts := net.Buffers{frame{kind, id, payload}.encodeHeader(), payload}
	l.sendMu.Lock()
	defer l.sendMu.Unlock()
	_, err := parts.WriteTo(l.conn)
	return err
}

func (l *controlConn) receiveFrame() (frame, error) {
	f, size, err := readHeader(l.reader)
	if err != nil {
		return f, err
	} else if size > l.maxPayloadBytes {
		return f, fmt.Errorf("frame of %d bytes exceeds the limit of %d", size, l.maxPayloadBytes)
	}
	if int(size) > cap(l.buffer) {
		l.buffer = make([]byte, size)
	}
	f.payload = l.buffer[:size]
	_, err = io.ReadFull(l.reader, f.payload)
	return f, err
}

// encodeFields prefixes each field with its length. Unlike JSON, it preserves bytes that are not UTF-8.
func encodeFields(fields ...string) (payload []byte) {
	for _, field := range fields {
		payload = append(binary.AppendUvarint(payload, uint64(len(field))), field...)
	}
	return payload
}

var errMalformed = errors.New("malformed frame")

func decodeFields(payload []byte, minFieldCount int) (fields []string, err error) {
	for len(payload) > 0 {
		size, n := binary.Uvarint(payload)
		if n <= 0 || size > uint64(len(payload)-n) {
			return nil, errMalformed
		}
		fields = append(fields, string(payload[n:][:size]))
		payload = payload[n+int(size):]
	}
	if len(fields) < minFieldCount {
		return nil, errMalformed
	}
	return fields, nil
}

// spliceConns copies in both directions until both reach EOF, then closes a and b.
func spliceConns(a, b net.Conn) {
	defer a.Close()
	defer b.Close()
	var copies sync.WaitGroup
	for _, direction := range [][2]net.Conn{{a, b}, {b, a}} {
		copies.Go(func() {
			destination, source := direction[0], direction[1]
			_, err := io.Copy(destination, source)
			if halfCloser, ok := destination.(interface{ CloseWrite() error }); !ok || err != nil || halfCloser.CloseWrite() != nil {
				destination.Close()
			}
		})
	}
	copies.Wait()
}
