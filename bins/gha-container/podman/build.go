package podman

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/containers/buildah/define"
	"github.com/containers/podman/v5/pkg/bindings/images"
	"github.com/containers/podman/v5/pkg/domain/entities/types"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/base/textfile"
	"github.com/gha-project/gha/shared/client/container"
)

const actionRepository = "localhost/gha-action"

// maxMetadataSize bounds the files that are read into memory: an image's configuration and its /etc/passwd.
const maxMetadataSize = 4 << 20

// BuildImage builds from a copy of the context, so that a running job cannot modify it or redirect it with a link.
func (b *backend) BuildImage(ctx context.Context, request container.Build, progress io.Writer) (*container.Image, error) {
	ctx = b.attachConnection(ctx)
	scratchDir, err := tempdir.New(os.TempDir())
	if err != nil {
		return nil, err
	}
	defer scratchDir.Discard()
	contextDir, digest := filepath.Join(scratchDir.Path, "context"), sha256.New()
	text, err := snapshotContext(request, contextDir, digest)
	if err != nil {
		return nil, err
	}
	file, err := pinImages(text, b.session.Isolated, func(name, platform string) (string, error) {
		if err := request.CheckAllowed(name); err != nil {
			return "", err
		}
		image, err := b.PullImage(ctx, container.Pull{Image: name, Platform: platform}, progress)
		if err != nil {
			return "", err
		}
		return image.ID, nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Base(request.Dockerfile), err)
	}
	fmt.Fprintln(digest, file.text, file.sources, b.session.Isolated, b.session.NoNetwork)
	tag := fmt.Sprintf("%s:%x", actionRepository, digest.Sum(nil))
	// Of two concurrent builds, the later would take the tag and leave the other's image dangling.
	tagLock, err := tempdir.Lock(ctx, os.TempDir(), tag)
	if err != nil {
		return nil, err
	}
	defer tagLock.Discard()
	if image, err := inspectImage(ctx, tag); err == nil {
		fmt.Fprintf(progress, "Using image %.12s, built earlier from the same files\n", image.ID)
		return image, nil
	}
	if b.session.Isolated {
		if err := rejectTriggers(ctx, file.baseImageIDs); err != nil {
			return nil, err
		}
	}

	path := filepath.Join(scratchDir.Path, "Dockerfile")
	if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
		return nil, err
	}
	options := b.newBuildOptions(file)
	options.ContextDirectory, options.Output, options.Out = contextDir, tag, progress
	err = runCancellableBuild(ctx, func(ctx context.Context, ulimit string) error {
		options.CommonBuildOpts.Ulimit = []string{ulimit}
		_, err := images.Build(ctx, []string{path}, types.BuildOptions{BuildOptions: options})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("build the image: %w", err)
	}
	return inspectImage(ctx, tag)
}

func (b *backend) newBuildOptions(file *dockerfile) define.BuildOptions {
	options := define.BuildOptions{
		PullPolicy:              define.PullNever, // every image has been pulled and pinned
		OutputFormat:            define.Dockerv2ImageManifest,
		RemoveIntermediateCtrs:  true,
		ForceRmIntermediateCtrs: true,
		AdditionalBuildContexts: map[string]*define.AdditionalBuildContext{},
		NamespaceOptions:        define.NamespaceOptions{{Name: "network"}}, // not the host's
		CommonBuildOpts:         &define.CommonBuildOptions{HTTPProxy: !b.session.Isolated, Memory: b.session.Limits.Memory},
	}
	if b.session.Limits.CPUs > 0 {
		options.CommonBuildOpts.CPUPeriod, options.CommonBuildOpts.CPUQuota = cpuPeriod, int64(b.session.Limits.CPUs*cpuPeriod)
	}
	if b.session.NoNetwork {
		options.ConfigureNetwork = define.NetworkDisabled
	}
	for name, id := range file.sources {
		options.AdditionalBuildContexts[name] = &define.AdditionalBuildContext{IsImage: true, Value: id}
	}
	return options
}

// snapshotContext copies a build's context to dir, writes a description of it to digest, and returns the
// Dockerfile's text.
func snapshotContext(request container.Build, dir string, digest io.Writer) (string, error) {
	outer, err := os.OpenRoot(request.Root)
	if err != nil {
		return "", err
	}
	defer outer.Close()
	root, err := outer.OpenRoot(filepath.Dir(request.Dockerfile))
	if err != nil {
		return "", err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return copyEntry(root, name, entry, filepath.Join(dir, name), digest)
	})
	if err != nil {
		return "", err
	}
	return request.ReadDockerfile()
}

func copyEntry(root *os.Root, name string, entry fs.DirEntry, targetPath string, digest io.Writer) error {
	switch {
	case entry.IsDir():
		fmt.Fprintf(digest, "directory %q\n", name)
		return cmp.Or(os.Mkdir(targetPath, 0o755), os.Chmod(targetPath, 0o755))
	// The bindings would follow a link to an ignore file, so its target is copied instead.
	case entry.Type() == fs.ModeSymlink && !strings.HasSuffix(name, ".dockerignore") && !strings.HasSuffix(name, ".containerignore"):
		target, err := root.Readlink(name)
		fmt.Fprintf(digest, "link %q %q\n", name, target)
		return cmp.Or(err, os.Symlink(target, targetPath))
	}
	source, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err // special files are not part of a context
	}
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	file, err := os.Create(targetPath)
	if err != nil {
		return err
	}
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), source)
	fmt.Fprintf(digest, "file %q %o %x\n", name, mode, sum.Sum(nil))
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// rejectTriggers fails if one of the images has an ONBUILD instruction, which would run unchecked. Only an export
// includes them.
func rejectTriggers(ctx context.Context, ids []string) error {
	for _, id := range ids {
		data, err := readThroughPipe(func(w io.Writer) error {
			return images.Export(ctx, []string{id}, w, new(images.ExportOptions).WithFormat("docker-dir"))
		}, func(r io.Reader) (string, error) { return readTarMember(r, id) })
		var image struct{ Config struct{ OnBuild []string } }
		if err = cmp.Or(err, json.Unmarshal([]byte(data), &image)); err != nil {
			return fmt.Errorf("read the configuration of image %.12s: %w", id, err)
		}
		if triggers := image.Config.OnBuild; len(triggers) > 0 {
			return fmt.Errorf("an isolated job cannot build on an image that has ONBUILD %s", triggers[0])
		}
	}
	return nil
}

// readTarMember returns the file of that base name in a tar archive.
func readTarMember(r io.Reader, name string) (string, error) {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if err != nil {
			return "", err
		} else if filepath.Base(header.Name) == name {
			return textfile.ReadAll(archive, maxMetadataSize)
		}
	}
}
