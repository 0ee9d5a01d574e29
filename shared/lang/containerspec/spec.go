// Package containerspec parses a workflow's `container` and `services` entries into [Spec] values.
//
// [Parse] is a pure function, so the verifier rejects at plan time what the runner would reject. An
// unsupported option is an error, never dropped. Package client/container runs a Spec.
package containerspec

import (
	"fmt"
	"time"

	"github.com/gha-project/gha/shared/lang/workflow"
)

// A Role is the purpose of a container, which determines the options that a workflow may set.
type Role int

// The containers that a workflow can describe.
const (
	Job Role = iota
	Service
)

// A Spec is a container as a workflow describes it, with its options applied.
type Spec struct {
	Image       string       `json:"image"`
	Platform    string       `json:"platform,omitempty"`
	Credentials *Credentials `json:"-"` // sent only when pulling the image
	Warnings    []string     `json:"-"` // about options that have no effect

	Entrypoint []string          `json:"entrypoint,omitzero"` // nil keeps the image's entrypoint
	Command    []string          `json:"command,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	User       string            `json:"user,omitempty"`
	Groups     []string          `json:"groups,omitempty"`
	WorkDir    string            `json:"workdir,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	Mounts     []Mount           `json:"mounts,omitempty"`
	Health     Health            `json:"health,omitzero"`

	Name       string   `json:"name,omitempty"`
	Hostname   string   `json:"hostname,omitempty"`
	Aliases    []string `json:"aliases,omitempty"`
	Ports      []Port   `json:"ports,omitempty"`
	Exposed    []Port   `json:"exposed,omitempty"` // listened on, but not published
	Hosts      []string `json:"hosts,omitempty"`
	DNS        []string `json:"dns,omitempty"`
	DNSSearch  []string `json:"dns_search,omitempty"`
	DNSOptions []string `json:"dns_options,omitempty"`

	Limits  Limits            `json:"limits,omitzero"`
	ShmSize int64             `json:"shm_size,omitempty"`
	Ulimits []Ulimit          `json:"ulimits,omitempty"`
	Sysctls map[string]string `json:"sysctls,omitempty"`

	Init        bool   `json:"init,omitempty"`
	Terminal    bool   `json:"terminal,omitempty"`
	Interactive bool   `json:"interactive,omitempty"`
	Restart     string `json:"restart,omitempty"`
	MaxRestarts uint   `json:"restarts,omitempty"`

	ReadOnly        bool     `json:"read_only,omitempty"`
	NoNewPrivileges bool     `json:"no_new_privileges,omitempty"`
	CapDrop         []string `json:"cap_drop,omitempty"`

	// The remaining fields are reported by [Spec.Reach].
	Privileged bool     `json:"privileged,omitempty"`
	CapAdd     []string `json:"cap_add,omitempty"`
	Unconfined []string `json:"unconfined,omitempty"` // seccomp, apparmor or label
	HostIPC    bool     `json:"host_ipc,omitempty"`
	HostPID    bool     `json:"host_pid,omitempty"`
	Devices    []string `json:"devices,omitempty"`
}

// Credentials log in to an image's registry.
type Credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// Health overrides the image's health check. Zero fields keep the image's.
type Health struct {
	Disabled    bool          `json:"disabled,omitempty"`
	Command     string        `json:"command,omitempty"`
	Interval    time.Duration `json:"interval,omitempty"`
	Timeout     time.Duration `json:"timeout,omitempty"`
	StartPeriod time.Duration `json:"start_period,omitempty"`
	Retries     int           `json:"retries,omitempty"`
}

// Limits are the resource limits of one container. Zero means no limit.
type Limits struct {
	CPUs              float64 `json:"cpus,omitempty"`
	CPUShares         int64   `json:"cpu_shares,omitempty"`
	CPUSet            string  `json:"cpuset,omitempty"`
	Memory            int64   `json:"memory,omitempty"`
	MemorySwap        int64   `json:"memory_swap,omitempty"` // memory plus swap; -1 is unlimited
	MemoryReservation int64   `json:"memory_soft,omitempty"`
	Pids              int64   `json:"pids,omitempty"`
}

