package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

// Containers configures the connection to Podman.
type Containers struct {
	// Socket is the path of Podman's socket. The default is CONTAINER_HOST, then the user's socket, then a service that is
	// started for the job.
	Socket string `toml:"socket"`
	// DockerSocket makes `docker` commands in steps use that socket. It never applies to an isolated job. The default is
	// false.
	DockerSocket bool `toml:"docker-socket"`
}

// DefaultImage is the default of isolation.image.
const DefaultImage = "localhost/gha-runner"

// Isolation configures the containers that whole jobs run in.
type Isolation struct {
	// Image is the image that isolated jobs run in. The default is localhost/gha-runner.
	Image string `toml:"image"`
	// Images maps a `runs-on` label to the image for its jobs, and overrides Image. Labels are case-insensitive.
	Images map[string]string `toml:"images"`
	// LocalImages lists the images in the local store that an isolated job can use. In a pattern, * matches any text
	// except a slash.
	LocalImages []string `toml:"local-images"`

	// CPUs is the CPU limit of each container, at least 0.01. The default is no limit.
	CPUs float64 `toml:"cpus"`
	// MemoryMiB is the memory limit of each container in MiB. The default is no limit.
	MemoryMiB uint32 `toml:"memory-mib"`
	// Pids is the maximum number of processes in each container. The default is Podman's.
	Pids uint32 `toml:"pids"`
	// NoNetwork blocks all network access of an isolated job, except to its service containers and to gha's own endpoints.
	// The default is false.
	NoNetwork bool `toml:"no-network"`
}

// SelectImage returns the image of the first label that has one, or else the default image.
func (i Isolation) SelectImage(labels []string) string {
	for _, label := range labels {
		for name, image := range i.Images {
			if strings.EqualFold(name, label) {
				return image
			}
		}
	}
	return cmp.Or(i.Image, DefaultImage)
}

// IsLocalImage reports whether the operator lets isolated jobs take an image from the local store.
func (i Isolation) IsLocalImage(image string) bool {
	return slices.ContainsFunc(i.LocalImages, func(pattern string) bool {
		ok, _ := path.Match(pattern, image)
		return ok
	})
}

func (i Isolation) validate() error {
	if i.CPUs != 0 && !(i.CPUs >= 0.01 && i.CPUs <= math.MaxInt16) {
		return errors.New("isolation.cpus must be a number of CPUs, at least 0.01")
	}
	for _, pattern := range i.LocalImages {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("isolation.local-images: %q: %w", pattern, err)
		}
	}
	seen := map[string]bool{}
	for label, image := range i.Images {
		label = strings.ToLower(label)
		if seen[label] || image == "" {
			return fmt.Errorf("isolation.images: %q needs exactly one image", label)
		}
		seen[label] = true
	}
	return nil
}

// Isolate selects which jobs are isolated. A greater value is stricter.
type Isolate int

// The values of policy.isolate.
const (
	IsolateNever Isolate = iota
	IsolateForks         // the jobs of pull requests from forks
	IsolateAlways
)

var isolateNames = [...]string{"never", "forks", "always"}

// MarshalText implements [encoding.TextMarshaler].
func (i Isolate) MarshalText() ([]byte, error) { return []byte(isolateNames[i]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (i *Isolate) UnmarshalText(text []byte) error {
	index := slices.Index(isolateNames[:], strings.ToLower(string(text)))
	if index < 0 {
		return fmt.Errorf("isolate: expected never, forks or always, got %q", text)
	}
	*i = Isolate(index)
	return nil
}
