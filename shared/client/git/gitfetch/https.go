package gitfetch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/base/memo"
)

type httpsTransport struct {
	client    *http.Client
	endpoints memo.Map[string, string]
}

// NewHTTPSTransport returns a transport to github.com that sends no credentials. base may be nil.
func NewHTTPSTransport(base http.RoundTripper) Transport {
	// A renamed repository redirects to its new name.
	return &httpsTransport{client: httpclient.New(httpclient.Options{Redirects: httpclient.SameOriginRedirects, Transport: base})}
}

func (t *httpsTransport) SendRequest(ctx context.Context, repository string, body []byte, read func(io.Reader) error) error {
	endpoint, err := t.endpoints.Do(ctx, strings.ToLower(repository), func() (string, error) { return t.discoverEndpoint(ctx, repository) })
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	request.Header.Set("Accept", "application/x-git-upload-pack-result")
	return t.sendHTTPRequest(request, func(response *http.Response) error { return read(response.Body) })
}

// discoverEndpoint returns the upload-pack URL of repository, after any redirect.
func (t *httpsTransport) discoverEndpoint(ctx context.Context, repository string) (endpoint string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, formatURL(repository)+"/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return "", err
	}
	err = t.sendHTTPRequest(request, func(response *http.Response) error {
		reader := bufio.NewReader(response.Body)
		lines, err := readLines(reader, "")
		if len(lines) == 1 && strings.HasPrefix(lines[0], "# service=") { // GitHub sends this first; Git does not
			lines, err = readLines(reader, "")
		}
		if err == nil && !slices.Contains(lines, "version 2") {
			return fmt.Errorf("%s does not support version 2 of Git's protocol", request.URL.Host)
		}
		finalURL := response.Request.URL
		endpoint = finalURL.Scheme + "://" + finalURL.Host + strings.TrimSuffix(finalURL.EscapedPath(), "/info/refs") + "/git-upload-pack"
		return err
	})
	return endpoint, err
}

func (t *httpsTransport) sendHTTPRequest(request *http.Request, read func(*http.Response) error) error {
	request.Header.Set("Git-Protocol", "version=2")
	request.Header.Set("User-Agent", "git/2.0 (gha)")
	err := httpclient.Download(t.client, request, read)
	if redirectErr, ok := errors.AsType[*httpclient.RedirectError](err); ok {
		return newRefusedError("the repository redirects to %s", redirectErr.Target)
	}
	if statusErr, ok := errors.AsType[*httpclient.StatusError](err); ok && !statusErr.IsTransient() {
		switch statusErr.Code {
		case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons:
			return ErrNotFound
		}
	}
	return err
}
