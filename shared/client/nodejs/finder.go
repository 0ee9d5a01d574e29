// Package nodejs finds the Node.js that runs JavaScript actions.
//
// GitHub runs every action on Node.js 24, whatever its `runs.using`. [Finder.Find] returns the
// configured executable, else a Node.js 24 from PATH, else a download that is verified against a pinned
// digest. The version of each executable on PATH is cached on disk, so later runs start no process.
package nodejs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gha-project/gha/shared/base/memo"
	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

// MajorVersion is the version of Node.js on which GitHub runs actions (NodeUtil.cs in actions/runner).
const MajorVersion = 24

// Options are the operator's settings. The zero value is the default.
type Options struct {
	// Path is the executable to use for every action, whatever its version.
	Path string
	// Mirror replaces https://nodejs.org/dist.
	Mirror string
	// Version and SHA256, given together, replace the built-in pinned archive.
	Version, SHA256 string
	// CacheDir defaults to gha in the user's cache directory.
	CacheDir string
	// IsCacheShared means that jobs of other refs or users write to the cache, as on a CI agent. The finder then
	// trusts only the pinned digest of the archive, and extracts the executable into a private directory.
	IsCacheShared bool
	// Offline forbids a download.
	Offline bool
	// Client defaults to one that honours HTTPS_PROXY and SSL_CERT_FILE.
	Client *http.Client
	// Warn, if non-nil, is called once if the finder falls back to a version newer than [MajorVersion].
	Warn func(message string)
}

// ErrUnavailable is wrapped by the error of a download that is impossible. A download that fails
// verification does not wrap it.
var ErrUnavailable = errors.New("cannot download Node.js")

// A Finder searches for Node.js once. It is safe for concurrent use.
type Finder struct {
	options   Options
	openCache func() (*treecache.Cache, error)
	result    memo.Map[struct{}, string]
	// privateDir, if non-nil, holds the executable that was extracted from a shared cache.
	privateDir *tempdir.Dir
}

// NewFinder returns a finder without doing any I/O. A download is not pruned while its finder is reachable.
func NewFinder(options Options) *Finder {
	return &Finder{options: options, openCache: sync.OnceValues(func() (*treecache.Cache, error) {
		dir, err := treecache.ResolveDir(options.CacheDir, "node-v1")
		return treecache.New(dir), err
	})}
}

// Close deletes the private copy of the executable, if there is one. No call of [Finder.Find] may be running.
func (f *Finder) Close() {
	if f.privateDir != nil {
		f.privateDir.Discard()
	}
}

// Find returns the absolute path of the executable for an action's `runs.using`, such as "node20".
func (f *Finder) Find(ctx context.Context, using string) (string, error) {
	major, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(using), "node"))
	if err != nil || major > MajorVersion {
		return "", fmt.Errorf("runs.using %q is not a supported version of Node.js", using)
	}
	if f.options.Path == "" {
		return f.result.Do(ctx, struct{}{}, func() (string, error) { return f.findOrDownload(ctx) })
	}
	path, err := exec.LookPath(f.options.Path)
	if err != nil {
		return "", fmt.Errorf("node.path: %w", err)
	}
	return filepath.Abs(path)
}

func (f *Finder) findOrDownload(ctx context.Context) (string, error) {
	installed := f.searchPath(ctx)
	if installed.major == MajorVersion {
		return installed.path, nil
	}
	path, err := f.download(ctx)
	switch {
	case err == nil:
		return path, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case installed.path == "" || !errors.Is(err, ErrUnavailable):
		return "", fmt.Errorf("no Node.js %d is on PATH: %w", MajorVersion, err)
	}
	if f.options.Warn != nil {
		f.options.Warn(fmt.Sprintf("JavaScript actions run on Node.js %d (%s), not on %d as on GitHub, and may fail: %v",
			installed.major, installed.path, MajorVersion, err))
	}
	return installed.path, nil
}

// An installation is a Node.js executable. The zero value means none.
type installation struct {
	path  string
	major int
}

// searchPath returns the installation on PATH with the lowest version that is at least [MajorVersion].
func (f *Finder) searchPath(ctx context.Context) (best installation) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if !filepath.IsAbs(dir) { // a relative entry would resolve inside the checkout
			continue
		}
		candidate := f.identifyExecutable(ctx, filepath.Join(dir, executableName))
		if candidate.major == MajorVersion {
			return candidate
		}
		if candidate.major > MajorVersion && (best.path == "" || candidate.major < best.major) {
			best = candidate
		}
	}
	return best
}

// identifyExecutable returns the installation that path starts. Its path differs from the argument for
// a version manager's shim, which would not work under a job's private HOME.
func (f *Finder) identifyExecutable(ctx context.Context, path string) installation {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return installation{}
	}
	info, err := os.Stat(path)
	if err != nil {
		return installation{}
	}
	if f.options.IsCacheShared {
		return queryVersion(ctx, path)
	}
	key := fmt.Sprintln("probe", path, info.Size(), info.ModTime().UnixNano())
	cache, cacheErr := f.openCache()
	if cacheErr == nil {
		if major, err := strconv.Atoi(cache.GetIndexValue(key)); err == nil {
			return installation{path, major}
		}
	}
	found := queryVersion(ctx, path)
	if found.path == path && cacheErr == nil { // a shim's target can change, so it is not cached
		_ = cache.SetIndexValue(key, strconv.Itoa(found.major)) // a failure only costs another query
	}
	return found
}

func queryVersion(ctx context.Context, path string) installation {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "-p", "parseInt(process.versions.node) + ' ' + process.execPath")
	cmd.Dir = filepath.Dir(path) // in the checkout, a shim would read the repository's version files
	cmd.Env = append(os.Environ(), "NODE_OPTIONS=")
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	version, execPath, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	if err != nil || !filepath.IsAbs(execPath) {
		return installation{}
	}
	major, _ := strconv.Atoi(version)
	return installation{execPath, major}
}
