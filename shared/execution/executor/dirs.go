package executor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Dirs are the absolute paths of a job's directories on the host.
type Dirs struct {
	// Root contains all but ToolCache. Only its owner can enter it.
	Root      string
	Workspace string
	Home      string
	Temp      string
	Actions   string // the job's copies of the actions that are not in the workspace
	Event     string // contains EventFile and nothing else
	Steps     string // scripts and environment files
	ToolCache string
}

const eventFileName = "event.json"

// NewDirs returns the layout under root, without creating it. As on GitHub, the
// workspace and its parent directory are both named repositoryName.
func NewDirs(root, repositoryName, toolCache string) Dirs {
	return Dirs{
		Root:      root,
		Workspace: filepath.Join(root, "work", repositoryName, repositoryName),
		Home:      filepath.Join(root, "home"),
		Temp:      filepath.Join(root, "temp"),
		Actions:   filepath.Join(root, "actions"),
		Event:     filepath.Join(root, "event"),
		Steps:     filepath.Join(root, "steps"),
		ToolCache: toolCache,
	}
}

// Create creates the directories that every job needs. Actions is created on first use.
func (d Dirs) Create() error {
	for _, dir := range []string{d.Workspace, d.Home, d.Temp, d.Steps, d.ToolCache} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	return os.Mkdir(d.Event, 0o700)
}

// EventFile returns the value of GITHUB_EVENT_PATH.
func (d Dirs) EventFile() string { return filepath.Join(d.Event, eventFileName) }

// writableDirs returns the directories that containers can write.
func (d Dirs) writableDirs() []string {
	return []string{d.Workspace, d.Home, d.Temp, d.Actions, d.Steps}
}

// defaultCheckoutDirs are for a job that is not isolated.
func (d Dirs) defaultCheckoutDirs() CheckoutDirs { return CheckoutDirs{Temp: d.Temp, Home: d.Home} }

// isolatedCheckoutDirs keep Git out of every directory that the job can write.
func (d Dirs) isolatedCheckoutDirs() CheckoutDirs {
	return CheckoutDirs{Staging: d.Root, Temp: filepath.Join(d.Root, "checkout")}
}

const (
	githubWorkspace = "/github/workspace"
	githubHome      = "/github/home"
)

// A pathMapping is a directory of the job and an additional path that it has in containers.
type pathMapping struct{ hostPath, containerPath string }

// githubPathMappings returns the paths at which GitHub's runner mounts a job's
// directories. The first mapping of a directory is the one that Docker actions get.
func (d Dirs) githubPathMappings() []pathMapping {
	name := filepath.Base(d.Workspace)
	return []pathMapping{
		{d.Workspace, githubWorkspace},
		{d.Workspace, "/__w/" + name + "/" + name},
		{d.Home, githubHome},
		{d.Event, "/github/workflow"},
		{d.Temp, "/github/runner_temp"},
		{d.Temp, "/__w/_temp"},
	}
}

// toHostPath returns containerPath unchanged unless it is under one of githubPathMappings.
func (d Dirs) toHostPath(containerPath string) string {
	for _, mapping := range d.githubPathMappings() {
		if suffix, ok := cutDirPrefix(containerPath, mapping.containerPath); ok {
			return mapping.hostPath + suffix
		}
	}
	return containerPath
}

// toContainerPath is the inverse of toHostPath.
func (d Dirs) toContainerPath(hostPath string) string {
	for _, mapping := range d.githubPathMappings() {
		if suffix, ok := cutDirPrefix(hostPath, mapping.hostPath); ok {
			return mapping.containerPath + suffix
		}
	}
	return hostPath
}

// cutDirPrefix returns what follows dir in path, including the slash, if path is dir or is inside it.
func cutDirPrefix(path, dir string) (suffix string, ok bool) {
	suffix, ok = strings.CutPrefix(path, dir)
	return suffix, ok && (suffix == "" || suffix[0] == '/')
}

// openFlags include O_NONBLOCK so that opening a named pipe cannot block the log.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

// openConfined opens path only if it is inside one of writableDirs, also after symbolic links are resolved.
func (d Dirs) openConfined(path string) (*os.File, error) {
	for _, dir := range d.writableDirs() {
		if suffix, ok := cutDirPrefix(path, dir); ok {
			root, err := os.OpenRoot(dir)
			if err != nil {
				return nil, err
			}
			defer root.Close()
			return root.OpenFile("."+suffix, openFlags, 0)
		}
	}
	return nil, fmt.Errorf("%s is not among the job's files", path)
}
