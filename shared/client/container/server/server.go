// Package server implements the protocol of package container on top of a [Backend].
//
// [Serve] runs one job's session. It owns what is the same for every container engine: the request
// loop, health polling, and removing the resources of sessions whose process has died.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/gha-project/gha/shared/client/container"
)

// Serve handles requests until the input ends or a request closes the session, and then removes
// everything that the session created.
func Serve(connect ConnectFunc, requests io.Reader, replies io.Writer) error {
	clearProcessMarks()
	writer := &replyWriter{encoder: json.NewEncoder(replies)}
	decoder := json.NewDecoder(requests)
	decoder.DisallowUnknownFields()
	var first container.Request
	if err := decoder.Decode(&first); err != nil {
		return fmt.Errorf("read the first request: %w", err)
	}
	if first.Open == nil {
		return errors.New(`the first request must be "open"`)
	}
	ctx := context.Background()
	session, err := openSession(ctx, connect, *first.Open)
	if err != nil {
		writer.sendFinalReply(first.ID, container.Reply{}, err)
		return nil
	}
	defer session.backend.Close()
	opened := &container.Opened{Network: session.network.Name, Socket: session.backend.Socket()}
	writer.sendFinalReply(first.ID, container.Reply{Opened: opened}, nil)

	closeRequest, err := dispatchRequests(ctx, session, decoder, writer)
	if closeRequest == nil { // the runner has died, so it cannot remove its directory
		return errors.Join(err, session.removeOrphanedJob(ctx, session.network, dirLockTimeout))
	}
	writer.sendFinalReply(closeRequest.ID, container.Reply{}, session.removeJob(ctx, session.network.Name, session.network.Dir, false))
	_, err = io.Copy(io.Discard, requests)
	return err
}

// dispatchRequests handles each request in a goroutine. At the close request, which it returns, or at the
// end of the input, it cancels the unfinished requests and waits for them.
func dispatchRequests(ctx context.Context, session *session, decoder *json.Decoder, writer *replyWriter) (*container.Request, error) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	ctx, cancelAll := context.WithCancel(ctx)
	defer cancelAll()
	var cancelFuncs sync.Map // of context.CancelFunc, by request ID
	for {
		var request container.Request
		switch err := decoder.Decode(&request); {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("read a request: %w", err)
		case request.Close:
			return &request, nil
		case request.Cancel:
			if cancel, ok := cancelFuncs.Load(request.ID); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		requestCtx, cancel := context.WithCancel(ctx)
		cancelFuncs.Store(request.ID, cancel)
		handlers.Go(func() {
			defer cancel()
			defer cancelFuncs.Delete(request.ID)
			reply, err := session.handleRequest(requestCtx, request, outputWriter{writer, request.ID})
			writer.sendFinalReply(request.ID, reply, err)
		})
	}
}

// A replyWriter serializes the replies of concurrent requests.
type replyWriter struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func (w *replyWriter) sendFinalReply(requestID int, reply container.Reply, err error) {
	reply.ID, reply.Done = requestID, true
	if err != nil {
		reply.Error = err.Error()
	}
	w.sendReply(reply)
}

func (w *replyWriter) sendReply(reply container.Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.encoder.Encode(reply) // if the runner has died, the input ends too
}

// An outputWriter sends each write as an intermediate reply to one request.
type outputWriter struct {
	replies   *replyWriter
	requestID int
}

func (w outputWriter) Write(p []byte) (int, error) {
	w.replies.sendReply(container.Reply{ID: w.requestID, Output: p})
	return len(p), nil
}
