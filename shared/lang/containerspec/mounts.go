package containerspec

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// ShimPath is the path of gha-shim in containers. Workflows cannot mount anything in its directory.
const ShimPath = "/__gha/shim"

// The kinds of [Mount].
const (
	Bind   = "bind"
	Volume = "volume"
	Tmpfs  = "tmpfs"
	// Overlay is a bind mount whose changes stay in the container. Only the runner creates one.
	Overlay = "overlay"
)

// A Mount is a file system mounted in a container.
type Mount struct {
	Kind string `json:"kind"`
	// Source is a bind's path on the host, or a volume's name within the job. An anonymous volume has none.
	Source   string   `json:"source,omitempty"`
	Target   string   `json:"target"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Options  []string `json:"options,omitempty"`
	// Create creates a bind mount's missing source as a directory, as `docker -v` does.
	Create bool `json:"create,omitempty"`
}

// addVolume parses [SOURCE:]TARGET[:MODE,...].
func (s *Spec) addVolume(entry string) error {
	parts := strings.SplitN(entry, ":", 3)
	if len(parts) == 1 || len(parts) == 2 && path.IsAbs(parts[0]) && (parts[1] == "ro" || parts[1] == "rw") {
		parts = append([]string{""}, parts...)
	}
	mount := Mount{Kind: Volume, Source: parts[0], Target: parts[1]}
	if path.IsAbs(mount.Source) {
		mount.Kind, mount.Create = Bind, true
	}
	for mode := range strings.SplitSeq(strings.Join(parts[2:], ""), ",") {
		switch mode {
		case "ro", "rw":
			mount.ReadOnly = mode == "ro"
		case "z", "Z", "nocopy", "shared", "rshared", "slave", "rslave", "private", "rprivate":
			mount.Options = append(mount.Options, mode)
		case "", "cached", "delegated", "consistent": // no effect on Linux
		default:
			return fmt.Errorf("%q: the mode %q is not supported", entry, mode)
		}
	}
	return s.appendMount(entry, mount)
}

// addMount parses the comma-separated form of --mount.
func (s *Spec) addMount(entry string) (err error) {
	mount := Mount{Kind: Volume}
	for part := range strings.SplitSeq(entry, ",") {
		switch name, value, hasValue := strings.Cut(part, "="); strings.ToLower(name) {
		case "type":
			mount.Kind = value
		case "source", "src":
			mount.Source = value
		case "target", "destination", "dst":
			mount.Target = value
		case "readonly", "ro":
			mount.ReadOnly = true
			if hasValue {
				mount.ReadOnly, err = parseBool(value)
			}
		case "tmpfs-size":
			var size int64
			size, err = parseSize(value)
			mount.Options = append(mount.Options, "size="+strconv.FormatInt(size, 10))
		case "tmpfs-mode":
			mount.Options = append(mount.Options, "mode="+value)
		default: // includes volume-opt, which can turn a volume into a bind mount
			err = fmt.Errorf("%q is not supported", name)
		}
		if err != nil {
			return err
		}
	}
	if mount.Options != nil && mount.Kind != Tmpfs {
		return fmt.Errorf("%q: only a tmpfs has a size and a mode", entry)
	}
	return s.appendMount(entry, mount)
}

// addTmpfs parses TARGET[:OPTION,...].
func (s *Spec) addTmpfs(entry string) error {
	target, list, _ := strings.Cut(entry, ":")
	mount := Mount{Kind: Tmpfs, Target: target}
	for option := range strings.SplitSeq(list, ",") {
		switch name, _, _ := strings.Cut(option, "="); name {
		case "":
		case "ro", "rw":
			mount.ReadOnly = name == "ro"
		case "size", "mode", "exec", "noexec", "suid", "nosuid", "nodev", "noatime":
			mount.Options = append(mount.Options, option)
		default:
			return fmt.Errorf("%q: the option %q is not supported", entry, name)
		}
	}
	return s.appendMount(entry, mount)
}

func (s *Spec) appendMount(entry string, mount Mount) error {
	var valid bool
	switch mount.Kind {
	case Bind:
		valid = path.IsAbs(mount.Source)
	case Volume:
		valid = mount.Source == "" || isVolumeName(mount.Source)
	case Tmpfs:
		valid = mount.Source == ""
	default:
		return fmt.Errorf("%q: the type must be bind, volume or tmpfs", entry)
	}
	if !valid {
		return fmt.Errorf("%q: the source must be a volume's name or an absolute path", entry)
	}
	mount.Target = path.Clean(mount.Target)
	if !path.IsAbs(mount.Target) || mount.Target == "/" {
		return fmt.Errorf("%q: the target must be an absolute path other than /", entry)
	}
	if reservedDir := path.Dir(ShimPath); strings.HasPrefix(mount.Target+"/", reservedDir+"/") {
		return fmt.Errorf("%q: %s is the runner's", entry, reservedDir)
	}
	s.Mounts = append(s.Mounts, mount)
	return nil
}

func isVolumeName(name string) bool {
	return isAlphanumeric(rune(name[0])) &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_.-", r) })
}
