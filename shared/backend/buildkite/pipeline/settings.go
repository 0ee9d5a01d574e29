package pipeline

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/model/config"
	"github.com/gha-project/gha/shared/model/stream"
)

// Runtime is the program that a step's command starts.
const Runtime = "gha-exec"

// Settings are chosen by the importer and apply to all steps of the build, including those that stages upload.
type Settings struct {
	Runners config.Runners `json:"runners,omitempty"`
	// ImporterPlacement is where the importer ran. Steps other than workflow jobs run there too.
	ImporterPlacement config.Placement `json:"importer_placement"`
	// Programs are the digests of the uploaded programs, by platform and name.
	Programs map[string]map[string]stream.Digest `json:"programs"`
	// ResolvedTargets are Buildkite's targets for labels that Runners does not match, by [FormatSelector].
	ResolvedTargets map[string]Target `json:"resolved_targets,omitempty"`
	// CanCancel means that the importer has an API token for cancel-in-progress.
	CanCancel bool `json:"can_cancel,omitzero"`
}

// A Target is where a plan runs.
type Target struct {
	config.Placement
	HasToolCache bool `json:"tool_cache,omitzero"` // the agents have /opt/hostedtoolcache
	// ErrorMessage, if not empty, explains why the plan cannot run anywhere.
	ErrorMessage string `json:"error_message,omitempty"`
}

// FormatSelector returns a key that is equal for plans with the same runs-on.
func FormatSelector(p *stream.Plan) string {
	return strings.ToLower(fmt.Sprintf("%q %q", p.Runner.Group, p.Runner.Labels))
}

// SetResolvedTarget records target for all plans with the same runs-on as p.
func (s *Settings) SetResolvedTarget(p *stream.Plan, target Target) {
	if s.ResolvedTargets == nil {
		s.ResolvedTargets = map[string]Target{}
	}
	s.ResolvedTargets[FormatSelector(p)] = target
}

// FindConfiguredPlacement returns the placement of p in the operator's [[runners]].
func (s *Settings) FindConfiguredPlacement(p *stream.Plan) (config.Placement, bool) {
	return s.Runners.FindPlacement(p.WorkflowPath(), p.Job, p.Runner.Names())
}

// ResolveQueue returns the target of p, whether or not there is a runtime for its platform.
// A label is never used as a queue name.
func (s *Settings) ResolveQueue(p *stream.Plan) Target {
	target, isResolved := s.ResolvedTargets[FormatSelector(p)]
	if placement, isConfigured := s.FindConfiguredPlacement(p); isConfigured {
		target = Target{Placement: placement}
	} else if !isResolved && !fitsDefaultQueue(p.Runner) {
		target.ErrorMessage = "no queue is configured for it"
	}
	if target.ErrorMessage != "" {
		target.ErrorMessage = fmt.Sprintf("runs-on %s: %s; in [[runners]], give the label a queue or set skip = true",
			strings.Join(p.Runner.Names(), ", "), target.ErrorMessage)
	}
	target.Platform = cmp.Or(target.Platform, s.InferPlatform(p.Runner))
	return target
}

// fitsDefaultQueue reports whether runner is one of GitHub's x86-64 Ubuntu labels.
func fitsDefaultQueue(runner stream.Runner) bool {
	return runner.Group == "" && len(runner.Labels) == 1 &&
		strings.HasPrefix(strings.ToLower(runner.Labels[0]), "ubuntu-") && inferArchitecture(runner) != "arm64"
}

// ResolveTarget returns where the step of p is sent. A target with an error has the
// importer's placement, where the step fails if the job's condition is true.
func (s *Settings) ResolveTarget(p *stream.Plan) Target {
	target := s.ResolveQueue(p)
	if target.ErrorMessage == "" && s.Programs[target.Platform] == nil {
		target.ErrorMessage = fmt.Sprintf("the job runs on %s, and the importer has no %s for that; put one at %s under buildkite.runtimes, or skip the label",
			target.Platform, Runtime, path.Join(LocateProgram(target.Platform, Runtime)))
	}
	if target.ErrorMessage != "" {
		target.Placement = s.ImporterPlacement
	}
	return target
}

// inferArchitecture returns the GOARCH that a word in runner's labels names, or "".
func inferArchitecture(runner stream.Runner) string {
	words := strings.FieldsFunc(strings.ToLower(strings.Join(runner.Labels, "-")), func(r rune) bool { return r == '-' || r == '_' })
	hasWord := func(candidates ...string) bool {
		return slices.ContainsFunc(candidates, func(word string) bool { return slices.Contains(words, word) })
	}
	switch {
	case hasWord("arm", "arm64", "aarch64"):
		return "arm64"
	case hasWord("x64", "amd64", "intel"):
		return "amd64"
	}
	return ""
}

// InferPlatform returns the GOOS/GOARCH of runner's labels. It defaults to the importer's
// platform or, on another operating system, to that system's most common architecture.
func (s *Settings) InferPlatform(runner stream.Runner) string {
	importerOS, defaultArch, _ := strings.Cut(s.ImporterPlacement.Platform, "/")
	runnerOS := cmp.Or(strings.Replace(runner.OS, "macos", "darwin", 1), importerOS)
	switch runnerOS {
	case importerOS:
	case "darwin":
		defaultArch = "arm64"
	default:
		defaultArch = "amd64"
	}
	return runnerOS + "/" + cmp.Or(inferArchitecture(runner), defaultArch)
}

// LocateProgram returns the directory, relative to buildkite.runtimes, and the file name of a platform's program.
func LocateProgram(platform, name string) (dir, fileName string) {
	if isWindows(platform) {
		name += ".exe"
	}
	return strings.Replace(platform, "/", "-", 1), name
}
