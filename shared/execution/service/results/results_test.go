package results_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/execution/service/results"
	"github.com/gha-project/gha/shared/execution/service/results/artifact"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
)

const artifacts = "/twirp/github.actions.results.api.v1.ArtifactService/"

// A testClient is a running service and a client for it.
type testClient struct {
	*results.Service
	t        testing.TB
	warnings chan string
}

func startService(t testing.TB, dir string, mode cache.Mode, store cache.Store) *testClient {
	set, _ := artifact.NewSet(artifact.NewDir(dir, "ci.yml", time.Hour), nil)
	access := cache.Access{Mode: mode, Scopes: []string{"main"}}
	if store == nil {
		store = &cache.Dir{Root: dir, Limit: 1 << 40, Access: access}
	}
	j := &testClient{t: t, warnings: make(chan string, 10)}
	var err error
	j.Service, err = results.Start(results.Options{Artifacts: set, Cache: store, Access: access, Warn: func(m string) { j.warnings <- m }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	return j
}

type fields = map[string]any

func (j *testClient) getBaseURL() string { return j.Env()["ACTIONS_RESULTS_URL"] }

// reply has the fields of every reply.
type reply struct {
	OK        bool        `json:"ok"`
	ID        twirp.Int64 `json:"artifact_id"`
	Upload    string      `json:"signed_upload_url"`
	Artifact  string      `json:"signed_url"`
	Cache     string      `json:"signed_download_url"`
	Message   string      `json:"message"`
	Artifacts []fields    `json:"artifacts"`
}

func (j *testClient) tryCall(route string, request fields) (response reply, err error) {
	err = twirp.Call(j.t.Context(), http.DefaultClient, j.getBaseURL()+route, j.Token(), request, &response)
	return response, err
}

func (j *testClient) mustCall(route string, request fields) reply {
	j.t.Helper()
	response, err := j.tryCall(route, request)
	if err != nil {
		j.t.Fatal(err)
	}
	return response
}

// sendBlobRequest returns the status and the body of a blob call.
func (j *testClient) sendBlobRequest(method, url, body string) string {
	request, _ := http.NewRequestWithContext(j.t.Context(), method, url, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		j.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected %q", err, expected)
	}
}

var entry = fields{"key": "k", "version": "v"}

func TestService_CreatesNoFileWithoutUpload(t *testing.T) {
	dir := t.TempDir()
	j := startService(t, dir, cache.Write, nil)
	j.mustCall(artifacts+"ListArtifacts", fields{})
	j.mustCall(cache.FindRoute, entry)
	j.Close()
	if remaining, _ := os.ReadDir(dir); len(remaining) > 0 {
		t.Error(remaining)
	}
}

func TestService_RejectsForeignTokenAndSignature(t *testing.T) {
	a, b := startService(t, t.TempDir(), cache.Write, nil), startService(t, t.TempDir(), cache.Write, nil)
	err := twirp.Call(t.Context(), http.DefaultClient, a.getBaseURL()+cache.FindRoute, b.Token(), entry, &reply{})
	assertErrorContains(t, err, "401 Unauthorized")

	first, _, _ := strings.Cut(a.mustCall(cache.CreateRoute, entry).Upload, "?")
	second := a.mustCall(artifacts+"CreateArtifact", fields{"name": "a"}).Upload
	_, signature, _ := strings.Cut(second, "?")
	for _, actual := range []string{a.sendBlobRequest("PUT", first, "x"), a.sendBlobRequest("PUT", first+"?"+signature, "x"), a.sendBlobRequest("GET", second, "")} {
		if !strings.HasPrefix(actual, "403 ") {
			t.Error(actual)
		}
	}
}

func TestService_DiscardsUnfinishedUploads(t *testing.T) {
	dir := t.TempDir()
	j := startService(t, dir, cache.Write, nil)
	for _, name := range []string{"short", "abandoned", "abandoned"} {
		j.sendBlobRequest("PUT", j.mustCall(artifacts+"CreateArtifact", fields{"name": name}).Upload, "abc")
		j.sendBlobRequest("PUT", j.mustCall(cache.CreateRoute, fields{"key": name, "version": "v"}).Upload, "abc")
	}
	_, err := j.tryCall(artifacts+"FinalizeArtifact", fields{"name": "short", "size": "4"})
	assertErrorContains(t, err, "expected 4 bytes, got 3")
	_, err = j.tryCall(cache.CommitRoute, fields{"key": "short", "version": "v", "size_bytes": "4"})
	assertErrorContains(t, err, "expected 4 bytes, got 3")

	listed, changes := j.mustCall(artifacts+"ListArtifacts", fields{}).Artifacts, j.Close()
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	if len(listed)+len(changes)+len(files) > 0 {
		t.Error(listed, changes, files)
	}
}

func TestFinalizeArtifact_IsIdempotent(t *testing.T) {
	j := startService(t, t.TempDir(), cache.Write, nil)
	j.sendBlobRequest("PUT", j.mustCall(artifacts+"CreateArtifact", fields{"name": "a"}).Upload, "abc")
	request := fields{"name": "a", "size": 3}
	first, second := j.mustCall(artifacts+"FinalizeArtifact", request), j.mustCall(artifacts+"FinalizeArtifact", request)
	changes := j.Close()
	if first.ID != second.ID || len(changes) != 1 || changes[0].Digest.Abbreviate() != "sha256:ba7816bf8f01" {
		t.Error(first, second, changes)
	}
}

func TestService_EnforcesCacheMode(t *testing.T) {
	actual := map[cache.Mode]string{}
	for _, mode := range []cache.Mode{cache.None, cache.Read, cache.Write, cache.WriteOnly} {
		j := startService(t, t.TempDir(), mode, nil)
		_, err := j.tryCall(cache.FindRoute, entry)
		actual[mode] = fmt.Sprintf("%.32v|%.18s", err, j.mustCall(cache.CreateRoute, entry).Message)
	}
	const read, write = "403 Forbidden: cache read denied", "cache write denied"
	expected := map[cache.Mode]string{cache.None: read + "|" + write, cache.Read: "<nil>|" + write, cache.Write: "<nil>|", cache.WriteOnly: read + "|"}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

// The upstream cache service is a second instance of ours.
func TestRemoteCache_HidesUpstreamURLs(t *testing.T) {
	upstream := startService(t, t.TempDir(), cache.Write, nil)
	renew := func(context.Context) (string, error) { return upstream.Token(), nil }
	j := startService(t, t.TempDir(), cache.Write, &cache.Remote{URL: upstream.getBaseURL(), Token: "expired", Renew: renew})
	upload := j.mustCall(cache.CreateRoute, entry).Upload
	j.sendBlobRequest("PUT", upload+"&comp=block&blockid=Yg%2B%3D", "def")
	j.sendBlobRequest("PUT", upload+"&comp=block&blockid=YQ%2B%3D", "abc")
	j.sendBlobRequest("PUT", upload+"&comp=blocklist", "<BlockList><Latest>YQ+=</Latest><Uncommitted>Yg+=</Uncommitted></BlockList>")
	j.mustCall(cache.CommitRoute, fields{"key": "k", "version": "v", "size_bytes": 6})
	download := j.mustCall(cache.FindRoute, fields{"key": "x", "restore_keys": []string{"k"}, "version": "v"}).Cache
	if actual := j.sendBlobRequest("GET", download, ""); actual != "200 abcdef" {
		t.Error(actual)
	}
	if !strings.HasPrefix(upload, j.getBaseURL()) || !strings.HasPrefix(download, j.getBaseURL()) {
		t.Errorf("the job was given %s and %s", upload, download)
	}
	_, err := j.tryCall(cache.CreateRoute, entry)
	assertErrorContains(t, err, "409 Conflict")
}

func TestService_UnavailableStorage(t *testing.T) {
	upstream := startService(t, t.TempDir(), cache.Write, nil)
	unauthorized := &cache.Remote{URL: upstream.getBaseURL(), Token: "expired", Renew: func(context.Context) (string, error) { return "", errors.New("no token") }}
	for _, store := range []cache.Store{nil, unauthorized} {
		j := startService(t, os.DevNull, cache.Write, store)
		if j.mustCall(cache.FindRoute, entry).OK || j.mustCall(cache.CreateRoute, entry).OK || len(j.warnings) == 0 {
			t.Errorf("%T: no miss, or no warning", store)
		}
		_, err := j.tryCall(artifacts+"CreateArtifact", fields{"name": "a"})
		assertErrorContains(t, err, `412 Precondition Failed: artifact "a"`)
	}
}

func TestService_RejectsInvalidRequests(t *testing.T) {
	j := startService(t, t.TempDir(), cache.Write, nil)
	j.mustCall(artifacts+"CreateArtifact", fields{"name": "open"})
	for _, c := range []struct {
		route    string
		request  fields
		expected string
	}{
		{artifacts + "CreateArtifact", fields{"name": "../x"}, "400 Bad Request: artifact name"},
		{artifacts + "CreateArtifact", fields{"name": "a", "mime_type": "a\r\nb: c"}, "is not a media type"},
		{artifacts + "CreateArtifact", fields{"name": 1}, `within "/name"`},
		{artifacts + "FinalizeArtifact", fields{"name": "open", "hash": "md5:00"}, "is not a SHA-256 digest"},
		{artifacts + "FinalizeArtifact", fields{"name": "other"}, "404 Not Found"},
		{artifacts + "GetSignedArtifactURL", fields{"name": "open"}, "404 Not Found"},
		{artifacts + "MigrateArtifact", fields{}, "does not serve"},
		{cache.CreateRoute, fields{"key": "k"}, "needs a key and a version"},
		{cache.CreateRoute, fields{"key": strings.Repeat("k", 513), "version": "v"}, "at most 512 characters"},
		{cache.FindRoute, fields{"key": "k", "version": "v", "restore_keys": make([]string, 11)}, "at most 10"},
		{cache.CommitRoute, entry, "404 Not Found"},
		{"_apis/artifactcache/caches", entry, "410 Gone"},
	} {
		_, err := j.tryCall(c.route, c.request)
		assertErrorContains(t, err, c.expected)
	}
}