// ClampTo returns l with its CPU, memory and pids limits clamped to maxLimits.
func (l Limits) ClampTo(maxLimits Limits) Limits {
	l.CPUs, l.Pids = clampLimit(l.CPUs, maxLimits.CPUs), clampLimit(l.Pids, maxLimits.Pids)
	if maxLimits.Memory > 0 {
		l.Memory = clampLimit(l.Memory, maxLimits.Memory)
		l.MemorySwap = clampLimit(l.MemorySwap, maxLimits.Memory)
		l.MemoryReservation = min(l.MemoryReservation, l.Memory)
	}
	return l
}

func clampLimit[T int64 | float64](requested, maximum T) T {
	if maximum > 0 && (requested <= 0 || requested > maximum) {
		return maximum
	}
	return requested
}

// A HostAccess is one kind of access to the host that a container requests.
type HostAccess struct {
	Kind   string // "privileges", "a device" or "a host mount"
	Detail string // such as "--cap-add SYS_ADMIN"
}

func (r HostAccess) String() string { return r.Kind + " (" + r.Detail + ")" }

// ListHostAccess lists the privileges, devices and host mounts that s requests.
func (s *Spec) ListHostAccess() (all []HostAccess) {
	appendAll := func(kind, flag string, values ...string) {
		for _, value := range values {
			all = append(all, HostAccess{kind, flag + value})
		}
	}
	for i, isSet := range []bool{s.Privileged, s.HostIPC, s.HostPID} {
		if isSet {
			appendAll("privileges", "", []string{"--privileged", "--ipc host", "--pid host"}[i])
		}
	}
	appendAll("privileges", "--cap-add ", s.CapAdd...)
	appendAll("privileges", "--security-opt ", s.Unconfined...)
	appendAll("a device", "--device ", s.Devices...)
	for _, m := range s.Mounts {
		if m.Kind == Bind {
			appendAll("a host mount", "", m.Source)
		}
	}
	return all
}

// CheckIsolated returns an error if s requests access to the host, which an isolated job may not.
func (s *Spec) CheckIsolated() error {
	if reach := s.ListHostAccess(); len(reach) > 0 {
		return fmt.Errorf("an isolated job cannot ask for %s", reach[0])
	}
	return nil
}

// A FieldError is an error in one key of a container's mapping.
type FieldError struct {
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// Parse applies a container's keys in the order in which GitHub's runner passes them to Docker, where later ones
// take precedence. Its error is a [*FieldError].
func Parse(c *workflow.Container, role Role) (*Spec, error) {
	s := &Spec{Image: TrimImageScheme(c.Image), Command: SplitArgs(c.Command)}
	if c.Username != "" && c.Password != "" { // as on GitHub, so that a fork's empty secrets cause an anonymous pull
		s.Credentials = &Credentials{c.Username, c.Password}
	}
	for _, field := range []struct {
		name   string
		values []string
		apply  func(string) error
	}{
		{"image", []string{s.Image}, CheckImage},
		{"ports", c.Ports, s.addPort},
		{"options", []string{c.Options}, func(text string) error { return s.applyOptions(text, role) }},
		{"volumes", c.Volumes, s.addVolume},
		{"entrypoint", []string{c.Entrypoint}, s.setEntrypoint},
	} {
		for _, value := range field.values {
			if value == "" {
				continue
			}
			if err := field.apply(value); err != nil {
				return nil, &FieldError{field.name, err}
			}
		}
	}
	for _, pair := range c.Env {
		setMapEntry(&s.Env, pair.Name, pair.Value)
	}
	return s, nil
}

func (s *Spec) setEntrypoint(program string) error {
	s.Entrypoint = []string{}
	if program != "" {
		s.Entrypoint = []string{program}
	}
	return nil
}

func setMapEntry(m *map[string]string, name, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[name] = value
}
