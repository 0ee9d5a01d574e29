//go:build !windows

package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gha-project/gha/shared/base/envvar"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/container"
	"github.com/gha-project/gha/shared/client/nodejs"
	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/config"
)

var testDirs = NewDirs("/job", "repo", "/tools")

func TestFilterInheritedEnv_PassesAgentCredentialOnlyByExactName(t *testing.T) {
	environ := []string{"PATH=1", "lc_all=1", "AWS_SECRET_ACCESS_KEY=1", "BUILDKITE_BRANCH=1", "BUILDKITE_AGENT_ACCESS_TOKEN=1"}
	for passEnv, expected := range map[string]string{
		"":                             "PATH=1 lc_all=1",
		"BUILDKITE_*":                  "PATH=1 lc_all=1 BUILDKITE_BRANCH=1",
		"BUILDKITE_AGENT_ACCESS_TOKEN": "PATH=1 lc_all=1 BUILDKITE_AGENT_ACCESS_TOKEN=1",
	} {
		actual := strings.Join(envvar.FormatEnviron(filterInheritedEnv(environ, []string{passEnv})), " ")
		if actual != expected {
			t.Errorf("pass-env %q: expected %q, got %q", passEnv, expected, actual)
		}
	}
}

func TestBuildContainerEnv_InheritsOnlyProxiesAndMasksPassword(t *testing.T) {
	var masked []string
	spec := Spec{
		Dirs: testDirs, Environ: []string{"PATH=/host", "https_proxy=http://user:password@proxy"},
		MaskSecret: func(value string) { masked = append(masked, value) },
	}
	actual := envvar.FormatEnviron(buildContainerEnv(spec, []string{"PATH=/image"}, false))
	expected := []string{"PATH=/image", "https_proxy=http://user:password@proxy", "HOME=/job/home", "CI=true", "GITHUB_ACTIONS=true"}
	if !slices.Equal(actual, expected) || !slices.Equal(masked, []string{"password"}) {
		t.Errorf("expected %q with the password masked, got %q with %q masked", expected, actual, masked)
	}
}

func TestDirs_TranslatesOnlyWholePathSegments(t *testing.T) {
	for hostPath, containerPath := range map[string]string{
		"/job/work/repo/repo":     "/github/workspace",
		"/job/event/event.json":   "/github/workflow/event.json",
		"/job/temp/file":          "/github/runner_temp/file",
		"/job/homework":           "/job/homework",
		"/github/workspace-other": "/github/workspace-other",
	} {
		if actual := testDirs.toContainerPath(hostPath); actual != containerPath {
			t.Errorf("toContainerPath(%q): expected %q, got %q", hostPath, containerPath, actual)
		}
		if actual := testDirs.toHostPath(containerPath); actual != hostPath {
			t.Errorf("toHostPath(%q): expected %q, got %q", containerPath, hostPath, actual)
		}
	}
}

func TestListJobMounts_IsolatedJobCannotWriteParentOfAnyMountOrEventFile(t *testing.T) {
	mounts := listJobMounts(testDirs, true, true)
	for _, mount := range mounts {
		if mount.ReadOnly {
			continue
		}
		if mount.Source == getEventCopyDir(testDirs) || mount.Source == testDirs.isolatedCheckoutDirs().Temp {
			t.Errorf("expected %s to be read-only", mount.Source)
		}
		for _, other := range mounts {
			if strings.HasPrefix(other.Source, mount.Source+"/") {
				t.Errorf("writable mount %s contains mount source %s", mount.Source, other.Source)
			}
		}
	}
}

func TestCopyEventFile_IsReadableByAllAndLeavesOriginalPrivate(t *testing.T) {
	root := t.TempDir()
	dirs := NewDirs(root, "repo", filepath.Join(root, "tools"))
	if err := errors.Join(dirs.Create(), os.WriteFile(dirs.EventFile(), []byte("{}"), 0o600), copyEventFile(dirs)); err != nil {
		t.Fatal(err)
	}
	for path, expected := range map[string]os.FileMode{
		dirs.Event: 0o700, dirs.EventFile(): 0o600,
		getEventCopyDir(dirs): 0o755, filepath.Join(getEventCopyDir(dirs), eventFileName): 0o644,
	} {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if actual := info.Mode().Perm(); actual != expected {
			t.Errorf("%s: expected mode %v, got %v", path, expected, actual)
		}
	}
}

