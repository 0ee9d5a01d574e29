package config

import (
	"cmp"
	"os"
	"path/filepath"
	"time"
)

// Storage configures where the artifacts and caches of actions are kept.
type Storage struct {
	// ArtifactDir is the absolute path where local runs store artifacts. The default is gha/artifacts in the user's cache
	// directory.
	ArtifactDir string `toml:"artifact-dir"`
	// ArtifactDays is the number of days for which those artifacts are kept. The default is 7.
	ArtifactDays uint16 `toml:"artifact-days"`
	// CacheDir is the absolute path where the entries of actions/cache are stored. The default is gha/actions-cache in the
	// user's cache directory.
	CacheDir string `toml:"cache-dir"`
	// CacheMiB is the size limit of that directory in MiB. The default is 10240.
	CacheMiB uint32 `toml:"cache-mib"`
	// CacheURL is the URL of the cache service for Buildkite jobs that get a token for it. The default is
	// https://ghacs.buildkite.com/.
	CacheURL string `toml:"cache-url"`
}

// GetArtifactSettings returns the directory of local runs' artifacts, or "" if there is none, and their retention period.
func (s Storage) GetArtifactSettings() (dir string, retention time.Duration) {
	return cmp.Or(s.ArtifactDir, getDefaultCacheDir("artifacts")), time.Duration(cmp.Or(s.ArtifactDays, 7)) * 24 * time.Hour
}

// GetCacheSettings returns the directory of cache entries, if there is one, and its limit in bytes.
func (s Storage) GetCacheSettings() (dir string, limit int64) {
	return cmp.Or(s.CacheDir, getDefaultCacheDir("actions-cache")), int64(cmp.Or(s.CacheMiB, 10<<10)) << 20
}

// GetCacheServiceURL returns the address of Buildkite's cache service.
func (s Storage) GetCacheServiceURL() string {
	return cmp.Or(s.CacheURL, "https://ghacs.buildkite.com/")
}

func getDefaultCacheDir(name string) string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "gha", name)
}
