package containerspec

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gha-project/gha/shared/lang/diag"
)

// LabelPrefix is the prefix of the labels that record a container's owner.
const LabelPrefix = "gha."

// An option is one flag of `docker create`. Exactly one of its functions is set.
type option struct {
	value  func(*Spec, string) error
	toggle func(*Spec) *bool
}

func getShortOptions() map[byte]string {
	return map[byte]string{
		'c': "cpu-shares", 'e': "env", 'h': "hostname", 'i': "interactive", 'l': "label", 'm': "memory",
		'p': "publish", 't': "tty", 'u': "user", 'v': "volume", 'w': "workdir",
	}
}

func getOptionTable(role Role) map[string]option {
	network := newRejectedOption("the container must stay on the job's own network")
	all := map[string]option{
		"add-host":            {value: (*Spec).addHost},
		"cap-add":             newListOption(func(s *Spec) *[]string { return &s.CapAdd }),
		"cap-drop":            newListOption(func(s *Spec) *[]string { return &s.CapDrop }),
		"cpu-shares":          newParsedOption(parseCount[int64], func(s *Spec) *int64 { return &s.Limits.CPUShares }),
		"cpus":                newParsedOption(parseCPUs, func(s *Spec) *float64 { return &s.Limits.CPUs }),
		"cpuset-cpus":         newStringOption(func(s *Spec) *string { return &s.Limits.CPUSet }),
		"device":              newListOption(func(s *Spec) *[]string { return &s.Devices }),
		"dns":                 {value: (*Spec).addDNS},
		"dns-option":          newListOption(func(s *Spec) *[]string { return &s.DNSOptions }),
		"dns-search":          newListOption(func(s *Spec) *[]string { return &s.DNSSearch }),
		"entrypoint":          {value: (*Spec).setEntrypoint},
		"env":                 {value: (*Spec).addEnv},
		"gpus":                newRejectedOption("GPUs are not supported; --device passes a device through"),
		"group-add":           newListOption(func(s *Spec) *[]string { return &s.Groups }),
		"health-cmd":          newStringOption(func(s *Spec) *string { return &s.Health.Command }),
		"health-interval":     newParsedOption(parseDuration, func(s *Spec) *time.Duration { return &s.Health.Interval }),
		"health-retries":      newParsedOption(parseCount[int], func(s *Spec) *int { return &s.Health.Retries }),
		"health-start-period": newParsedOption(parseDuration, func(s *Spec) *time.Duration { return &s.Health.StartPeriod }),
		"health-timeout":      newParsedOption(parseDuration, func(s *Spec) *time.Duration { return &s.Health.Timeout }),
		"hostname":            newStringOption(func(s *Spec) *string { return &s.Hostname }),
		"init":                {toggle: func(s *Spec) *bool { return &s.Init }},
		"interactive":         {toggle: func(s *Spec) *bool { return &s.Interactive }},
		"ipc":                 newParsedOption(parseNamespace, func(s *Spec) *bool { return &s.HostIPC }),
		"label":               {value: (*Spec).addLabel},
		"memory":              newParsedOption(parseSize, func(s *Spec) *int64 { return &s.Limits.Memory }),
		"memory-reservation":  newParsedOption(parseSize, func(s *Spec) *int64 { return &s.Limits.MemoryReservation }),
		"memory-swap":         newParsedOption(allowUnlimited(parseSize), func(s *Spec) *int64 { return &s.Limits.MemorySwap }),
		"mount":               {value: (*Spec).addMount},
		"name":                newStringOption(func(s *Spec) *string { return &s.Name }),
		"net":                 network,
		"network":             network,
		"network-alias":       newListOption(func(s *Spec) *[]string { return &s.Aliases }),
		"no-healthcheck":      {toggle: func(s *Spec) *bool { return &s.Health.Disabled }},
		"pid":                 newParsedOption(parseNamespace, func(s *Spec) *bool { return &s.HostPID }),
		"pids-limit":          newParsedOption(allowUnlimited(parseCount[int64]), func(s *Spec) *int64 { return &s.Limits.Pids }),
		"platform":            newStringOption(func(s *Spec) *string { return &s.Platform }),
		"privileged":          {toggle: func(s *Spec) *bool { return &s.Privileged }},
		"publish":             {value: (*Spec).addPort},
		"read-only":           {toggle: func(s *Spec) *bool { return &s.ReadOnly }},
		"restart":             {value: (*Spec).setRestart},
		"security-opt":        {value: (*Spec).addSecurityOption},
		"shm-size":            newParsedOption(parseSize, func(s *Spec) *int64 { return &s.ShmSize }),
		"sysctl":              {value: (*Spec).addSysctl},
		"tmpfs":               {value: (*Spec).addTmpfs},
		"tty":                 {toggle: func(s *Spec) *bool { return &s.Terminal }},
		"ulimit":              {value: (*Spec).addUlimit},
		"user":                newStringOption(func(s *Spec) *string { return &s.User }),
		"volume":              {value: (*Spec).addVolume},
		"workdir":             newStringOption(func(s *Spec) *string { return &s.WorkDir }),

		// These have no effect: every container is removed, and health is polled frequently from the start.
		"rm":                    {toggle: func(*Spec) *bool { return new(bool) }},
		"health-start-interval": newParsedOption(parseDuration, func(*Spec) *time.Duration { return new(time.Duration) }),
	}
	if role == Job {
		all["entrypoint"] = newIgnoredOption("--entrypoint has no effect on a job's container, as on GitHub: the runner's own replaces it")
		all["health-cmd"] = newIgnoredOption("--health-cmd has no effect on a job's container, as on GitHub: only services are awaited")
		all["restart"] = newRejectedOption("a job does not outlive its container")
	}
	return all
}

