package buildkite

import (
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/compiler/plan"
	"github.com/gha-project/gha/shared/compiler/policy"
	"github.com/gha-project/gha/shared/lang/workflow"
	"github.com/gha-project/gha/shared/model/stream"
)

const hostPlatform = runtime.GOOS + "/" + runtime.GOARCH

// collectPrograms records the digests of the programs that the build's steps may need, and returns their paths.
func (r *run) collectPrograms(plans []*stream.Plan) (map[stream.Digest]string, error) {
	expectedPlatforms := r.listExpectedPlatforms(plans)
	platforms := slices.Clone(expectedPlatforms)
	if len(r.stream.Deferred) > 0 { // outputs can select any platform, so upload every runtime that is installed
		platforms = append(platforms, "linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64")
	}
	slices.Sort(platforms)

	paths := map[stream.Digest]string{}
	r.record.Programs = map[string]map[string]stream.Digest{}
	for _, platform := range slices.Compact(platforms) {
		digests := map[string]stream.Digest{}
		for name, path := range r.findPrograms(platform, slices.Contains(expectedPlatforms, platform)) {
			digest, err := stream.ComputeFileDigest(path)
			if err != nil {
				return nil, err
			}
			digests[name] = digest
			paths[digest] = path
		}
		if digests[pipeline.Runtime] != "" {
			r.record.Programs[platform] = digests
		}
	}
	if r.record.Programs[hostPlatform] == nil {
		return nil, fmt.Errorf("jobs run %s, which is neither beside this program nor in PATH", pipeline.Runtime)
	}
	return paths, nil
}

// listExpectedPlatforms returns the platforms of the importer and of plans, and the likely ones of deferred jobs.
func (r *run) listExpectedPlatforms(plans []*stream.Plan) []string {
	platforms := []string{hostPlatform}
	for _, p := range plans {
		if target := r.record.ResolveQueue(p); target.ErrorMessage == "" {
			platforms = append(platforms, target.Platform)
		}
	}
	r.walkNodes(func(node *plan.Node) {
		if node.Deferred != nil {
			platforms = append(platforms, predictPlatforms(&r.record.Settings, node)...)
		}
	})
	return platforms
}

// predictPlatforms returns the platform of a deferred job whose labels are known, or else those of all configured runners.
func predictPlatforms(settings *pipeline.Settings, node *plan.Node) (platforms []string) {
	if scope, err := node.NewScope(nil); err == nil && node.Definition.Call == nil {
		if runsOn, err := node.Definition.RunsOn.AsRunsOn(scope); err == nil {
			p := &stream.Plan{JobRef: node.Ref(), Runner: plan.ResolveRunner(runsOn, settings.Runners)}
			if p.Runner.Skipped != "" {
				return nil
			}
			return []string{settings.ResolveQueue(p).Platform}
		}
	}
	for _, entry := range settings.Runners {
		if !entry.Skip {
			runner := plan.ResolveRunner(workflow.RunsOn{Labels: []string{entry.RunsOn}}, nil)
			platforms = append(platforms, cmp.Or(entry.Platform, settings.InferPlatform(runner)))
		}
	}
	return platforms
}

// findPrograms returns the absolute paths of platform's programs, by name.
func (r *run) findPrograms(platform string, mayInstall bool) map[string]string {
	names := []string{pipeline.Runtime}
	if strings.HasPrefix(platform, "linux/") && r.mayUseContainers() {
		names = append(names, "gha-container", "gha-shim")
	}
	findProgram := container.FindTool
	if platform != hostPlatform {
		dir := r.job.findPlatformDir(platform, mayInstall)
		if dir == "" {
			return nil
		}
		findProgram = func(name string) (string, error) { return r.job.findCrossProgram(platform, dir, name) }
	}
	paths := map[string]string{}
	for _, name := range names {
		path, err := findProgram(name)
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			break // a job that needs the program reports that it is missing
		}
		paths[name] = path
	}
	return paths
}

// findPlatformDir returns the directory of another platform's programs, or "".
func (j *Job) findPlatformDir(platform string, mayInstall bool) string {
	subdirectory, _ := pipeline.LocateProgram(platform, "")
	dir := filepath.Join(j.Config.Buildkite.Runtimes, subdirectory)
	if _, err := os.Stat(dir); err == nil && j.Config.Buildkite.Runtimes != "" {
		return dir
	}
	if !mayInstall || j.InstallPlatform == nil {
		return ""
	}
	dir, err := j.InstallPlatform(platform)
	if err != nil { // only that platform's jobs fail
		j.Logf("installing the tools for %s: %v", platform, err)
		return ""
	}
	return dir
}

// findCrossProgram returns the path of the program name in dir, unless it was built for another platform than platform.
func (j *Job) findCrossProgram(platform, dir, name string) (string, error) {
	_, fileName := pipeline.LocateProgram(platform, name)
	path := filepath.Join(dir, fileName)
	if actual := readBuildPlatform(path); actual != "" && actual != platform {
		j.Logf("%s is built for %s, so jobs on %s do not get it", path, actual, platform)
		return "", os.ErrNotExist
	}
	_, err := os.Stat(path)
	return path, err
}

// readBuildPlatform returns the GOOS/GOARCH of a Go program, or "" for any other file.
func readBuildPlatform(path string) string {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"]
}

func (r *run) mayUseContainers() bool {
	s := r.stream
	return slices.ContainsFunc(s.Events, func(e *stream.Event) bool { return e.Provenance.Fork || policy.RequiresIsolation(r.policy.Policy, e) }) ||
		slices.ContainsFunc(s.ListRunnableWorkflows(), func(w *stream.Workflow) bool { return declaresContainers(w.Definition) }) ||
		slices.ContainsFunc(s.Locks, func(lock *stream.Lock) bool {
			return lock.Type == stream.LockImage || lock.Type == stream.LockUnlocked || declaresContainers(lock.Workflow) ||
				lock.Action != nil && lock.Action.Using.Text == "docker"
		})
}

func declaresContainers(definition *workflow.Workflow) bool {
	return definition != nil && slices.ContainsFunc(definition.Jobs, func(job *workflow.Job) bool { return job.Container != nil || job.Services != nil })
}

// fetchProgram returns the path of the importer's version of the program name: the installed copy
// if its digest matches, or else a download. If the importer uploaded none, it returns the installed copy.
func (r *run) fetchProgram(ctx context.Context, name string) (string, error) {
	digest, isUploaded := r.record.Programs[hostPlatform][name]
	installedPath, err := container.FindTool(name)
	if !isUploaded || err == nil && verifyFile(installedPath, digest) == nil {
		return installedPath, err
	}
	dir, err := r.job.createTempDir(name)
	if err != nil {
		return "", err
	}
	artifactPath := r.pin.ArtifactPath(pipeline.ProgramDir, pipeline.FormatHex(digest))
	if err := r.job.Agent.Download(ctx, r.pin.ImporterID, dir, artifactPath); err != nil {
		return "", classifyError(fmt.Errorf("fetching %s: %w", name, err))
	}
	downloadedPath := filepath.Join(dir, filepath.FromSlash(artifactPath))
	if err := verifyFile(downloadedPath, digest); err != nil {
		return "", newRefusalErrorf("%s: %w", name, err)
	}
	path := filepath.Join(dir, name)
	if err := os.Rename(downloadedPath, path); err != nil {
		return "", classifyError(err)
	}
	return path, classifyError(os.Chmod(path, 0o755))
}
