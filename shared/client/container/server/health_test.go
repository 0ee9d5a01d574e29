package server

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

// A healthStub is a backend with one container, whose state and health are fixed.
type healthStub struct {
	Backend
	state     ContainerState
	isHealthy bool
}

func (s healthStub) InspectContainer(context.Context, string) (ContainerState, error) {
	return s.state, nil
}
func (s healthStub) RunHealthCheck(context.Context, string) bool { return s.isHealthy }

func TestWaitUntilHealthy(t *testing.T) {
	health := containerspec.Health{Command: "check", Interval: 10 * time.Second, StartPeriod: 5 * time.Second, Retries: 2}
	for name, test := range map[string]struct {
		backend         healthStub
		health          containerspec.Health
		expectedError   string
		expectedElapsed time.Duration // on the fake clock
	}{
		"no check":  {healthStub{}, containerspec.Health{}, "<nil>", 0},
		"healthy":   {healthStub{isHealthy: true}, health, "<nil>", 10 * time.Second},
		"unhealthy": {healthStub{}, health, "the health check did not pass in 25s", 25 * time.Second},
		"exited":    {healthStub{state: ContainerState{HasExited: true, ExitCode: 3}}, health, "the container exited with code 3", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			started := time.Now()
			err := waitUntilHealthy(t.Context(), test.backend, "id", HealthCheck{}.ApplySpec(&containerspec.Spec{Health: test.health}))
			if elapsed := time.Since(started).Truncate(time.Second); fmt.Sprint(err) != test.expectedError || elapsed != test.expectedElapsed {
				t.Errorf("%s: expected %s after %v, got %v after %v", name, test.expectedError, test.expectedElapsed, err, elapsed)
			}
		})
	}
}

func TestHealthCheck_SpecOverridesImageAndDefaults(t *testing.T) {
	image := HealthCheck{Test: []string{"CMD", "image"}, Interval: time.Second, Timeout: time.Minute, Ports: []uint16{80}}
	actual := image.ApplySpec(&containerspec.Spec{
		Health: containerspec.Health{Interval: 2 * time.Second},
		Ports:  []containerspec.Port{{Container: 53, Protocol: "udp"}, {Container: 8080, Protocol: "tcp"}},
	})
	expected := HealthCheck{Test: image.Test, Interval: 2 * time.Second, Timeout: time.Minute, Retries: 3, Ports: []uint16{8080}}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}

func TestParseListeningPorts_SkipsLoopbackAndConnections(t *testing.T) {
	const table = "sl local_address rem_address st\n0: 00000000:1538 00000000:0000 0A\n1: 0100007F:0050 00000000:0000 0A\n2: 00000000:0051 0100007F:0001 01\n"
	if diff := cmp.Diff([]uint16{5432}, parseListeningPorts(table)); diff != "" {
		t.Error(diff)
	}
}
