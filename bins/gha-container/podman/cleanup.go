package podman

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/containers/podman/v5/pkg/bindings/containers"
	"github.com/containers/podman/v5/pkg/bindings/volumes"
	"github.com/containers/podman/v5/pkg/specgen"
	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/gha-project/gha/shared/base/tempdir"
	"github.com/gha-project/gha/shared/lang/containerspec"
)

func (b *backend) RemoveJobResources(ctx context.Context, job string) error {
	ctx = b.attachConnection(ctx)
	filters := map[string][]string{"label": {jobLabel + "=" + job}}
	if err := b.removeContainers(ctx, filters); err != nil {
		return err
	}
	list, err := volumes.List(ctx, new(volumes.ListOptions).WithFilters(filters))
	for _, volume := range list {
		err = errors.Join(err, volumes.Remove(ctx, volume.Name, nil))
	}
	return err
}

func (b *backend) removeContainers(ctx context.Context, filters map[string][]string) error {
	list, err := containers.List(ctx, new(containers.ListOptions).WithAll(true).WithFilters(filters))
	errs := make([]error, len(list))
	var removals sync.WaitGroup
	for index, item := range list {
		removals.Go(func() { errs[index] = b.RemoveContainer(ctx, item.ID) })
	}
	removals.Wait()
	return errors.Join(append(errs, err)...)
}

func (b *backend) RemoveContainer(ctx context.Context, id string) error {
	options := new(containers.RemoveOptions).WithForce(true).WithVolumes(true).WithIgnore(true).WithTimeout(0)
	reports, err := containers.Remove(b.attachConnection(ctx), id, options)
	for _, report := range reports {
		err = errors.Join(err, report.Err)
	}
	if err != nil {
		return fmt.Errorf("remove container %.12s: %w", id, err)
	}
	return nil
}

// ReclaimDir runs `gha-shim reclaim` in a container, because only a container's root can change the owners of those files.
func (b *backend) ReclaimDir(ctx context.Context, job, dir string) error {
	ctx = b.attachConnection(ctx)
	emptyRoot, err := tempdir.New(os.TempDir())
	if err != nil {
		return err
	}
	defer emptyRoot.Discard()
	const mountPoint = "/__gha/files"
	generator := specgen.NewSpecGeneratorWithRootfs(emptyRoot.Path)
	generator.Entrypoint = []string{containerspec.ShimPath, "reclaim", mountPoint}
	generator.Labels = newJobLabels(job)
	generator.NetNS.NSMode, generator.UserNS.NSMode = specgen.NoNetwork, specgen.Host
	generator.SelinuxOpts = []string{"disable"}
	generator.Mounts = []specs.Mount{newBindMount(b.session.Shim, containerspec.ShimPath, "ro"), newBindMount(dir, mountPoint)}
	created, err := containers.CreateWithSpec(ctx, generator, nil)
	if err != nil {
		return err
	}
	err = containers.Start(ctx, created.ID, nil)
	if err == nil {
		err = b.WaitForExit(ctx, created.ID)
	}
	return errors.Join(err, b.RemoveContainer(ctx, created.ID))
}
