package podman

import (
	"cmp"
	"maps"
	"net"
	"slices"

	"github.com/containers/podman/v5/pkg/specgen"
	specs "github.com/opencontainers/runtime-spec/specs-go"
	nettypes "go.podman.io/common/libnetwork/types"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

// cpuPeriod is the CFS period, in microseconds, to which a CPU quota refers.
const cpuPeriod = 100_000

// newSpecGenerator translates a container of job for Podman, with Docker's defaults where the two differ.
func newSpecGenerator(spec *containerspec.Spec, job string, ceiling containerspec.Limits) *specgen.SpecGenerator {
	generator := specgen.NewSpecGenerator(spec.Image, false)
	generator.Name, generator.Hostname = spec.Name, spec.Hostname
	generator.Entrypoint, generator.Command = spec.Entrypoint, spec.Command
	if spec.Entrypoint != nil && len(spec.Entrypoint) == 0 {
		generator.Entrypoint = []string{""} // an empty list would be left out of the request
	}
	generator.Env, generator.EnvHost, generator.HTTPProxy = spec.Env, new(false), new(false)
	generator.User, generator.Groups = spec.User, spec.Groups
	generator.WorkDir, generator.CreateWorkingDir = spec.WorkDir, new(true)
	generator.Labels = mergeMaps(spec.Labels, map[string]string{jobLabel: job})
	generator.Init, generator.Terminal, generator.Stdin = &spec.Init, &spec.Terminal, &spec.Interactive
	generator.RestartPolicy = spec.Restart
	if spec.MaxRestarts > 0 {
		generator.RestartRetries = &spec.MaxRestarts
	}
	generator.Systemd, generator.SdNotifyMode, generator.Volatile = "false", "ignore", new(true)
	generator.LogConfiguration = &specgen.LogConfig{Driver: "k8s-file"} // not the journal, which would keep it unmasked

	setNetwork(generator, spec, job)
	setMounts(generator, spec.Mounts, job)
	setSecurity(generator, spec)
	generator.ResourceLimits = newResourceLimits(spec.Limits.ClampTo(ceiling))
	if spec.ShmSize > 0 {
		generator.ShmSize = &spec.ShmSize
	}
	for _, ulimit := range spec.Ulimits {
		generator.Rlimits = append(generator.Rlimits, specs.POSIXRlimit{Type: ulimit.Name, Soft: uint64(ulimit.Soft), Hard: uint64(ulimit.Hard)})
	}
	return generator
}

func mergeMaps(first, second map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, first)
	maps.Copy(all, second)
	return all
}

func setNetwork(generator *specgen.SpecGenerator, spec *containerspec.Spec, job string) {
	generator.NetNS.NSMode = specgen.Bridge
	generator.Networks = map[string]nettypes.PerNetworkOptions{job: {Aliases: spec.Aliases}}
	generator.Sysctl = mergeMaps(map[string]string{"net.ipv4.ip_unprivileged_port_start": "0"}, spec.Sysctls)
	generator.HostAdd, generator.BaseHostsFile = spec.Hosts, "none"
	generator.DNSSearch, generator.DNSOptions = spec.DNSSearch, spec.DNSOptions
	for _, address := range spec.DNS {
		generator.DNSServers = append(generator.DNSServers, net.ParseIP(address))
	}
	for _, port := range spec.Ports {
		generator.PortMappings = append(generator.PortMappings, nettypes.PortMapping{
			HostIP: cmp.Or(port.Address, "127.0.0.1"), HostPort: port.Host, ContainerPort: port.Container, Protocol: port.Protocol,
		})
	}
}

func setMounts(generator *specgen.SpecGenerator, mounts []containerspec.Mount, job string) {
	for _, mount := range mounts {
		options := slices.Clone(mount.Options)
		if mount.ReadOnly {
			options = append(options, "ro")
		}
		switch mount.Kind {
		case containerspec.Bind:
			generator.Mounts = append(generator.Mounts, newBindMount(mount.Source, mount.Target, options...))
		case containerspec.Tmpfs:
			generator.Mounts = append(generator.Mounts, specs.Mount{Type: "tmpfs", Source: "tmpfs", Destination: mount.Target, Options: options})
		case containerspec.Overlay:
			generator.OverlayVolumes = append(generator.OverlayVolumes, &specgen.OverlayVolume{Source: mount.Source, Destination: mount.Target})
		case containerspec.Volume:
			generator.Volumes = append(generator.Volumes, &specgen.NamedVolume{
				Name: formatVolumeName(job, mount.Source), Dest: mount.Target, Options: options, IsAnonymous: mount.Source == "",
			})
		}
	}
}

func newBindMount(source, target string, options ...string) specs.Mount {
	return specs.Mount{Type: "bind", Source: source, Destination: target, Options: append(options, "rbind")}
}

// formatVolumeName scopes a named volume to its job, as a fresh machine does on GitHub.
func formatVolumeName(job, name string) string {
	if name == "" {
		return ""
	}
	return job + "-" + name
}

// setSecurity sets every namespace explicitly, so that no default in the user's containers.conf shares one with
// the host.
func setSecurity(generator *specgen.SpecGenerator, spec *containerspec.Spec) {
	mode := map[bool]specgen.NamespaceMode{false: specgen.Private, true: specgen.Host}
	generator.IpcNS.NSMode, generator.PidNS.NSMode, generator.UtsNS.NSMode = mode[spec.HostIPC], mode[spec.HostPID], specgen.Private
	generator.UserNS.NSMode = specgen.Host // the rootless user namespace, in which root maps to the user
	generator.Privileged, generator.CapAdd, generator.CapDrop = &spec.Privileged, spec.CapAdd, spec.CapDrop
	generator.NoNewPrivileges, generator.ReadOnlyFilesystem = &spec.NoNewPrivileges, &spec.ReadOnly
	for _, path := range spec.Devices {
		generator.Devices = append(generator.Devices, specs.LinuxDevice{Path: path})
	}
	for _, kind := range spec.Unconfined {
		switch kind {
		case "seccomp":
			generator.SeccompProfilePath = "unconfined"
		case "apparmor":
			generator.ApparmorProfile = "unconfined"
		case "label":
			generator.SelinuxOpts = []string{"disable"}
		}
	}
}

func newResourceLimits(limits containerspec.Limits) *specs.LinuxResources {
	if limits == (containerspec.Limits{}) {
		return nil
	}
	resources := &specs.LinuxResources{}
	if limits.CPUs > 0 || limits.CPUShares > 0 || limits.CPUSet != "" {
		resources.CPU = &specs.LinuxCPU{Quota: toPointerIfNonZero(int64(limits.CPUs * cpuPeriod)), Shares: toPointerIfNonZero(uint64(limits.CPUShares)), Cpus: limits.CPUSet}
		if limits.CPUs > 0 {
			resources.CPU.Period = new(uint64(cpuPeriod))
		}
	}
	if limits.Memory != 0 || limits.MemorySwap != 0 || limits.MemoryReservation != 0 {
		resources.Memory = &specs.LinuxMemory{Limit: toPointerIfNonZero(limits.Memory), Swap: toPointerIfNonZero(limits.MemorySwap), Reservation: toPointerIfNonZero(limits.MemoryReservation)}
	}
	if limits.Pids != 0 {
		resources.Pids = &specs.LinuxPids{Limit: limits.Pids}
	}
	return resources
}

func toPointerIfNonZero[T int64 | uint64](n T) *T {
	if n == 0 {
		return nil
	}
	return &n
}
