package lock

import (
	"path"

	"github.com/gha-project/gha/shared/lang/containerspec"
	"github.com/gha-project/gha/shared/model/stream"
)

// readDockerfile returns the text of the Dockerfile that the action of lock builds, or "". An unreadable
// file is not an error: an earlier step may generate it, and the job checks it again before the build.
func readDockerfile(lock *stream.Lock, readText textReader) string {
	if lock.Action == nil || lock.Action.Using.Text != "docker" {
		return ""
	}
	_, dockerfile, err := containerspec.ParseActionImage(lock.Action.Image)
	if err != nil || dockerfile == "" {
		return ""
	}
	text, _ := readText(path.Join(lock.Path, dockerfile))
	return text
}
