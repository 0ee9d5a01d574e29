// Package sources_test tests locking, checkout and Node.js downloads against the GitHub fake.
package sources_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/fakes/github"
	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/client/source"
	"github.com/gha-project/gha/shared/compiler/lock"
	"github.com/gha-project/gha/shared/compiler/parse"
	"github.com/gha-project/gha/shared/model/stream"
)

const actionMetadata = "runs: {using: node24, main: index.js}\n"

// newStore returns a store whose only network is the fake.
func newStore(t testing.TB, server *github.Server, options source.Options) *source.Store {
	if options.Transport == nil {
		options.Transport = server.Client().Transport
	}
	if options.CacheDir == "" {
		options.CacheDir = t.TempDir()
	}
	store := source.NewStore(options)
	t.Cleanup(func() { harness.RequireNoError(t, store.Close()) })
	return store
}

func assertErrorKind(t *testing.T, err error, kind source.ErrorKind, text string) {
	t.Helper()
	if sourceErr, ok := errors.AsType[*source.Error](err); !ok || sourceErr.Kind != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("expected a %s error with %q, got %#v: %v", kind, text, err, err)
	}
}

// createRepository creates a local repository with one job for each of uses.
func createRepository(t testing.TB, uses ...string) string {
	dir := t.TempDir()
	harness.RequireNoError(t, os.MkdirAll(filepath.Join(dir, ".github", "workflows"), 0o755))
	harness.RequireNoError(t, os.WriteFile(filepath.Join(dir, ".github", "workflows", "ci.yml"), []byte(harness.FormatWorkflowUsing(uses...)), 0o644))
	return dir
}

func lockRepository(t testing.TB, dir string, options lock.Options) *stream.Stream {
	locked := stream.New(dir)
	parse.Run(locked, parse.FindTargets(dir, nil))
	options.Resolve = true
	harness.RequireNoError(t, lock.Run(t.Context(), locked, options))
	return locked
}

func TestStore_ResolvesRefs(t *testing.T) {
	server := github.Start(t)
	repo := server.CreatePublicRepository("acme/tool")
	commit := func(branch string) string {
		return repo.Commit(branch, github.Files{"action.yml": actionMetadata, "on": branch})
	}
	old, main, branch, slashed := commit("main"), commit("main"), commit("v1"), commit("release/v2")
	repo.SetTag("v1", old)
	repo.SetTag("v1.1", main)
	tagObject := repo.SetAnnotatedTag("v3", slashed)
	server.Redirect("acme/renamed", repo.URL())
	store := newStore(t, server, source.Options{})
	for ref, expected := range map[string]string{
		"main": main, "v1": old, "refs/heads/v1": branch, "heads/v1": branch, "release/v2": slashed, "v3": slashed,
		old: old, strings.ToUpper(old): old, tagObject: slashed, "HEAD": main,
	} {
		for _, name := range []string{"acme/tool", "acme/renamed"} {
			if actual, err := store.Open(t.Context(), source.Request{Repository: name, Ref: ref}); err != nil || actual.Commit != expected {
				t.Errorf("%s@%s: expected %s, got %+v (error %v)", name, ref, expected, actual, err)
			}
		}
	}
	for _, ref := range []string{"v", "V1", old[:12], strings.Repeat("1", 40), repo.RunGit("", "rev-parse", "main^{tree}")} {
		_, err := store.Open(t.Context(), source.Request{Repository: "acme/tool", Ref: ref})
		assertErrorKind(t, err, source.Missing, "not found")
	}
}

func TestStore_HandlesNetworkFaults(t *testing.T) {
	isCommand := func(name string) func(github.Request) bool {
		return func(r github.Request) bool { return r.Command == name }
	}
	for name, test := range map[string]struct {
		fault        github.Fault
		expected     source.ErrorKind
		text         string
		requestCount int
	}{
		"dropped capabilities": {fault: github.Fault{Drop: true, Times: 1}, requestCount: 4},
		"dropped listing":      {fault: github.Fault{When: isCommand("ls-refs"), Drop: true, Times: 1}, requestCount: 4},
		"dropped pack":         {fault: github.Fault{When: isCommand("fetch"), Drop: true, Times: 2}, requestCount: 5},
		"bad gateway":          {fault: github.Fault{Status: http.StatusBadGateway, Times: 1}, requestCount: 4},
		"short rate limit":     {fault: github.NewRateLimitFault(1, 1), requestCount: 4},
		"long rate limit":      {github.NewRateLimitFault(0, 3600), source.Unavailable, "rate limit", 1},
		"outage":               {github.Fault{Status: http.StatusServiceUnavailable}, source.Unavailable, "503", 4},
		"forbidden":            {github.Fault{Status: http.StatusForbidden}, source.Missing, "not found", 1},
		"redirect to another host": {
			github.Fault{Status: http.StatusFound, Header: http.Header{"Location": {"https://other.invalid/x"}}},
			source.Unsafe, "redirects to", 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := github.Start(t)
			server.CreatePublicRepository("acme/tool").Commit("main", github.Files{"action.yml": actionMetadata, "index.js": generateNoise(1, 200<<10)})
			server.InjectFault(test.fault)
			_, err := newStore(t, server, source.Options{}).Open(t.Context(), source.Request{Repository: "acme/tool", Ref: "main"})
			if test.expected == "" {
				harness.RequireNoError(t, err)
			} else {
				assertErrorKind(t, err, test.expected, test.text)
			}
			if len(server.Requests()) != test.requestCount || len(server.RejectedHosts()) > 0 {
				t.Errorf("expected %d requests, got %d; refused %v", test.requestCount, len(server.Requests()), server.RejectedHosts())
			}
		})
	}
}

func TestStore_RejectsUntrustedCertificate(t *testing.T) {
	server := github.Start(t)
	client := server.Client()
	client.Transport.(*http.Transport).TLSClientConfig = github.Start(t).Client().Transport.(*http.Transport).TLSClientConfig
	_, err := newStore(t, server, source.Options{Transport: client.Transport}).Open(t.Context(), source.Request{Repository: "acme/tool", Ref: "main"})
	assertErrorKind(t, err, source.Unavailable, "certificate")
}
