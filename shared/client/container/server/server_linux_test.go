package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/client/container/server/backendtest"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// serveRequests runs a session with the given options and further requests, and returns the error of each final reply by ID.
func serveRequests(t *testing.T, fake *backendtest.Fake, session container.Session, requests ...container.Request) map[int]string {
	t.Helper()
	if session.Version == 0 {
		session.Version = container.ProtocolVersion
	}
	var input, output bytes.Buffer
	for _, request := range slices.Insert(requests, 0, container.Request{Open: &session}) {
		if err := json.NewEncoder(&input).Encode(request); err != nil {
			t.Fatal(err)
		}
	}
	if err := server.Serve(fake.Connect, &input, &output); err != nil {
		t.Fatal(err)
	}
	errorsByID := map[int]string{}
	for line := range bytes.Lines(output.Bytes()) {
		var reply container.Reply
		if err := json.Unmarshal(line, &reply); err != nil {
			t.Fatal(err)
		}
		errorsByID[reply.ID] = reply.Error
	}
	return errorsByID
}

// createJobDir returns a job directory, which stays locked if isLocked is true.
func createJobDir(t *testing.T, isLocked bool) string {
	dir, err := tempdir.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dir.Release)
	if !isLocked {
		dir.Release()
	}
	return dir.Path
}

func pathExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func listNetworkNames(t *testing.T, fake *backendtest.Fake) (names []string) {
	networks, _ := fake.ListNetworks(t.Context())
	for _, network := range networks {
		names = append(names, network.Name)
	}
	slices.Sort(names)
	return names
}

func TestServe_RejectsInvalidFirstRequest(t *testing.T) {
	for input, expected := range map[string]string{`{"inspect":true}`: `must be "open"`, `{"new":1}`: `unknown field "new"`} {
		err := server.Serve(backendtest.NewFake().Connect, strings.NewReader(input), new(bytes.Buffer))
		if !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: expected %q, got %v", input, expected, err)
		}
	}
}

func TestServe_RejectsSession(t *testing.T) {
	for expected, session := range map[string]container.Session{
		"install both from one release":   {Version: -1},
		"the configured limit on memory:": {Limits: containerspec.Limits{Memory: 1, Pids: 1}},
	} {
		if actual := serveRequests(t, backendtest.NewFake(), session)[0]; !strings.Contains(actual, expected) {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
}

func TestServe_RemovesJobWhenSessionEnds(t *testing.T) {
	start := container.Request{ID: 1, Start: &container.Start{Spec: &containerspec.Spec{Command: []string{"sleep"}}}}
	for name, test := range map[string]struct {
		lastRequest             container.Request
		keep, expectedDirExists bool
		expectedError           string
	}{
		"close request":      {lastRequest: container.Request{ID: 2, Close: true}, expectedDirExists: true},
		"end of input":       {lastRequest: container.Request{ID: 2}, expectedError: "the request has no operation"},
		"end of input, keep": {lastRequest: container.Request{ID: 2, Inspect: true}, keep: true, expectedDirExists: true},
	} {
		fake, dir := backendtest.NewFake(), createJobDir(t, false)
		replies := serveRequests(t, fake, container.Session{Dir: dir, Keep: test.keep}, start, test.lastRequest)
		if diff := cmp.Diff(map[int]string{0: "", 1: "", 2: test.expectedError}, replies); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if names := listNetworkNames(t, fake); names != nil || pathExists(dir) != test.expectedDirExists {
			t.Errorf("%s: expected no network and directory exists=%v, got %v and %v", name, test.expectedDirExists, names, pathExists(dir))
		}
	}
}

func TestServe_RemovesOnlyOrphanedJobs(t *testing.T) {
	const deadOwner = "earlier-boot pid:[1] 1 1"
	fake := backendtest.NewFake()
	networks := []server.Network{
		{Name: "orphan", Owner: deadOwner, Dir: createJobDir(t, false)},
		{Name: "kept-dir", Owner: deadOwner, Dir: createJobDir(t, false), KeepDir: true},
		{Name: "foreign-dir", Owner: deadOwner, Dir: t.TempDir()},
		{Name: "locked-dir", Owner: deadOwner, Dir: createJobDir(t, true)},
		{Name: "unknown-owner", Owner: "unknown", Dir: createJobDir(t, false)},
	}
	for _, network := range networks {
		if err := fake.CreateNetwork(t.Context(), network); err != nil {
			t.Fatal(err)
		}
	}
	serveRequests(t, fake, container.Session{})
	if diff := cmp.Diff([]string{"locked-dir", "unknown-owner"}, listNetworkNames(t, fake)); diff != "" {
		t.Error(diff)
	}
	for _, network := range networks {
		if expected := network.Name != "orphan"; pathExists(network.Dir) != expected {
			t.Errorf("%s: expected directory exists=%v", network.Name, expected)
		}
	}
}
