package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/conformance/harness"
)

// measureContainerSteps measures wall time, since most of the work is done by Podman's daemons.
func measureContainerSteps(b *testing.B) {
	if os.Getenv("PODMAN_TEST_EXEC") == "" {
		harness.SkipOrFail(b, `containers need rootless Podman: as root, eval "$(scripts/test-images)"`)
	}
	const redis = `services: {redis: {image: localhost/redis, ports: [6379], options: --health-cmd "redis-cli ping"}}`
	measureSteps(b, "On the host", "", "")
	step := measureSteps(b, "In a job container", "container: localhost/test", "")
	measureSteps(b, "Isolated", "", "--isolate")
	measureSteps(b, "On the host, with a healthy Redis", redis, "")
	execTime := measurePodmanExec(b)
	containerTable.addRow("Podman's exec, through its API", "", formatDuration(execTime), "")
	ratio := float64(execTime) / float64(step)
	addTargetRow("A step in a job container", "30x as fast as Podman's exec", fmt.Sprintf("%.0fx", ratio), ratio >= 30)
}

// Steps print the time themselves, because the console buffers lines briefly.
const timestampCommand = `echo "at<${EPOCHREALTIME/./}>"`

var timestampPattern = regexp.MustCompile(`at<(\d+)>`)

// measureSteps runs a job of trivial steps as Podman's user, and returns the time between two of them.
func measureSteps(b *testing.B, description, keys, flags string) time.Duration {
	const count = 500
	rootDir, err := os.MkdirTemp("/tmp", "bench-") // that user cannot enter the benchmark's own directories
	harness.RequireNoError(b, err)
	defer os.RemoveAll(rootDir)
	t := newBenchmarkCaseIn(b, rootDir, map[string]string{workflow: "on: push\ndefaults: {run: {shell: bash}}\njobs:\n" +
		formatJob("job", slices.Repeat([]string{"run: " + timestampCommand}, count+1)...) + "    " + keys})
	t.MustRunShell(t.B, `cp -R "$1" ../bin && chown -R "$2" ..`, harness.GetBinDir(b), os.Getenv("PODMAN_TEST_USER"))
	line := fmt.Sprintf("%s; HOME=%s ../bin/gha run %s; %[1]s", timestampCommand, filepath.Join(rootDir, ".home"), flags)

	var startUp, step, teardown []time.Duration
	for range 7 {
		var timestamps []time.Time
		log := t.MustRunShell(t.B, os.Getenv("PODMAN_TEST_EXEC")+` bash -ec "$1"`, line)
		for _, match := range timestampPattern.FindAllStringSubmatch(log, -1) {
			microseconds, _ := strconv.ParseInt(match[1], 10, 64)
			timestamps = append(timestamps, time.UnixMicro(microseconds))
		}
		if len(timestamps) != count+3 {
			b.Fatalf("%d steps ran:\n%.2000s", len(timestamps)-2, log)
		}
		startUp = append(startUp, timestamps[1].Sub(timestamps[0]))
		step = append(step, timestamps[count+1].Sub(timestamps[1])/count)
		teardown = append(teardown, timestamps[count+2].Sub(timestamps[count+1]))
	}
	containerTable.addRow(description, formatDuration(computeMedian(startUp)), formatDuration(computeMedian(step)), formatDuration(computeMedian(teardown)))
	return computeMedian(step)
}

func computeMedian(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// measurePodmanExec times the conventional way to run a step in a container: an exec through the API, with no command-line client.
func measurePodmanExec(b *testing.B) time.Duration {
	socket := strings.TrimPrefix(os.Getenv("CONTAINER_HOST"), "unix://")
	client := http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", socket)
	}}}
	callService := func(method, path, body string) (id string) {
		request, _ := http.NewRequest(method, "http://podman/v4.0.0/libpod"+path, strings.NewReader(body))
		response, err := client.Do(request)
		harness.RequireNoError(b, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if response.StatusCode >= http.StatusBadRequest {
			b.Fatalf("%s: %s", path, text)
		}
		var created struct{ ID string }
		_ = json.Unmarshal(text, &created) // only some responses have an ID
		return created.ID
	}
	c := "/containers/" + callService(http.MethodPost, "/containers/create", fmt.Sprintf(`{"image": %q, "command": ["sleep", "600"]}`, os.Getenv("PODMAN_TEST_IMAGE")))
	defer callService(http.MethodDelete, c+"?force=true&timeout=0", "")
	callService(http.MethodPost, c+"/start", "")
	var step []time.Duration
	for range 21 {
		started := time.Now()
		id := callService(http.MethodPost, c+"/exec", `{"Cmd": ["bash", "-ec", "echo done"], "AttachStdout": true}`)
		callService(http.MethodPost, "/exec/"+id+"/start", "{}")
		step = append(step, time.Since(started))
	}
	return computeMedian(step)
}
