// Package backendtest has the contract suite for a [server.Backend], and a [Fake] that passes it.
package backendtest

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/container/server"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// RunContract tests the backend that connect returns. image must be public, have no entrypoint, and contain
// sh, echo, sleep, true and false.
func RunContract(t *testing.T, connect server.ConnectFunc, image string) {
	backend, err := connect(container.Session{Version: container.ProtocolVersion})
	requireNoError(t, err)
	defer backend.Close()
	pulled, err := backend.PullImage(t.Context(), container.Pull{Image: image}, io.Discard)
	requireNoError(t, err)

	c := contract{backend, image, pulled.ID}
	t.Run("ListNetworks_ReturnsStoredFields", c.testNetworkFields)
	t.Run("PullImage_NamesMissingImage", c.testMissingImage)
	t.Run("BuildImage_UsesOnlyAllowedImages", c.testAllowedImages)
	t.Run("Container_ReportsExitAndLogs", c.testExitAndLogs)
	t.Run("RunHealthCheck_ReportsResult", c.testHealthCheck)
	t.Run("WaitForExit_StopsOnCancellation", c.testWaitCancellation)
	t.Run("RemoveJobResources_KeepsOtherJobs", c.testJobRemoval)
}

type contract struct {
	backend        server.Backend
	image, imageID string
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("expected an error that contains %q, got %v", expected, err)
	}
}

// createJob creates a network that is removed, with its containers, when the test ends.
func (c contract) createJob(t *testing.T) server.Network {
	network := server.Network{Name: "gha-" + strings.ToLower(rand.Text()[:12]), Owner: "contract test", Dir: "/job dir", KeepDir: true}
	requireNoError(t, c.backend.CreateNetwork(t.Context(), network))
	t.Cleanup(func() {
		ctx := context.Background()
		requireNoError(t, errors.Join(c.backend.RemoveJobResources(ctx, network.Name), c.backend.RemoveNetwork(ctx, network.Name)))
		if networks, err := c.backend.ListNetworks(ctx); err != nil || slices.Contains(networks, network) {
			t.Errorf("expected no network %s after its removal, got %v, %v", network.Name, networks, err)
		}
	})
	return network
}

func (c contract) startContainer(t *testing.T, job, healthCommand string, command ...string) (id string) {
	spec := &containerspec.Spec{Image: c.imageID, Command: command, Health: containerspec.Health{Command: healthCommand}}
	started, check, err := c.backend.StartContainer(t.Context(), job, container.Start{Spec: spec})
	requireNoError(t, err)
	if healthCommand != "" && !slices.Contains(check.Test, healthCommand) {
		t.Errorf("expected the health check %q, got %q", healthCommand, check.Test)
	}
	return started.ID
}

func (c contract) testNetworkFields(t *testing.T) {
	expected := c.createJob(t)
	if networks, err := c.backend.ListNetworks(t.Context()); !slices.Contains(networks, expected) {
		t.Errorf("expected %+v in the list, got %+v, %v", expected, networks, err)
	}
}

func (c contract) testMissingImage(t *testing.T) {
	_, err := c.backend.PullImage(t.Context(), container.Pull{Image: c.image + "-missing"}, io.Discard)
	assertErrorContains(t, err, c.image+"-missing")
}

func (c contract) testAllowedImages(t *testing.T) {
	build := container.Build{Root: t.TempDir(), Dockerfile: "Dockerfile", AllowedImages: []string{}}
	requireNoError(t, os.WriteFile(filepath.Join(build.Root, build.Dockerfile), []byte("FROM "+c.image+"\nENV A=1\n"), 0o600))
	_, err := c.backend.BuildImage(t.Context(), build, io.Discard)
	assertErrorContains(t, err, "was not checked against the policy")

	build.AllowedImages = []string{c.image}
	if image, err := c.backend.BuildImage(t.Context(), build, io.Discard); err != nil || image.ID == "" {
		t.Errorf("expected an image, got %+v, %v", image, err)
	}
}

func (c contract) testExitAndLogs(t *testing.T) {
	id := c.startContainer(t, c.createJob(t).Name, "", "echo", "hello")
	requireNoError(t, c.backend.WaitForExit(t.Context(), id))
	if state, err := c.backend.InspectContainer(t.Context(), id); !state.HasExited || state.ExitCode != 0 {
		t.Errorf("expected exit code 0, got %+v, %v", state, err)
	}
	var logs strings.Builder
	if err := c.backend.CopyLogs(t.Context(), id, &logs); err != nil || logs.String() != "hello\n" {
		t.Errorf("expected the logs %q, got %q, %v", "hello\n", logs.String(), err)
	}
	for range 2 { // removal is idempotent
		requireNoError(t, c.backend.RemoveContainer(t.Context(), id))
	}
}

func (c contract) testHealthCheck(t *testing.T) {
	job := c.createJob(t).Name
	for command, expected := range map[string]bool{"true": true, "false": false} {
		if actual := c.backend.RunHealthCheck(t.Context(), c.startContainer(t, job, command, "sleep", "300")); actual != expected {
			t.Errorf("health check %q: expected %v, got %v", command, expected, actual)
		}
	}
}

func (c contract) testWaitCancellation(t *testing.T) {
	id := c.startContainer(t, c.createJob(t).Name, "", "sleep", "300")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.backend.WaitForExit(ctx, id); !errors.Is(err, context.Canceled) {
		t.Errorf("expected %v, got %v", context.Canceled, err)
	}
}

func (c contract) testJobRemoval(t *testing.T) {
	job, otherJob := c.createJob(t).Name, c.createJob(t).Name
	id, otherID := c.startContainer(t, job, "", "sleep", "300"), c.startContainer(t, otherJob, "", "sleep", "300")
	assertErrorContains(t, c.backend.RemoveNetwork(t.Context(), job), job)

	requireNoError(t, c.backend.RemoveJobResources(t.Context(), job))
	_, err := c.backend.InspectContainer(t.Context(), id)
	assertErrorContains(t, err, "no such container")
	if state, err := c.backend.InspectContainer(t.Context(), otherID); err != nil || state.HasExited {
		t.Errorf("expected the other job's container to be running, got %+v, %v", state, err)
	}
}
