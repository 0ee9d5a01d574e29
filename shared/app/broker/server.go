package broker

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/lang/permissions"
)

const (
	tokenPath    = "/v1/token"
	checkoutPath = "/v1/checkout"

	maxRequestBytes = 16 << 10
	readTimeout     = 10 * time.Second
	// decisionTimeout lets a token command report an outage within its one-minute limit.
	decisionTimeout = 45 * time.Second
	responseTimeout = decisionTimeout + 5*time.Second
)

// Serve handles requests until ctx is done, and then waits for those in progress.
func (b *Broker) Serve(ctx context.Context) error {
	listener, err := b.openListener()
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+tokenPath, b.newHandler(b.authorizeWorkflowToken))
	mux.Handle("POST "+checkoutPath, b.newHandler(authorizeCheckout))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	server := &http.Server{
		Handler: mux, ReadTimeout: readTimeout, WriteTimeout: readTimeout + responseTimeout, IdleTimeout: time.Minute,
		MaxHeaderBytes: maxRequestBytes, ErrorLog: slog.NewLogLogger(b.logger.Handler(), slog.LevelWarn),
	}
	b.logger.Info("listening", "address", listener.Addr().String())
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.Serve(listener) }()
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
	}
	b.logger.Info("stopping")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), server.WriteTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}

func (b *Broker) openListener() (net.Listener, error) {
	if b.config.TLS == (TLS{}) {
		return net.Listen("tcp", b.config.Listen)
	}
	certificate, err := tls.LoadX509KeyPair(b.config.TLS.CertificateFile, b.config.TLS.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls: %w", err)
	}
	return tls.Listen("tcp", b.config.Listen, &tls.Config{Certificates: []tls.Certificate{certificate}})
}

// An authorizer computes the grant for one kind of token.
type authorizer func(context.Context, *caller, permissions.Request) (*grant, error)

// An auditRecord holds what is known about a request. Each field is set by the stage that produces it.
type auditRecord struct {
	claims  *jobClaims // nil unless verified
	request permissions.Request
	issued  *permissions.IssuedToken
}

func (b *Broker) newHandler(authorize authorizer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Other requests may share the upstream reads of this one, so a disconnect does not cancel them.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), decisionTimeout)
		defer cancel()
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		record, err := b.processRequest(ctx, r, authorize)
		status, denied := classifyError(err)
		b.logDecision(r, record, denied)

		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(status)
		var body any = record.issued
		if denied != nil {
			body = denied
		}
		_ = json.NewEncoder(w).Encode(body) // the client may have disconnected
	}
}

// processRequest authenticates and authorizes r, and mints its token. The record is valid even after an error.
func (b *Broker) processRequest(ctx context.Context, r *http.Request, authorize authorizer) (record auditRecord, err error) {
	decodeErr := json.NewDecoder(r.Body).Decode(&record.request)
	record.claims, err = b.verifier.verifyToken(ctx, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err != nil {
		return record, err
	}
	if err := errors.Join(decodeErr, record.request.Permissions.Validate()); err != nil {
		return record, newDeniedError(reasonRequest, "the request is not valid: %v", err)
	}
	job, err := b.authenticateJob(ctx, record.claims)
	if err != nil {
		return record, err
	}
	granted, err := authorize(ctx, job, record.request)
	if err != nil {
		return record, err
	}
	record.issued, err = b.github.mintToken(ctx, granted.repository, granted.scopes)
	return record, err
}

// logDecision identifies a token by its hash, as GitHub's audit log does. It omits the body of an unauthenticated request.
func (b *Broker) logDecision(r *http.Request, record auditRecord, denied *DeniedError) {
	logger := b.logger.With("path", r.URL.Path, "peer", r.RemoteAddr)
	if record.claims != nil {
		logger = logger.With("caller", record.claims, "request", record.request)
	}
	if denied != nil {
		logger.Warn("refused", "reason", denied.Reason, "message", denied.Message)
		return
	}
	tokenHash := sha256.Sum256([]byte(record.issued.Token))
	logger.Info("issued", "permissions", map[string]string(record.issued.Permissions), "expires_at", record.issued.Expires,
		"hashed_token", base64.StdEncoding.EncodeToString(tokenHash[:]))
}
