package shim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"

	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/execution/hashfiles"
)

type server struct {
	socket  string
	control *controlConn
	group   *process.Group
	cancels sync.Map // context.CancelFunc by request ID
}

// Serve connects to the host's socket and handles requests until the host disconnects.
func Serve(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	dropAmbientKillCapability()
	s := &server{socket: socket, control: newControlConn(conn, maxRequestBytes), group: process.NewGroup()}
	defer s.group.Kill()
	for {
		f, err := s.control.receiveFrame()
		if err == nil {
			err = s.handleFrame(f)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (s *server) handleFrame(f frame) error {
	fields, err := decodeFields(f.payload, map[frameKind]int{kindRun: 2, kindLookPath: 2, kindListen: 3, kindHashFiles: 1}[f.kind])
	if err != nil {
		return err
	}
	switch f.kind {
	case kindRun:
		return s.handleRun(f.id, fields)
	case kindLookPath:
		path, err := s.group.LookPath(fields[0], fields[1])
		s.sendResponse(f.id, path, err)
	case kindListen:
		port, err := s.startForwarding(fields[0], fields[1], fields[2])
		s.sendResponse(f.id, port, err)
	case kindHashFiles:
		s.handleAsync(f.id, func(ctx context.Context) (string, error) { return hashfiles.ComputeHash(ctx, fields[0], fields[1:]) })
	case kindClose:
		go func() { s.sendResponse(f.id, "", s.group.Close()) }()
	case kindCancel:
		if cancel, ok := s.cancels.Load(f.id); ok {
			cancel.(context.CancelFunc)()
		}
	case kindKill:
		go s.group.Kill()
	default:
		return fmt.Errorf("unknown request kind %d: the versions of gha-shim and the runner differ", f.kind)
	}
	return nil
}

func (s *server) handleRun(id uint32, fields []string) error {
	argCount, err := strconv.Atoi(fields[1])
	if err != nil || argCount < 0 || argCount > len(fields)-2 {
		return errMalformed
	}
	s.handleAsync(id, func(ctx context.Context) (string, error) {
		code, err := s.group.Run(ctx, process.Command{
			Dir: fields[0], Args: fields[2:][:argCount], Env: fields[2+argCount:],
			Stdout: outputWriter{s.control, kindStdout, id}, Stderr: outputWriter{s.control, kindStderr, id},
		})
		return strconv.Itoa(code), err
	})
	return nil
}

// handleAsync responds to request id with the result of fn, which runs in a goroutine that kindCancel can cancel.
func (s *server) handleAsync(id uint32, fn func(context.Context) (string, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancels.Store(id, cancel)
	go func() {
		defer cancel()
		defer s.cancels.Delete(id)
		value, err := fn(ctx)
		s.sendResponse(id, value, err)
	}()
}

func (s *server) sendResponse(id uint32, value string, err error) {
	var errorCode, message string
	if notFound, ok := errors.AsType[*process.NotFoundError](err); ok {
		errorCode, message = errorCodeNotFound, notFound.Name
	} else if errors.Is(err, process.ErrKilled) {
		errorCode = errorCodeKilled
	} else if err != nil {
		errorCode, message = errorCodeOther, err.Error()
	}
	_ = s.control.sendFrame(kindDone, id, encodeFields(value, errorCode, message)) // Serve detects a broken connection
}

// An outputWriter sends what is written to it as frames of kind.
type outputWriter struct {
	control *controlConn
	kind    frameKind
	id      uint32
}

func (s outputWriter) Write(p []byte) (int, error) {
	return len(p), s.control.sendFrame(s.kind, s.id, p)
}
