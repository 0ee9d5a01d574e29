// Package bugsnag sends error reports.
//
// Secret masking does not apply to HTTP requests, so a report contains only identifiers from
// the source code: type names and function names. It never contains a message, a path or a value.
package bugsnag

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/base/httpclient"
)

const (
	defaultEndpoint = "https://notify.bugsnag.com"
	payloadVersion  = "4"
	requestTimeout  = 2 * time.Second
)

// A Client sends reports to one Bugsnag project.
type Client struct {
	Key      string
	Endpoint string // empty means defaultEndpoint
	Tool     string
	Version  string
}

type (
	payload struct {
		Key      string            `json:"apiKey"`
		Notifier map[string]string `json:"notifier"`
		Events   []event           `json:"events"`
	}
	event struct {
		PayloadVersion string            `json:"payloadVersion"`
		Severity       string            `json:"severity"`
		Unhandled      bool              `json:"unhandled"`
		Context        string            `json:"context"`
		App            map[string]string `json:"app"`
		Exceptions     []exception       `json:"exceptions"`
	}
	exception struct {
		Class   string  `json:"errorClass"`
		Message string  `json:"message"`
		Stack   []frame `json:"stacktrace"`
	}
	frame struct {
		File   string `json:"file"`
		Line   int    `json:"lineNumber"`
		Method string `json:"method"`
	}
)

// FormatErrorClass returns the type of cause, which is an error or a panic value, and the types of the errors that it wraps.
func FormatErrorClass(cause any) string {
	types := []string{fmt.Sprintf("%T", cause)}
	for err, _ := cause.(error); errors.Unwrap(err) != nil; {
		err = errors.Unwrap(err)
		types = append(types, fmt.Sprintf("%T", err))
	}
	return strings.Join(types, " > ")
}

// SendReport sends class with the caller's stack, without retries. class must not contain run-time data.
func (c Client) SendReport(ctx context.Context, class string, isUnhandled bool) error {
	body, err := json.Marshal(payload{
		Key: c.Key, Notifier: map[string]string{"name": "gha", "version": c.Version, "url": "https://docs.bugsnag.com/api/error-reporting"},
		Events: []event{{
			PayloadVersion: payloadVersion, Severity: "error", Unhandled: isUnhandled, Context: c.Tool,
			App:        map[string]string{"version": c.Version, "releaseStage": "production"},
			Exceptions: []exception{{Class: class, Stack: captureStack()}},
		}},
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, cmp.Or(c.Endpoint, defaultEndpoint), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Bugsnag-Api-Key": {c.Key},
		"Bugsnag-Payload-Version": {payloadVersion}, "Bugsnag-Sent-At": {time.Now().UTC().Format(time.RFC3339)},
	}
	response, err := httpclient.New(httpclient.Options{Redirects: httpclient.NoRedirects}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return errors.New(response.Status)
	}
	return nil
}

func captureStack() (frames []frame) {
	programCounters := make([]uintptr, 64)
	callers := runtime.CallersFrames(programCounters[:runtime.Callers(3, programCounters)])
	for hasMore := true; hasMore; {
		var caller runtime.Frame
		caller, hasMore = callers.Next()
		frames = append(frames, frame{"[REDACTED]", caller.Line, caller.Function})
	}
	return frames
}
