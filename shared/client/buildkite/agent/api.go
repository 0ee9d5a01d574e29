package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// ErrNoJobAPI means that the agent gave the job no Job API socket.
var ErrNoJobAPI = errors.New("the agent's Job API is turned off")

// Post sends one request to the Agent API, at path below the job's URL. body and result are
// encoded as JSON, and may be nil. If ctx has no deadline, the timeout is 15 seconds.
func (c *Client) Post(ctx context.Context, path string, body, result any) error {
	return c.postToResource(ctx, "jobs/"+url.PathEscape(c.JobID), path, body, result)
}

func (c *Client) postToResource(ctx context.Context, resource, path string, body, result any) error {
	request := jsonRequest{
		method:        http.MethodPost,
		url:           strings.TrimSuffix(c.endpoint, "/") + "/" + resource + "/" + path,
		authorization: "Token " + c.accessToken,
	}
	if err := request.send(ctx, body, result); err != nil {
		return fmt.Errorf("the Agent API's %s: %w", path, err)
	}
	return nil
}

// GetStepAttribute returns an attribute of the step stepKey, such as "command" or "outcome".
// If there is no such step, the error's [GetStatusCode] is 404.
func (c *Client) GetStepAttribute(ctx context.Context, stepKey, attribute string) (string, error) {
	body := struct {
		Attribute string `json:"attribute"`
		BuildID   string `json:"build_id"`
	}{attribute, c.BuildID}
	var response struct {
		Output string `json:"output"`
	}
	err := RetryTransient(ctx, func() error {
		return c.postToResource(ctx, "steps/"+url.PathEscape(stepKey), "export", body, &response)
	})
	return response.Output, err
}

type metaDataEntry struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
}

// PollMetaData returns the build's meta-data value for key, or "". It makes one attempt and starts no process.
func (c *Client) PollMetaData(ctx context.Context, key string) (string, error) {
	var entry metaDataEntry
	err := c.Post(ctx, "data/get", metaDataEntry{Key: key}, &entry)
	if GetStatusCode(err) == http.StatusNotFound {
		return "", nil
	}
	return entry.Value, err
}

// PostMetaData sets a meta-data value of the build without starting a process.
func (c *Client) PostMetaData(ctx context.Context, key, value string) error {
	return RetryTransient(ctx, func() error { return c.Post(ctx, "data/set", metaDataEntry{key, value}, nil) })
}

// Redact makes the agent mask value in the rest of the job's log. A multi-line value matches only as a whole.
func (c *Client) Redact(ctx context.Context, value string) error {
	if c.jobAPISocket == "" {
		return ErrNoJobAPI
	}
	dialSocket := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", c.jobAPISocket)
	}
	request := jsonRequest{
		method:        http.MethodPost,
		url:           "http://job/api/current-job/v0/redactions",
		authorization: "Bearer " + c.jobAPIToken,
		transport:     &http.Transport{DisableKeepAlives: true, DialContext: dialSocket},
	}
	err := request.send(ctx, map[string]string{"redact": value}, nil)
	if statusErr, ok := errors.AsType[*StatusError](err); ok {
		statusErr.Message = "" // it may contain value
	}
	if err != nil {
		return fmt.Errorf("the Job API: %w", err)
	}
	return nil
}
