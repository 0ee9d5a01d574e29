// Package github is a fake of github.com on loopback.
//
// Programs reach it as they would the real one from behind a proxy, through
// the variables of [Server.Env]. The proxy never dials out: it serves the hosts
// that have handlers and rejects all others. Git requests go to the real
// `git http-backend`. [Server.InstallApp] adds the REST API that the broker
// uses, and the restapi package the one that a secret migration does.
package github

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Host is the host that serves repositories.
const Host = "github.com"

// A Server is a running fake. It is safe for concurrent use.
type Server struct {
	t                    testing.TB
	dir                  string
	certificateAuthority *certificateAuthority
	proxy                *httptest.Server
	tunnelListener       *tunnelListener
	mux                  *http.ServeMux

	mu            sync.Mutex
	hosts         map[string]bool
	repos         map[string]*Repository
	redirects     map[string]string
	tokens        map[string]Scopes
	faults        []*Fault
	requests      []Request
	rejectedHosts []string
}

// Start runs a fake until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{
		t: t, dir: t.TempDir(), mux: http.NewServeMux(), hosts: map[string]bool{},
		repos: map[string]*Repository{}, redirects: map[string]string{}, tokens: map[string]Scopes{},
	}
	var err error
	s.certificateAuthority, err = newCertificateAuthority()
	s.requireNoError(err)
	s.requireNoError(os.WriteFile(s.CertFile(), s.certificateAuthority.encodePEM(), 0o644))
	s.requireNoError(os.Mkdir(s.MirrorDir(), 0o755))
	s.AddHostAlias(Host)

	s.proxy = httptest.NewServer(http.HandlerFunc(s.serveConnect))
	s.tunnelListener = &tunnelListener{addr: s.proxy.Listener.Addr(), conns: make(chan net.Conn), closed: make(chan struct{})}
	tlsServer := &http.Server{
		Handler:   http.HandlerFunc(s.serve),
		TLSConfig: &tls.Config{GetCertificate: s.certificateAuthority.issueCertificate},
		ErrorLog:  log.New(io.Discard, "", 0), // some tests expect TLS handshake failures
	}
	go func() { _ = tlsServer.ServeTLS(s.tunnelListener, "", "") }() // until it is closed
	t.Cleanup(func() {
		tlsServer.Close()
		s.tunnelListener.Close()
		s.proxy.Close()
	})
	return s
}

func (s *Server) requireNoError(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("GitHub fake: %v", err)
	}
}

// CertFile is the certificate that clients must trust.
func (s *Server) CertFile() string { return filepath.Join(s.dir, "ca.pem") }

// MirrorDir is the directory of the public repositories, usable as GHA_MIRROR.
func (s *Server) MirrorDir() string { return filepath.Join(s.dir, "public") }

// Env returns the variables that send a program's requests here, and nowhere else.
func (s *Server) Env() []string {
	env := []string{"SSL_CERT_FILE=" + s.CertFile(), "NODE_EXTRA_CA_CERTS=" + s.CertFile(), "GHA_MIRROR="}
	for _, name := range []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"} {
		env = append(env, name+"="+s.proxy.URL)
	}
	return append(env, "NO_PROXY=127.0.0.1,localhost", "no_proxy=127.0.0.1,localhost")
}

// Client returns a client that goes through the proxy and trusts the fake.
func (s *Server) Client() *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(s.certificateAuthority.certificate)
	proxy := &url.URL{Scheme: "http", Host: s.proxy.Listener.Addr().String()}
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	return &http.Client{Transport: transport}
}

// Handle registers a handler. The pattern is that of [http.ServeMux] and must
// have a host, as in "GET nodejs.org/dist/".
func (s *Server) Handle(pattern string, handler http.Handler) {
	fields := strings.Fields(pattern)
	host, _, _ := strings.Cut(fields[len(fields)-1], "/")
	s.mux.Handle(pattern, handler)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts[host] = true
}

// RejectedHosts returns the addresses of the proxy requests that were rejected.
func (s *Server) RejectedHosts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rejectedHosts)
}

func (s *Server) allowTunnel(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	host, isTLS := strings.CutSuffix(r.Host, ":443")
	isAllowed := r.Method == http.MethodConnect && isTLS && s.hosts[strings.ToLower(host)]
	if !isAllowed {
		s.rejectedHosts = append(s.rejectedHosts, r.Host)
	}
	return isAllowed
}

func (s *Server) serveConnect(w http.ResponseWriter, r *http.Request) {
	if !s.allowTunnel(r) {
		http.Error(w, "the fake does not serve "+r.Host, http.StatusForbidden)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // the TLS handshake fails if the client has disconnected
	select {
	case s.tunnelListener.conns <- conn:
	case <-s.tunnelListener.closed:
		conn.Close()
	}
}

// tunnelListener is a listener whose connections are those that the proxy accepted.
type tunnelListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *tunnelListener) Addr() net.Addr { return l.addr }

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}