func TestGetToolCacheMounts_IsolatedJobSeesHostCacheOnlyIfConfigured(t *testing.T) {
	for configured, expected := range map[string]containerspec.Mount{
		"":       {Kind: containerspec.Bind, Source: "/job/tools"},
		"/tools": {Kind: containerspec.Overlay, Source: "/tools"},
	} {
		spec := Spec{Dirs: testDirs, Config: &config.Config{}, Isolated: true}
		spec.Config.Run.ToolCache = configured
		_, mounts := getToolCacheMounts(spec, &container.Image{})
		if len(mounts) != 1 || mounts[0].Kind != expected.Kind || mounts[0].Source != expected.Source {
			t.Errorf("run.tool-cache %q: expected %+v, got %+v", configured, expected, mounts)
		}
	}
}

func TestCheckLibraries(t *testing.T) {
	bundleDir := t.TempDir()
	if err := os.WriteFile(filepath.Join(bundleDir, "libnode.so.137"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		libraries              []string
		bundleDir, expectedDir string
		expectedPortable       bool
	}{
		"official build":          {[]string{"libc.so.6", "libstdc++.so.6"}, bundleDir, "", true},
		"bundled libraries":       {[]string{"libc.so.6", "libnode.so.137"}, bundleDir, bundleDir, true},
		"distribution's build":    {[]string{"libc.so.6", "libnode.so.137"}, "", "", false},
		"library outside bundle":  {[]string{"libnode.so.137", "libuv.so.1"}, bundleDir, "", false},
		"similarly named library": {[]string{"libcares.so.2"}, "", "", false},
	} {
		if dir, isPortable := checkLibraries(test.libraries, test.bundleDir); dir != test.expectedDir || isPortable != test.expectedPortable {
			t.Errorf("%s: expected %q and %t, got %q and %t", name, test.expectedDir, test.expectedPortable, dir, isPortable)
		}
	}
}

type fakeNodeFinder struct{ installed string }

func (f fakeNodeFinder) Find(context.Context, string) (string, error) { return f.installed, nil }
func (f fakeNodeFinder) Download(context.Context) (string, error)     { return "official", nil }

func TestFindPortableNode_ReplacesHostSpecificBuildUnlessConfigured(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	wrapper := filepath.Join(dir, "node")
	if err := errors.Join(err, os.WriteFile(wrapper, []byte("#!/bin/sh\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
	for configured, expected := range map[string]string{"": "official", wrapper: wrapper} {
		spec := Spec{Config: &config.Config{}, Node: fakeNodeFinder{wrapper}}
		spec.Config.Node.Path = configured
		if actual, _, err := findPortableNode(t.Context(), spec); actual != expected || err != nil {
			t.Errorf("node.path %q: expected %q, got %q and %v", configured, expected, actual, err)
		}
	}
}

// A fakeContainer has a Node.js of the given version at each path in versions.
type fakeContainer struct {
	Executor
	versions map[string]string
}

func (c fakeContainer) Run(_ context.Context, command process.Command) (int, error) {
	version, exists := c.versions[command.Args[0]]
	if !exists {
		return 127, nil
	}
	_, err := fmt.Fprintln(command.Stdout, version)
	return 0, err
}

func (c fakeContainer) LookPath(name, dir string) (string, error) {
	if _, exists := c.versions[dir+"/"+name]; !exists {
		return "", &process.NotFoundError{Name: name}
	}
	return dir + "/" + name, nil
}

func TestSelectNode(t *testing.T) {
	const mounted, actionsVersion = nodePrefix + "/bin/node", "v" + nodejs.Version
	for expected, versions := range map[string]map[string]string{
		mounted:                    {mounted: actionsVersion, "/usr/bin/node": actionsVersion},
		"/usr/bin/node":            {"/usr/bin/node": actionsVersion},
		"/usr/bin/node is v99.0":   {"/usr/bin/node": "v99.0"},
		"libraries that the image": {},
	} {
		program, err := new(mountedNode).selectNode(t.Context(), fakeContainer{versions: versions}, "/usr/bin")
		if program != expected && (filepath.Base(expected) == "node" || !strings.Contains(fmt.Sprint(err), expected)) {
			t.Errorf("expected %q, got %q and %v", expected, program, err)
		}
	}
}
