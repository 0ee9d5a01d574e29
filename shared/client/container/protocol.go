// Package container is the client of gha-container, the one program that links a container engine's API.
//
// [Open] starts gha-container, and an [Engine] exchanges JSON with it over a pipe. Package containerspec
// describes the containers, and package shim runs steps in them.
package container

import (
	"slices"

	"github.com/gha-project/gha/shared/lang/containerspec"
)

// ProtocolVersion changes whenever gha-container would misread a request.
const ProtocolVersion = 2

// A Request is one line of gha-container's input. It has one operation, and the first request is Open. Requests
// run concurrently. When the input ends, gha-container removes everything that it created and exits.
type Request struct {
	ID int `json:"id"`

	Open    *Session `json:"open,omitempty"`
	Pull    *Pull    `json:"pull,omitempty"`
	Build   *Build   `json:"build,omitempty"`
	Start   *Start   `json:"start,omitempty"`
	Ready   string   `json:"ready,omitempty"`  // wait until this container is healthy
	Wait    string   `json:"wait,omitempty"`   // wait until it has exited
	Logs    string   `json:"logs,omitempty"`   // send its output so far
	Remove  string   `json:"remove,omitempty"` // remove it
	Inspect bool     `json:"inspect,omitempty"`
	Close   bool     `json:"close,omitempty"`  // remove everything, and fail if anything is left
	Cancel  bool     `json:"cancel,omitempty"` // cancel the request that has this ID
}

// A Reply is one line of gha-container's output: any number with Output, then one that is Done.
type Reply struct {
	ID     int    `json:"id"`
	Output []byte `json:"output,omitempty"`

	Done      bool       `json:"done,omitempty"`
	Error     string     `json:"error,omitempty"`
	Opened    *Opened    `json:"opened,omitempty"`
	Image     *Image     `json:"image,omitempty"`
	Container *Container `json:"container,omitempty"`
	Host      *Host      `json:"host,omitempty"`
}

// A Session is the settings shared by one job's containers.
type Session struct {
	// FindTool, if non-nil, replaces [FindTool] for locating gha-container and gha-shim.
	FindTool func(name string) (string, error) `json:"-"`

	Version int `json:"version"`
	// Socket is the engine's API socket. If it is empty, the user's default is used, or a service is started.
	Socket string `json:"socket,omitempty"`
	Shim   string `json:"shim"` // the path of gha-shim
	// Dir is the job's directory. Files that containers create in it are chowned to the host's user at the end.
	Dir string `json:"dir,omitempty"`
	// Keep prevents the removal of Dir when the job's runner has died.
	Keep    bool `json:"keep,omitempty"`
	Offline bool `json:"offline,omitempty"` // contact no registry

	Isolated  bool                 `json:"isolated,omitempty"`
	NoNetwork bool                 `json:"no_network,omitempty"`
	Limits    containerspec.Limits `json:"limits,omitzero"` // Open fails if the host cannot enforce them
}

// Opened is the reply to Open.
type Opened struct {
	Network string `json:"network"`
	Socket  string `json:"socket"`
}

// A Pull is a request to fetch an image.
type Pull struct {
	Image       string                     `json:"image"`
	Platform    string                     `json:"platform,omitempty"`
	Credentials *containerspec.Credentials `json:"credentials,omitempty"`
	// Trusted allows the local store and the machine's registry logins to supply the image. Otherwise the image
	// must be pulled from its registry, with Credentials or anonymously.
	Trusted bool `json:"trusted,omitempty"`
}

// A Build is a request to build a Dockerfile. The Dockerfile's directory is the build context.
type Build struct {
	Root       string `json:"root"`       // nothing outside this directory is read
	Dockerfile string `json:"dockerfile"` // relative to Root

	// CheckImage, if non-nil, is called by [Engine.Build] for each image that the Dockerfile pulls. An error stops the build.
	CheckImage func(image string) error `json:"-"`
	// AllowedImages, if non-nil, are the only images that the build may pull. [Engine.Build] sets it to
	// the checked images, so a Dockerfile that changes after the check cannot pull another.
	AllowedImages []string `json:"allowed_images,omitzero"`
}

// An Image is the reply to Pull and Build.
type Image struct {
	ID         string   `json:"id"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Command    []string `json:"command,omitempty"`
	Env        []string `json:"env,omitempty"`
}

// A Start is a request to create and start a container. Spec.Image is an image ID.
type Start struct {
	Spec *containerspec.Spec `json:"spec"`
	// Steps marks a container that runs steps: gha-shim is mounted in it, and its user maps to the host's user.
	Steps bool `json:"steps,omitempty"`
}

// A Container is the reply to Start.
type Container struct {
	ID       string               `json:"id"`
	Address  string               `json:"address,omitempty"` // on the job's network
	Ports    []containerspec.Port `json:"ports,omitempty"`
	Env      []string             `json:"env,omitempty"`
	Exited   bool                 `json:"exited,omitempty"`
	Warnings []string             `json:"warnings,omitempty"`
}

// Host is the reply to Inspect.
type Host struct {
	Version           string   `json:"version"`
	Rootless          bool     `json:"rootless"`
	SubIDCount        int      `json:"sub_ids"`  // how many users a container can have
	Network           string   `json:"network"`  // the backend
	DNS               bool     `json:"dns"`      // whether containers can find each other by name
	CgroupControllers []string `json:"enforces"` // cgroup controllers
}

// ListUnenforceable returns the cgroup controllers that limits needs and the host cannot enforce.
func (h *Host) ListUnenforceable(limits containerspec.Limits) (names []string) {
	for i, isSet := range []bool{limits.CPUs > 0, limits.Memory > 0, limits.Pids > 0} {
		if name := []string{"cpu", "memory", "pids"}[i]; isSet && !slices.Contains(h.CgroupControllers, name) {
			names = append(names, name)
		}
	}
	return names
}
