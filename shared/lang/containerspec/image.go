package containerspec

import (
	"fmt"
	"path"
	"strings"
)

// TrimImageScheme returns text without the docker:// prefix that a workflow may write.
func TrimImageScheme(text string) string {
	const scheme = "docker://"
	text = strings.TrimSpace(text)
	if len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
		return text[len(scheme):]
	}
	return text
}

// ParseActionImage parses a Docker action's `runs.image`, which is an image or the path of a Dockerfile, as
// DockerUtil.cs in actions/runner does.
func ParseActionImage(text string) (image, dockerfile string, err error) {
	image = TrimImageScheme(text)
	if image != strings.TrimSpace(text) {
		return image, "", CheckImage(image)
	}
	if name := strings.ToLower(path.Base(text)); strings.HasPrefix(name, "dockerfile.") || strings.HasSuffix(name, "dockerfile") {
		return "", text, nil
	}
	return "", "", fmt.Errorf("runs.image: expected docker://IMAGE or the path of a Dockerfile, got %q", text)
}

// CheckImage rejects a name with characters that no image reference has. The registry validates the rest.
func CheckImage(name string) error {
	if strings.HasPrefix(name, "-") || strings.ContainsFunc(name, func(r rune) bool {
		return !isAlphanumeric(r) && !strings.ContainsRune("._-/:@[]", r)
	}) {
		return fmt.Errorf("%q is not the name of an image", name)
	}
	return nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
