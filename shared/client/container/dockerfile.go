package container

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

const maxDockerfileSize = 4 << 20

// ReadDockerfile returns the text of b.Dockerfile, without following a link out of b.Root.
func (b Build) ReadDockerfile() (string, error) {
	root, err := os.OpenRoot(b.Root)
	if err != nil {
		return "", err
	}
	defer root.Close()
	file, err := root.OpenFile(b.Dockerfile, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return "", err
	}
	defer file.Close()
	return textfile.ReadAllLossy(file, maxDockerfileSize)
}

// CheckAllowed returns an error if b.AllowedImages forbids pulling image. A backend calls it before each pull.
func (b Build) CheckAllowed(image string) error {
	if b.AllowedImages != nil && !slices.Contains(b.AllowedImages, image) {
		return fmt.Errorf("image %q was not checked against the policy", image)
	}
	return nil
}

// listAllowedImages applies b.CheckImage to each image of the Dockerfile and returns them all. The result is not nil.
func (b Build) listAllowedImages() ([]string, error) {
	text, err := b.ReadDockerfile()
	if err != nil {
		return nil, err
	}
	name := filepath.Base(b.Dockerfile)
	references, err := containerspec.ListDockerfileImages(text, runtime.GOARCH)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	images := []string{}
	for _, reference := range references {
		if err := b.CheckImage(reference.Image); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", name, reference.Line, err)
		}
		images = append(images, reference.Image)
	}
	return images, nil
}
