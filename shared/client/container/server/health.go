package server

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

// A HealthCheck is a container's health check. The server schedules it, because Podman would leave that to systemd.
type HealthCheck struct {
	Test                           []string // in Docker's form, such as {"CMD-SHELL", "true"} or {"NONE"}
	Interval, Timeout, StartPeriod time.Duration
	Retries                        int
	Ports                          []uint16 // the TCP ports on which the container is expected to listen
}

const noHealthTest = "NONE"

// ApplySpec returns c, which is an image's check, overridden by spec and completed with Docker's defaults.
func (c HealthCheck) ApplySpec(spec *containerspec.Spec) HealthCheck {
	if spec.Health.Command != "" {
		c.Test = []string{"CMD-SHELL", spec.Health.Command}
	}
	if spec.Health.Disabled || len(c.Test) == 0 {
		c.Test = []string{noHealthTest}
	}
	c.Interval = cmp.Or(spec.Health.Interval, c.Interval, 30*time.Second)
	c.Timeout = cmp.Or(spec.Health.Timeout, c.Timeout, 30*time.Second)
	c.StartPeriod = cmp.Or(spec.Health.StartPeriod, c.StartPeriod)
	c.Retries = cmp.Or(spec.Health.Retries, c.Retries, 3)
	if ports := slices.Concat(spec.Ports, spec.Exposed); len(ports) > 0 {
		c.Ports = nil
		for _, port := range ports {
			if port.Protocol == "tcp" {
				c.Ports = append(c.Ports, port.Container)
			}
		}
	}
	return c
}

// waitUntilHealthy has Docker's timeout, but polls more often.
//
// Docker runs the first check after a whole interval, and workflows rely on that: while PostgreSQL and
// MySQL initialize, a temporary server passes their usual checks over a Unix socket. So a check runs
// earlier only when all of check.Ports are open.
func waitUntilHealthy(ctx context.Context, backend Backend, id string, check HealthCheck) error {
	if check.Test[0] == noHealthTest {
		return nil
	}
	started := time.Now()
	timeout := check.StartPeriod + time.Duration(check.Retries)*check.Interval
	for failureCount := 0; ; {
		state, err := backend.InspectContainer(ctx, id)
		if err != nil {
			return err
		}
		if state.HasExited {
			return fmt.Errorf("the container exited with code %d", state.ExitCode)
		}
		if elapsed := time.Since(started); elapsed >= check.Interval || isListening(state.PID, check.Ports) {
			if backend.RunHealthCheck(ctx, id) {
				return nil
			}
			failureCount++
			if elapsed >= timeout && failureCount >= check.Retries {
				// The check's output is omitted: the engine truncates it, and a truncated secret would not be masked.
				return fmt.Errorf("the health check did not pass in %v", timeout)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(20*time.Millisecond+time.Since(started)/10, time.Second)):
		}
	}
}

// isListening reports whether ports is not empty and each is open on all addresses in the network namespace of pid.
func isListening(pid int, ports []uint16) bool {
	if len(ports) == 0 {
		return false
	}
	var openPorts []uint16
	for _, family := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, family))
		openPorts = append(openPorts, parseListeningPorts(string(table))...)
	}
	return !slices.ContainsFunc(ports, func(port uint16) bool { return !slices.Contains(openPorts, port) })
}

// parseListeningPorts returns the ports of the wildcard listeners in a socket table; see proc_net(5).
func parseListeningPorts(table string) (ports []uint16) {
	const localAddressColumn, stateColumn, listenState = 1, 3, "0A"
	for row := range strings.Lines(table) {
		if fields := strings.Fields(row); len(fields) > stateColumn && fields[stateColumn] == listenState {
			address, hexPort, _ := strings.Cut(fields[localAddressColumn], ":")
			if port, err := strconv.ParseUint(hexPort, 16, 16); err == nil && strings.Trim(address, "0") == "" {
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}
