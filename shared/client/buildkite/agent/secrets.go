package agent

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/shared/client/buildkite/agentcli"
)

const maxConcurrentSecretCommands = 4

var secretNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z][A-Z0-9_]{0,254}$`) })

// IsSecretName reports whether name, in upper case, is a valid key of a Buildkite secret.
func IsSecretName(name string) bool {
	return secretNamePattern().MatchString(name) && !strings.HasPrefix(name, "BK") && !strings.HasPrefix(name, "BUILDKITE")
}

// FetchSecrets returns the values of those upper-case names that exist and that the job may read.
// The caller must redact them.
func (c *Client) FetchSecrets(ctx context.Context, names []string) (map[string]string, error) {
	// This also keeps a name from being parsed as a flag.
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !IsSecretName(name) })
	if len(names) == 0 {
		return map[string]string{}, nil
	}
	values, err := c.runSecretGet(ctx, names)
	switch {
	case !isMissingOrDenied(err):
		return values, err
	case len(names) == 1:
		return map[string]string{}, nil
	}
	return c.fetchEachSecret(ctx, names) // one unavailable name fails the whole command
}

func (c *Client) fetchEachSecret(ctx context.Context, names []string) (map[string]string, error) {
	var mutex sync.Mutex
	values := map[string]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentSecretCommands)
	for _, name := range names {
		group.Go(func() error {
			fetched, err := c.runSecretGet(ctx, []string{name})
			if isMissingOrDenied(err) {
				return nil
			}
			mutex.Lock()
			defer mutex.Unlock()
			maps.Copy(values, fetched)
			return err
		})
	}
	return values, group.Wait()
}

func isMissingOrDenied(err error) bool {
	return GetStatusCode(err) == http.StatusNotFound || GetStatusCode(err) == http.StatusForbidden
}

func (c *Client) runSecretGet(ctx context.Context, names []string) (map[string]string, error) {
	output, err := c.Run(ctx, agentcli.Command{Args: append([]string{"secret", "get", "--format", "json", "--skip-redaction"}, names...)})
	if err != nil {
		return nil, err
	}
	var printed map[string]string
	_ = json.Unmarshal(output, &printed) // the error could quote a value, and the count below detects it
	values := map[string]string{}
	for key, value := range printed {
		if name := strings.ToUpper(key); slices.Contains(names, name) {
			values[name] = value
		}
	}
	if len(values) != len(names) {
		return nil, fmt.Errorf("buildkite-agent secret get: expected %d values, got %d", len(names), len(values))
	}
	return values, nil
}
