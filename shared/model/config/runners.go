package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Runners map `runs-on` labels and jobs to queues.
type Runners []Runner

// A Runner holds the settings for one label or for one job.
type Runner struct {
	// RunsOn is the `runs-on` label that the entry applies to. It is case-insensitive, and * matches any text.
	RunsOn string `toml:"runs-on" json:"runs_on,omitempty"`
	// Skip reports the label's jobs as not run. The default is false.
	Skip bool `toml:"skip" json:"skip,omitempty"`

	// Job is the id of the top-level job that the entry applies to, as an alternative to RunsOn.
	Job string `toml:"job" json:"job,omitempty"`
	// Workflow restricts Job to the workflow with this file name or path.
	Workflow string `toml:"workflow" json:"workflow,omitempty"`

	Placement
}

// A Placement is where on Buildkite a job runs.
type Placement struct {
	// Queue is the key of the Buildkite queue.
	Queue string `toml:"queue" json:"queue,omitempty"`
	// Platform is the OS and architecture of the queue's agents, such as linux/arm64. The default is derived from the
	// labels, or else is the importer's.
	Platform string `toml:"platform" json:"platform,omitempty"`
	// Agents holds additional tags that the agent must have.
	Agents map[string]string `toml:"agents" json:"agents,omitempty"`
	// Image is the image of a hosted agent. It must be pinned with @sha256.
	Image string `toml:"image" json:"image,omitempty"`
	// Cache is the cache volume of a hosted agent.
	Cache CacheVolume `toml:"cache" json:"cache,omitzero"`
}

// A CacheVolume is a hosted agent's cache volume, with the keys of a step's `cache`.
type CacheVolume struct {
	// Paths lists the absolute paths that the volume keeps.
	Paths []string `toml:"paths" json:"paths"`
	// Name selects the volume. The default is Buildkite's.
	Name string `toml:"name" json:"name,omitempty"`
	// Size is the size of the volume in gigabytes, such as 20g. The default is Buildkite's.
	Size string `toml:"size" json:"size,omitempty"`
}

// The regular expressions that validate a [Placement], here and in the schemas.
const (
	PlatformPattern = `^(linux|darwin|windows)/(amd64|arm64)$`
	ImagePattern    = `^\S+@sha256:[0-9a-f]{64}$`
	SizePattern     = `^\d+g$`
)

// MatchesLabel reports whether the entry applies to label.
func (r Runner) MatchesLabel(label string) bool {
	ok, _ := path.Match(strings.ToLower(r.RunsOn), strings.ToLower(label))
	return ok && r.RunsOn != ""
}

// FindPlacement returns the placement of a job: that of the first entry that names the
// job or, failing that, of the first that matches one of its labels.
func (runners Runners) FindPlacement(workflow, job string, labels []string) (Placement, bool) {
	i := slices.IndexFunc(runners, func(r Runner) bool {
		return strings.EqualFold(r.Job, job) && (r.Workflow == "" || r.Workflow == path.Base(workflow) || r.Workflow == workflow)
	})
	if i < 0 {
		i = slices.IndexFunc(runners, func(r Runner) bool { return r.Queue != "" && slices.ContainsFunc(labels, r.MatchesLabel) })
	}
	if i < 0 {
		return Placement{}, false
	}
	return runners[i].Placement, true
}

func (runners Runners) validate() error {
	for i, r := range runners {
		err := r.validate()
		if slices.ContainsFunc(runners[:i], func(other Runner) bool {
			return strings.EqualFold(other.RunsOn, r.RunsOn) && strings.EqualFold(other.Job, r.Job) && other.Workflow == r.Workflow
		}) {
			err = errors.New("repeats an earlier one")
		}
		if err != nil {
			return fmt.Errorf("entry %d of runners %w", i+1, err)
		}
	}
	return nil
}

func (r Runner) validate() error {
	isMalformed := func(pattern, text string) bool { return text != "" && !regexp.MustCompile(pattern).MatchString(text) }
	_, patternErr := path.Match(r.RunsOn, "")
	hasVolume := r.Cache.Paths != nil || r.Cache.Name != "" || r.Cache.Size != ""
	switch {
	case patternErr != nil || r.RunsOn == "" && r.Job == "":
		return errors.New("needs a label in runs-on, or a job")
	case r.RunsOn != "" && (r.Job != "" || r.Workflow != ""):
		return errors.New("must apply to a label or to a job, not both")
	case r.Skip && (r.Queue != "" || r.Job != ""):
		return errors.New("can skip only a label, and then has no queue")
	case r.Queue == "" && (r.Job != "" || r.Platform != "" || r.Image != "" || r.Agents != nil || hasVolume):
		return errors.New("needs a queue")
	case r.Agents["queue"] != "":
		return errors.New("has its queue among its agents' tags")
	case isMalformed(PlatformPattern, r.Platform):
		return fmt.Errorf("has the platform %q: expected a value such as linux/amd64 or darwin/arm64", r.Platform)
	case isMalformed(ImagePattern, r.Image):
		return errors.New("has an image that is not pinned by @sha256")
	case hasVolume && (len(r.Cache.Paths) == 0 || slices.ContainsFunc(r.Cache.Paths, func(p string) bool { return !path.IsAbs(p) })):
		return errors.New("needs absolute paths in cache.paths")
	case isMalformed(SizePattern, r.Cache.Size):
		return fmt.Errorf("has the cache size %q: expected a value such as 20g", r.Cache.Size)
	}
	return nil
}

// Buildkite configures the importer.
type Buildkite struct {
	// Runtimes is the absolute path of a directory that holds OS-ARCH/gha-exec for each job platform that differs from the
	// importer's.
	Runtimes string `toml:"runtimes"`
	// APIURL is the base URL of Buildkite's REST API, where `cancel-in-progress` finds superseded jobs. The default is
	// https://api.buildkite.com/v2.
	APIURL string `toml:"api-url"`
	// GraphQLURL is the URL of Buildkite's GraphQL API, where those jobs are cancelled. The default is
	// https://graphql.buildkite.com/v1.
	GraphQLURL string `toml:"graphql-url"`
}