// applyOptions applies a string of `docker create` flags to s. Its error names the flag.
func (s *Spec) applyOptions(text string, role Role) error {
	if text == "" {
		return nil
	}
	table := getOptionTable(role)
	for words := SplitArgs(text); len(words) > 0; {
		word := words[0]
		words = words[1:]
		flag, value, hasValue := strings.Cut(word, "=")
		name, long := strings.CutPrefix(flag, "--")
		if !long {
			if len(word) < 2 || word[0] != '-' {
				return s.replaceImage(word, words, role)
			}
			flag, name = word[:2], getShortOptions()[word[1]]
			value, hasValue = strings.TrimPrefix(word[2:], "="), len(word) > 2
			if hasValue && table[name].toggle != nil && word[2] != '=' { // as in -it
				words, hasValue = slices.Insert(words, 0, "-"+value), false
			}
		}
		selected, ok := table[name]
		switch {
		case !ok:
			return newUnsupportedError(flag, name, table)
		case hasValue:
		case selected.toggle != nil:
			value = "true"
		case len(words) == 0:
			return fmt.Errorf("%s needs a value", flag)
		default:
			value, words = words[0], words[1:]
		}
		if selected.toggle != nil {
			selected = newParsedOption(parseBool, selected.toggle)
		}
		if err := selected.value(s, value); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	return nil
}

// replaceImage follows Docker, which takes the first non-flag argument as the image and the rest as its command.
// Workflows use that to give a service a command.
func (s *Spec) replaceImage(image string, command []string, role Role) error {
	if role != Service || image == "" || CheckImage(image) != nil {
		return fmt.Errorf("%q is not an option; only double quotes keep words together", image)
	}
	if image != s.Image {
		s.Credentials = nil // they are for the other image's registry
	}
	s.Image, s.Command = image, append(command, s.Command...)
	return nil
}

func newUnsupportedError(flag, name string, table map[string]option) error {
	if best, ok := diag.FindClosest(name, slices.Sorted(maps.Keys(table))); ok && name != "" {
		return fmt.Errorf("%s is not supported: did you mean --%s?", flag, best)
	}
	return fmt.Errorf("%s is not supported", flag)
}

func newRejectedOption(reason string) option {
	return option{value: func(*Spec, string) error { return errors.New(reason) }}
}

// newIgnoredOption returns an option that GitHub accepts but that has no effect there.
func newIgnoredOption(warning string) option {
	return option{value: func(s *Spec, _ string) error {
		s.Warnings = append(s.Warnings, warning)
		return nil
	}}
}

func newParsedOption[T any](parse func(string) (T, error), target func(*Spec) *T) option {
	return option{value: func(s *Spec, value string) (err error) {
		*target(s), err = parse(value)
		return err
	}}
}

func newStringOption(target func(*Spec) *string) option {
	return newParsedOption(func(value string) (string, error) { return value, nil }, target)
}

func newListOption(target func(*Spec) *[]string) option {
	return option{value: func(s *Spec, value string) error {
		*target(s) = append(*target(s), value)
		return nil
	}}
}

func (s *Spec) addEnv(entry string) error {
	name, value, ok := strings.Cut(entry, "=")
	if !ok || name == "" {
		return fmt.Errorf("%q needs the form NAME=VALUE: the runner's own environment is not passed on", name)
	}
	setMapEntry(&s.Env, name, value)
	return nil
}

func (s *Spec) addLabel(entry string) error {
	name, value, _ := strings.Cut(entry, "=")
	if strings.HasPrefix(name, LabelPrefix) {
		return fmt.Errorf("labels that start with %q are the runner's", LabelPrefix)
	}
	setMapEntry(&s.Labels, name, value)
	return nil
}

// addSysctl allows the same settings as Docker: those that are namespaced.
func (s *Spec) addSysctl(entry string) error {
	name, value, ok := strings.Cut(entry, "=")
	namespacedPrefixes := []string{"net.", "fs.mqueue.", "kernel.msg", "kernel.sem", "kernel.shm"}
	if !ok || !slices.ContainsFunc(namespacedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return fmt.Errorf("%q is not NAME=VALUE for a network or IPC setting", entry)
	}
	setMapEntry(&s.Sysctls, name, value)
	return nil
}

func (s *Spec) addHost(entry string) error {
	name, address, _ := cutAny(entry, "=:")
	address = strings.Trim(address, "[]")
	if _, err := netip.ParseAddr(address); name == "" || err != nil && address != "host-gateway" {
		return fmt.Errorf("%q is not NAME:ADDRESS", entry)
	}
	s.Hosts = append(s.Hosts, name+":"+address)
	return nil
}

func (s *Spec) addDNS(address string) error {
	if _, err := netip.ParseAddr(address); err != nil {
		return fmt.Errorf("%q is not an IP address", address)
	}
	s.DNS = append(s.DNS, address)
	return nil
}

// addSecurityOption rejects the path of a profile, which would be read from the host.
func (s *Spec) addSecurityOption(entry string) (err error) {
	switch name, value, hasValue := cutAny(entry, "=:"); {
	case name == "no-new-privileges" && !hasValue:
		s.NoNewPrivileges = true
	case name == "no-new-privileges":
		s.NoNewPrivileges, err = parseBool(value)
	case (name == "seccomp" || name == "apparmor") && value == "unconfined", name == "label" && value == "disable":
		s.Unconfined = append(s.Unconfined, name)
	default:
		err = fmt.Errorf("%q is not supported", entry)
	}
	return err
}

func (s *Spec) setRestart(policy string) error {
	name, count, hasCount := strings.Cut(policy, ":")
	n, err := strconv.ParseUint(count, 10, 31)
	if !slices.Contains([]string{"no", "always", "unless-stopped", "on-failure"}, name) ||
		hasCount && (err != nil || name != "on-failure") {
		return fmt.Errorf("%q is not a restart policy", policy)
	}
	s.Restart, s.MaxRestarts = name, uint(n)
	return nil
}

func cutAny(text, separators string) (before, after string, found bool) {
	if i := strings.IndexAny(text, separators); i >= 0 {
		return text[:i], text[i+1:], true
	}
	return text, "", false
}
