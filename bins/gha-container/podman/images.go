package podman

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/containers/podman/v5/pkg/bindings/images"
	"go.podman.io/image/v5/docker/reference"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/client/container"
)

// publicRepository tags the images that were pulled without credentials, for offline runs.
const publicRepository = "localhost/gha-public"

// emptyAuthFile has one unusable entry, because Podman ignores an empty file and uses the user's logins.
const emptyAuthFile = `{"auths":{"none.invalid":{"auth":"eDp4"}}}`

func (b *backend) PullImage(ctx context.Context, request container.Pull, progress io.Writer) (*container.Image, error) {
	ctx = b.attachConnection(ctx)
	// Normalize as Docker does, so that Podman cannot take the name for a file, an ID or another registry's image.
	ref, err := reference.ParseDockerRef(request.Image)
	if err != nil {
		return nil, fmt.Errorf("image %q: %w", request.Image, err)
	}
	name, isLocal := ref.String(), reference.Domain(ref) == "localhost"
	publicTag := fmt.Sprintf("%x", sha256.Sum256([]byte(name+" "+request.Platform)))
	if request.Trusted {
		if image, err := inspectImage(ctx, name); err == nil && (request.Platform == "" || isLocal || b.session.Offline) {
			return image, nil
		}
	}
	switch {
	case isLocal && request.Trusted:
		return nil, fmt.Errorf("image %s is not in Podman's local store", name)
	case isLocal:
		return nil, fmt.Errorf("image %s is not from a registry, and the local store may not be used here", name)
	case b.session.Offline:
		image, err := inspectImage(ctx, publicRepository+":"+publicTag)
		if err != nil {
			return nil, fmt.Errorf("image %s has not been pulled before, and this run is offline", name)
		}
		return image, nil
	}
	id, err := pullFromRegistry(ctx, name, request, progress)
	if err == nil && !request.Trusted && request.Credentials == nil {
		err = images.Tag(ctx, id, publicTag, publicRepository, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("pull %s: %w", name, err)
	}
	return inspectImage(ctx, id)
}

// pullFromRegistry contacts the registry even if the image is stored locally, since that copy could be another
// job's private image.
func pullFromRegistry(ctx context.Context, name string, request container.Pull, progress io.Writer) (id string, err error) {
	options := new(images.PullOptions).WithPolicy("always").WithProgressWriter(progress)
	if platform := strings.Split(request.Platform+"//", "/"); request.Platform != "" {
		options.WithOS(platform[0]).WithArch(platform[1]).WithVariant(platform[2])
	}
	if request.Credentials != nil {
		options.WithUsername(request.Credentials.Username).WithPassword(request.Credentials.Password)
	} else if !request.Trusted {
		dir, err := tempdir.New(os.TempDir())
		if err != nil {
			return "", err
		}
		defer dir.Discard()
		authFilePath := filepath.Join(dir.Path, "logins.json")
		if err := os.WriteFile(authFilePath, []byte(emptyAuthFile), 0o600); err != nil {
			return "", err
		}
		options.WithAuthfile(authFilePath)
	}
	ids, err := images.Pull(ctx, name, options)
	if err != nil {
		return "", err
	} else if len(ids) == 0 {
		return "", errors.New("the pull ended without an image")
	}
	return ids[0], nil
}

func inspectImage(ctx context.Context, name string) (*container.Image, error) {
	data, err := images.GetImage(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	return &container.Image{ID: data.ID, Entrypoint: data.Config.Entrypoint, Command: data.Config.Cmd, Env: data.Config.Env}, nil
}

// readThroughPipe passes the output of write to read, which may stop before the end.
func readThroughPipe[T any](write func(io.Writer) error, read func(io.Reader) (T, error)) (T, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(write(w)) }()
	return read(r)
}
