package grouplock_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gha-project/gha/shared/backend/local/grouplock"
	"github.com/gha-project/gha/shared/execution/scheduler"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

// A fakeRun has its own lock file descriptors, so two of them conflict like two processes.
type fakeRun struct {
	locker *grouplock.Locker
	log    []string
}

func newFakeRun(dir, owner string) *fakeRun {
	run := &fakeRun{}
	run.locker = grouplock.New(grouplock.Options{
		Dir: dir, Owner: owner,
		IdentifyRepository: func(event *stream.Event) string { return event.Repository },
		Logf:               func(format string, args ...any) { run.log = append(run.log, fmt.Sprintf(format, args...)) },
	})
	return run
}

func newRequest(repository, group string, reserved ...string) scheduler.GroupRequest {
	return scheduler.GroupRequest{Event: &stream.Event{Repository: repository}, Entered: []*workflow.Concurrency{{Group: group}}, Reserved: reserved}
}

func (r *fakeRun) mustAcquire(t *testing.T, request scheduler.GroupRequest) (context.Context, func()) {
	t.Helper()
	ctx, release, err := r.locker.Acquire(t.Context(), request, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return ctx, release
}

// isBlocked reports whether request is still waiting after a second.
func (r *fakeRun) isBlocked(t *testing.T, request scheduler.GroupRequest) bool {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, release, err := r.locker.Acquire(ctx, request, func() {})
	if err == nil {
		release()
	} else if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	return err != nil
}

func TestAcquire_BlocksOnlyConflictingRequests(t *testing.T) {
	withUnknownGroups := func(request scheduler.GroupRequest) scheduler.GroupRequest {
		request.HasUnknownGroups = true
		return request
	}
	for name, test := range map[string]struct {
		request  scheduler.GroupRequest
		expected bool
	}{
		"same group":       {newRequest("a/b", "DEPLOY"), true},
		"reserved by them": {newRequest("a/b", "inner"), true},
		"reserved by us":   {newRequest("a/b", "other", "deploy"), true},
		"unknown groups":   {withUnknownGroups(newRequest("a/b", "other")), true},
		"other group":      {newRequest("a/b", "other"), false},
		"other repository": {withUnknownGroups(newRequest("a/c", "deploy")), false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				holder, other := newFakeRun(dir, "holder"), newFakeRun(dir, "other")
				_, release := holder.mustAcquire(t, withUnknownGroups(newRequest("a/b", "deploy", "inner")))
				if holder.isBlocked(t, test.request) {
					t.Error("expected a run not to wait for itself")
				}
				if actual := other.isBlocked(t, test.request); actual != test.expected {
					t.Errorf("expected blocked=%t, got %t", test.expected, actual)
				}
				release()
				if other.isBlocked(t, test.request) {
					t.Error("expected no wait after the release")
				}
				if entries, _ := os.ReadDir(dir); len(entries) != 1 {
					t.Errorf("expected only directory.lock to remain, got %v", entries)
				}
			})
		})
	}
}

func TestAcquire_HoldsNothingWhileWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		holder, waiter := newFakeRun(dir, "process 1"), newFakeRun(dir, "process 2")
		_, release := holder.mustAcquire(t, newRequest("a/b", "red"))
		done := make(chan struct{})
		go func() {
			defer close(done)
			if waiter.isBlocked(t, newRequest("a/b", "blue", "red")) {
				t.Error("expected the waiter to get both groups")
			}
		}()
		time.Sleep(550 * time.Millisecond)
		if holder.isBlocked(t, newRequest("a/b", "blue")) {
			t.Error("expected the waiter not to hold blue")
		}
		release()
		<-done
		if expected := `waiting for concurrency group "red", held by process 1`; len(waiter.log) != 1 || waiter.log[0] != expected {
			t.Errorf("expected %q once, got %q", expected, waiter.log)
		}
	})
}

func TestAcquire_CancelInProgressSupersedesOlderRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		olderCtx, releaseOlder := newFakeRun(dir, "older").mustAcquire(t, newRequest("a/b", "deploy"))
		context.AfterFunc(olderCtx, releaseOlder)
		request := newRequest("a/b", "deploy")
		request.Entered[0].CancelInProgress = true
		newerCtx, releaseNewer := newFakeRun(dir, "newer").mustAcquire(t, request)
		defer releaseNewer()
		time.Sleep(time.Second)
		if reason := stream.AsJobError(context.Cause(olderCtx), "").Reason; reason != stream.ReasonSuperseded || newerCtx.Err() != nil {
			t.Errorf("expected only the older run to be superseded, got reason %q and newer error %v", reason, newerCtx.Err())
		}
	})
}

func TestAcquire_FailsWithoutLockDirectory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{"", file} {
		_, _, err := newFakeRun(dir, "").locker.Acquire(t.Context(), newRequest("a/b", "deploy"), func() {})
		if err == nil || stream.AsJobError(err, "").Reason != stream.ReasonOutage || !strings.Contains(err.Error(), `lock concurrency group "deploy"`) {
			t.Errorf("directory %q: expected an outage that names the group, got %v", dir, err)
		}
	}
}
