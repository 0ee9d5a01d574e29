package artifact

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// manifestName is the file in a run's directory that lists the stored artifacts, one name a line. Expiry
// deletes only listed files, because users keep their own files under the root and unpack artifacts in place.
const manifestName = ".gha-manifest"

// appendToManifest must be called before the file exists, so that a crash leaves no unlisted artifact.
func appendToManifest(runDir, name string) error {
	manifest, err := os.OpenFile(filepath.Join(runDir, manifestName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = manifest.WriteString(name + "\n")
	return errors.Join(err, manifest.Close())
}

// removeExpiredRuns removes the artifacts of the runs that started before cutoff. A later run retries failures.
func removeExpiredRuns(root string, cutoff time.Time) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		timestamp, _, _ := strings.Cut(entry.Name(), "_")
		if started, err := time.Parse(runLayout, timestamp); err == nil && entry.IsDir() && started.Before(cutoff) {
			removeRun(filepath.Join(root, entry.Name()))
		}
	}
}

func removeRun(runDir string) {
	manifestPath := filepath.Join(runDir, manifestName)
	manifest, err := os.ReadFile(manifestPath)
	if err != nil {
		return
	}
	for line := range strings.Lines(string(manifest)) {
		name, isComplete := strings.CutSuffix(line, "\n")
		if !isComplete || name != filepath.Base(name) || !filepath.IsLocal(name) {
			continue
		}
		if err := os.Remove(filepath.Join(runDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return
		}
	}
	_ = os.Remove(manifestPath)
	_ = os.Remove(runDir) // fails if it contains other files
}
