package nodejs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gha-project/gha/shared/base/filetree"
	"github.com/gha-project/gha/shared/base/httpclient"
	"github.com/gha-project/gha/shared/client/source/treecache"
)

// Version is the release that is downloaded. Its major version is [MajorVersion].
const Version = "24.19.0"

const (
	defaultMirror  = "https://nodejs.org/dist"
	archiveName    = "archive"
	maxArchiveSize = 512 << 20
	maxCacheSize   = 512 << 20 // a few releases
)

// getPinnedDigest returns the digest for platform from the SHASUMS256.txt of [Version], or "".
func getPinnedDigest(platform string) string {
	return map[string]string{
		"darwin-arm64": "8294b7aa9b03997481c06babf1e8b270c859358f27da57a11509afe537ac381d",
		"darwin-x64":   "d1b5e999db158c62fe8f7267a4476b035d8bd93b1a605bac24a3f0dd166e3316",
		"linux-arm64":  "d28c8a5bf0a808f0ed434a1dce8c54ae98f0371c0bd86ac58abc613f73e6643f",
		"linux-x64":    "f625d97cd707df4ff96254916fbc5ff014f09c09effe5a1e0ca8f6d41a8789d4",
		"win-arm64":    "8502f4a50b458d4cc38ed8f2001556c2cd239d464920f74017926ccb1e1c157f",
		"win-x64":      "57f71ab3652e797d84acddc79c81cc9ff1c6ddb2a1974cdb83f00fee9bff4c73",
	}[platform]
}

// A release is the archive of one version for one platform.
type release struct{ url, topDir, sha256 string }

func (o Options) selectRelease() (release, error) {
	platform := platformOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	version, sum := cmp.Or(strings.TrimPrefix(o.Version, "v"), Version), cmp.Or(o.SHA256, getPinnedDigest(platform))
	switch {
	case (o.Version == "") != (o.SHA256 == ""):
		return release{}, errors.New("node.version and node.sha256 must be set together")
	case sum == "":
		return release{}, fmt.Errorf("%w: no release is pinned for %s", ErrUnavailable, platform)
	}
	topDir := "node-v" + version + "-" + platform
	mirror := strings.TrimSuffix(cmp.Or(o.Mirror, defaultMirror), "/")
	return release{mirror + "/v" + version + "/" + topDir + archiveExtension, topDir, strings.ToLower(sum)}, nil
}

// download returns the executable of the pinned release, fetching it unless it is cached.
func (f *Finder) download(ctx context.Context) (string, error) {
	pinned, err := f.options.selectRelease()
	if err != nil {
		return "", err
	}
	cache, err := f.openCache()
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	install := f.installInCache
	if f.options.IsCacheShared {
		install = f.installPrivately
	}
	path, err := install(ctx, cache, pinned)
	if stale, ok := errors.AsType[*treecache.StaleError](err); ok {
		return "", fmt.Errorf("%w; delete %s", err, stale.Dir)
	}
	return path, err
}

// installInCache returns the executable that the index of cache has for pinned, and adds it if there is none.
func (f *Finder) installInCache(ctx context.Context, cache *treecache.Cache, pinned release) (string, error) {
	entry, err := cache.OpenTree(cache.GetIndexValue(pinned.sha256))
	if errors.Is(err, fs.ErrNotExist) {
		entry, err = f.addExecutable(ctx, cache, pinned)
	}
	if err != nil {
		return "", err
	}
	return entry.GetFilePath(executableName), entry.CheckMetadata()
}

func (f *Finder) addExecutable(ctx context.Context, cache *treecache.Cache, pinned release) (*treecache.Entry, error) {
	dir, err := cache.CreateTempDir()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	defer dir.Discard()
	archivePath := filepath.Join(dir.Path, archiveName)
	if err := f.fetchPinnedArchive(ctx, pinned, archivePath); err != nil {
		return nil, err
	}
	entry, err := cache.AddTree(func(writer *filetree.Writer) (filetree.Tree, error) {
		return writeExecutable(writer, archivePath, pinned)
	})
	if err != nil {
		return nil, err
	}
	return entry, errors.Join(cache.SetIndexValue(pinned.sha256, entry.Digest), cache.Prune(maxCacheSize))
}

// fetchPinnedArchive saves the archive of pinned to path, and verifies its digest.
func (f *Finder) fetchPinnedArchive(ctx context.Context, pinned release, path string) error {
	if f.options.Offline {
		return fmt.Errorf("%w under --offline", ErrUnavailable)
	}
	switch sum, err := f.fetchArchive(ctx, pinned.url, path); {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	case sum != pinned.sha256:
		return fmt.Errorf("%s differs from its pin: expected SHA-256 %.12s, got %.12s", pinned.topDir+archiveExtension, pinned.sha256, sum)
	}
	return nil
}

// writeExecutable extracts the executable from the archive at archivePath.
func writeExecutable(writer *filetree.Writer, archivePath string, pinned release) (tree filetree.Tree, err error) {
	err = extractExecutable(archivePath, pinned.topDir, func(content io.Reader, size int64) error {
		hash := sha256.New()
		tree = filetree.Tree{{Path: executableName, Kind: filetree.Executable, Size: size}}
		err := writer.WriteEntry(tree[0], io.TeeReader(content, hash))
		tree[0].Sum = hex.EncodeToString(hash.Sum(nil))
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("extract %s: %w", pinned.topDir, err)
	}
	return tree, nil
}

// fetchArchive saves url to path and returns its SHA-256.
func (f *Finder) fetchArchive(ctx context.Context, url, path string) (sum string, err error) {
	client := f.options.Client
	if client == nil {
		client = httpclient.New(httpclient.Options{Redirects: httpclient.SecureRedirects})
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	err = httpclient.Download(client, req, func(resp *http.Response) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		hash := sha256.New()
		_, err = io.Copy(io.MultiWriter(file, hash), io.LimitReader(resp.Body, maxArchiveSize))
		sum = hex.EncodeToString(hash.Sum(nil))
		return errors.Join(err, file.Close())
	})
	return sum, err
}
