package executor

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/base/process"
	"github.com/gha-project/gha/shared/client/nodejs"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

// nodePrefix is where Node.js is mounted in a job container, as on GitHub.
const nodePrefix = "/__e/node24"

// A mountedNode is the Node.js that is mounted into a job container. The zero value means none.
type mountedNode struct {
	mounts   []containerspec.Mount
	err      error // why there are no mounts
	isUsable memo.Map[struct{}, bool]
}

// findNodeToMount runs before the container starts, because nothing can be mounted later.
// Its error is reported only if a step needs Node.js and the container has none.
func findNodeToMount(ctx context.Context, spec Spec) *mountedNode {
	if !spec.NeedsNode {
		return &mountedNode{}
	}
	program, libraryDir, err := findPortableNode(ctx, spec)
	if err != nil {
		return &mountedNode{err: classifyNodeError(err)}
	}
	node := &mountedNode{mounts: []containerspec.Mount{newReadOnlyMount(program, nodePrefix+"/bin/node")}}
	if libraryDir != "" {
		node.mounts = append(node.mounts, newReadOnlyMount(libraryDir, nodePrefix+"/lib"))
	}
	return node
}

// findPortableNode returns a Node.js that can run in another distribution's image. A build that is
// linked to the host's libraries is replaced by the official one, unless node.path names it.
func findPortableNode(ctx context.Context, spec Spec) (program, libraryDir string, err error) {
	program, err = spec.Node.Find(ctx, fmt.Sprint("node", nodejs.MajorVersion))
	if err != nil {
		return "", "", err
	}
	program, err = filepath.EvalSymlinks(program)
	if err != nil {
		return "", "", err
	}
	libraryDir, isPortable := inspectLinkage(program)
	if isPortable || spec.Config.Node.Path != "" {
		return program, libraryDir, nil
	}
	official, err := spec.Node.Download(ctx)
	if err != nil {
		return "", "", fmt.Errorf("%s is linked to the host's libraries, so a container needs the official Node.js build: %w", program, err)
	}
	return official, "", nil
}

// runtimeLibraries are the prefixes of the libraries that the official Node.js build needs.
var runtimeLibraries = []string{
	"ld-linux", "libc.so", "libm.so", "libdl.so", "librt.so", "libpthread.so", "libstdc++.so", "libgcc_s.so", "libatomic.so",
}

// inspectLinkage reports whether program needs only runtimeLibraries and the libraries in
// libraryDir. That is its ../lib directory if it loads from there, as conda's build does.
func inspectLinkage(program string) (libraryDir string, isPortable bool) {
	file, err := elf.Open(program)
	if err != nil {
		return "", false
	}
	defer file.Close()
	libraries, librariesErr := file.ImportedLibraries()
	rpath, rpathErr := file.DynString(elf.DT_RPATH)
	runpath, runpathErr := file.DynString(elf.DT_RUNPATH)
	if cmp.Or(librariesErr, rpathErr, runpathErr) != nil {
		return "", false
	}
	if strings.Contains(strings.Join(append(rpath, runpath...), ":"), "$ORIGIN/../lib") {
		libraryDir = filepath.Join(program, "..", "..", "lib")
	}
	return checkLibraries(libraries, libraryDir)
}

// checkLibraries reports whether each of libraries is a runtime library or is in bundleDir, which
// may be empty. It returns bundleDir only if one of the libraries has to be loaded from it.
func checkLibraries(libraries []string, bundleDir string) (libraryDir string, isPortable bool) {
	for _, library := range libraries {
		if slices.ContainsFunc(runtimeLibraries, func(prefix string) bool { return strings.HasPrefix(library, prefix) }) {
			continue
		}
		if bundleDir == "" {
			return "", false
		}
		if _, err := os.Stat(filepath.Join(bundleDir, library)); err != nil {
			return "", false
		}
		libraryDir = bundleDir
	}
	return libraryDir, true
}

// selectNode returns the mounted Node.js. If that cannot run in the container, it returns
// the `node` in pathList, unless that reports a major version other than GitHub's.
func (n *mountedNode) selectNode(ctx context.Context, executor Executor, pathList string) (string, error) {
	const mountedProgram = nodePrefix + "/bin/node"
	isUsable, err := n.isUsable.Do(ctx, struct{}{}, func() (bool, error) {
		_, ok := queryNodeVersion(ctx, executor, mountedProgram)
		return ok, context.Cause(ctx)
	})
	if err != nil {
		return "", err
	}
	if isUsable {
		return mountedProgram, nil
	}
	mountErr := cmp.Or(n.err, errMissingLibraries)
	program, err := executor.LookPath("node", pathList)
	if err != nil {
		return "", fmt.Errorf("%w; install Node.js %d in the container", mountErr, nodejs.MajorVersion)
	}
	version, _ := queryNodeVersion(ctx, executor, program)
	if strings.HasPrefix(version, "v") && !strings.HasPrefix(version, fmt.Sprintf("v%d.", nodejs.MajorVersion)) {
		return "", fmt.Errorf("%w, and the container's %s is %s; install Node.js %d in the container", mountErr, program, version, nodejs.MajorVersion)
	}
	return program, nil
}

var errMissingLibraries = errors.New("the runner's Node.js needs C libraries that the image lacks, as Alpine does")

// queryNodeVersion returns the output of `program --version`, and whether that succeeded.
func queryNodeVersion(ctx context.Context, executor Executor, program string) (version string, ok bool) {
	output := &prefixBuffer{}
	exitCode, err := executor.Run(ctx, process.Command{Args: []string{program, "--version"}, Stdout: output})
	return output.String(), err == nil && exitCode == 0
}

// A prefixBuffer keeps the first bytes that are written to it, because a job controls how much its `node` prints, and when.
type prefixBuffer struct {
	mu     sync.Mutex
	data   [64]byte
	length int
}

func (b *prefixBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.length += copy(b.data[b.length:], p)
	return len(p), nil
}

func (b *prefixBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.TrimSpace(string(b.data[:b.length]))
}
