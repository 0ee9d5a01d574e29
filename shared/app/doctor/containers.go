package doctor

import (
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/config"
)

const setupGuide = "docs/guides/containers.md explains how to set up rootless Podman"

func (c *checker) checkContainers(ctx context.Context, settings *config.Config) {
	engine, err := container.Open(ctx, container.Session{Socket: settings.Containers.Socket, Offline: true})
	if err != nil {
		c.addResult(Containers, "podman", "", err, setupGuide)
		return
	}
	defer func() {
		if err := engine.Close(); err != nil {
			c.addResult(Containers, "cleanup", "", err, setupGuide)
		}
	}()
	host, err := engine.InspectHost(ctx)
	if err != nil {
		c.addResult(Containers, "podman", "", err, setupGuide)
		return
	}
	c.addResult(Containers, "podman", host.Version+" at "+engine.Socket, nil, "")
	shim, err := findStaticShim()
	c.addResult(Containers, "gha-shim", shim, err, "build it with CGO_ENABLED=0, as `make build` does")
	c.addResult(Containers, "service names", host.Network,
		checkCondition(host.DNS, "%s has no DNS server", host.Network), "install netavark and aardvark-dns")
	c.addResult(Containers, "user ids", fmt.Sprint(host.SubIDCount),
		checkCondition(!host.Rootless || host.SubIDCount >= 65536, "expected 65536 subordinate user IDs, got %d", host.SubIDCount),
		"install uidmap, give this user a range in /etc/subuid and /etc/subgid, and run `podman system migrate`")
	c.addResult(Isolation, "rootless", "yes", checkCondition(host.Rootless, "Podman runs as root"), "run gha as an ordinary user")

	level, unenforced := Optional, host.ListUnenforceable(containerspec.Limits{CPUs: 1, Memory: 1, Pids: 1})
	if len(host.ListUnenforceable(container.GetIsolationLimits(settings.Isolation))) > 0 {
		level = Isolation
	}
	c.addResult(level, "limits", strings.Join(host.CgroupControllers, ", "),
		checkCondition(unenforced == nil, "cannot enforce %s", strings.Join(unenforced, ", ")),
		"use cgroup v2 with systemd, and delegate the controllers to this user")

	images := append(slices.Collect(maps.Values(settings.Isolation.Images)), settings.Isolation.SelectImage(nil))
	slices.Sort(images)
	for _, image := range slices.Compact(images) {
		output, err := runProbe(ctx, engine, image)
		c.addImageResults(image, output, err)
	}
}

func findStaticShim() (string, error) {
	path, err := container.FindTool("gha-shim")
	if err != nil {
		return "", err
	}
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	isDynamic := slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	return path, checkCondition(!isDynamic, "%s is linked dynamically, so most images cannot run it", path)
}

// probeScript prints the tools that a runner image lacks, and then probeEndMarker.
const (
	probeEndMarker = "end-of-probe"
	probeScript    = `for tool in bash curl gh git jq node tar unzip; do command -v $tool >/dev/null || echo $tool; done
sudo -n true 2>/dev/null || echo sudo
[ "$ImageOS" ] || echo ImageOS
echo ` + probeEndMarker
)

// addImageResults records the result of running probeScript in an image.
func (c *checker) addImageResults(image, output string, probeErr error) {
	missingTools, isComplete := strings.CutSuffix(output, probeEndMarker+"\n")
	if probeErr == nil {
		probeErr = checkCondition(isComplete, "%s cannot run a shell: %s", image, output)
	}
	c.addResult(Isolation, "runner image", image, probeErr, "build or pull it: podman build -t "+config.DefaultImage+" scripts/runner-image")
	if probeErr == nil && missingTools != "" {
		c.addResult(Optional, "runner image", "", fmt.Errorf("%s lacks %s", image, strings.Join(strings.Fields(missingTools), ", ")),
			"workflows assume these: see scripts/runner-image")
	}
}

func runProbe(ctx context.Context, engine *container.Engine, imageName string) (string, error) {
	image, err := engine.PullImage(ctx, container.Pull{Image: imageName, Trusted: true}, nil)
	if err != nil {
		return "", err
	}
	spec := &containerspec.Spec{Image: image.ID, Entrypoint: []string{"sh"}, Command: []string{"-c", probeScript}}
	started, err := engine.StartContainer(ctx, container.Start{Spec: spec, Steps: true})
	if err != nil {
		return "", err
	}
	if err := engine.WaitForExit(ctx, started.ID); err != nil {
		return "", err
	}
	var output strings.Builder
	err = engine.CopyLogs(ctx, started.ID, &output)
	return output.String(), err
}
