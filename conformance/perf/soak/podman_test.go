//go:build linux

package soak_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

var podmanClient = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
	return net.Dial("unix", strings.TrimPrefix(os.Getenv("CONTAINER_HOST"), "unix://"))
}}}

// A podmanObject is a container, a volume, a network or an image.
type podmanObject struct {
	ID, Name, State string
	Anonymous       bool
	RepoTags        []string
	Labels          map[string]string
}

func sendPodmanRequest(method, path string) (objects []podmanObject, err error) {
	request, err := http.NewRequest(method, "http://podman/v5.0.0/libpod/"+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := podmanClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && method == http.MethodGet && json.Unmarshal(text, &objects) != nil {
		err = fmt.Errorf("%s: %s", path, text)
	}
	return objects, err
}

// findLeakedPodmanObjects allows for other batches and suites that use the service. An object with a job's
// label is theirs only if that job has a network outside this sandbox. An unlabelled one is a leak if it persists.
func (s *sandbox) findLeakedPodmanObjects() (found []string) {
	if !s.containers {
		return nil
	}
	listObjects := func(path string) []podmanObject {
		objects, err := sendPodmanRequest(http.MethodGet, path)
		if err != nil {
			found = append(found, err.Error())
		}
		return objects
	}
	containers, volumes := listObjects("containers/json?all=true&external=true"), listObjects(`volumes/json?filters={"dangling":["true"]}`)
	isForeign := map[string]bool{}
	for _, n := range listObjects("networks/json") {
		isForeign[n.Name] = !strings.HasPrefix(n.Labels["gha.dir"], s.RootDir)
		if !isForeign[n.Name] {
			found = append(found, "leaked network "+n.Name)
		}
	}
	for _, c := range containers {
		if job := c.Labels["gha.job"]; job != "" && !isForeign[job] || c.State == "storage" {
			found = append(found, "leaked container "+c.ID)
		}
	}
	for _, v := range volumes {
		if job := v.Labels["gha.job"]; job != "" && !isForeign[job] || v.Anonymous {
			found = append(found, "leaked volume "+v.Name)
		}
	}
	for _, image := range listObjects("images/json?all=true") {
		if image.Labels["soak"] == s.RootDir && (len(image.RepoTags) != 1 || !strings.HasPrefix(image.RepoTags[0], "localhost/gha-action:")) {
			found = append(found, fmt.Sprint("leaked image ", image.ID, image.RepoTags))
		}
	}
	return found
}

// removeImages removes the batch's built actions, which gha keeps for the next run.
func (s *sandbox) removeImages() {
	images, _ := sendPodmanRequest(http.MethodGet, "images/json?all=true")
	for _, image := range images {
		if image.Labels["soak"] == s.RootDir {
			_, _ = sendPodmanRequest(http.MethodDelete, "images/"+image.ID)
		}
	}
}

func TestPodmanLeakCheck_DetectsInjectedObjects(t *testing.T) {
	harness.RunAsPodmanUser(t, func(t *testing.T) {
		dir := t.TempDir()
		sandboxEnv := &sandbox{scenario: &scenario{containers: true}, Env: &harness.Env{RootDir: dir, WorkDir: dir}}
		runShell := func(line string) string {
			out, status := harness.RunShell(t, sandboxEnv.WorkDir, nil, line)
			if status != 0 {
				t.Fatal(out)
			}
			return strings.TrimSpace(out)
		}
		for kind, create := range map[string]string{
			"network":   "podman network create --label gha.dir=$PWD/job",
			"container": "podman create --label gha.job=gone localhost/test",
			"volume":    "podman volume create --label gha.job=gone",
			"image":     `touch file; tar -c file | podman import -q -c "LABEL soak=$PWD" - | cut -d: -f2`,
		} {
			id := runShell(create)
			if found := strings.Join(sandboxEnv.findLeakedPodmanObjects(), "\n"); !strings.Contains(found, "leaked "+kind+" "+id) {
				t.Errorf("expected a leak of %s %s, got %q", kind, id, found)
			}
			runShell("podman " + kind + " rm " + id)
		}
	})
}
