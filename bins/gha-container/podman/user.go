package podman

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/containers/podman/v5/pkg/bindings/containers"
	"github.com/containers/podman/v5/pkg/specgen"
)

type identity struct{ uid, gid int }

// resolveUser resolves USER[:GROUP] in an image. A non-numeric group is assumed to be the user's primary group; if
// it is not, only the group of new files differs.
func (b *backend) resolveUser(ctx context.Context, job, image, user string) (identity, error) {
	name, group, _ := strings.Cut(user, ":")
	if name == "" || name == "root" {
		return identity{}, nil
	}
	if cached, ok := b.userIDs.Load(image + user); ok {
		return cached.(identity), nil
	}
	uid, err := strconv.Atoi(name)
	id := identity{uid, uid}
	if err != nil {
		if id, err = b.lookUpUser(ctx, job, image, name); err != nil {
			return id, fmt.Errorf("user %q: %w", name, err)
		}
	}
	if gid, err := strconv.Atoi(group); err == nil {
		id.gid = gid
	}
	b.userIDs.Store(image+user, id)
	return id, nil
}

// lookUpUser reads the image's /etc/passwd, through a container that never starts.
func (b *backend) lookUpUser(ctx context.Context, job, image, name string) (id identity, err error) {
	generator := specgen.NewSpecGenerator(image, false)
	generator.Entrypoint, generator.User, generator.Labels, generator.NetNS.NSMode = []string{"none"}, "0", newJobLabels(job), specgen.NoNetwork
	created, err := containers.CreateWithSpec(ctx, generator, nil)
	if err != nil {
		return id, err
	}
	defer func() { err = cmp.Or(err, b.RemoveContainer(ctx, created.ID)) }()
	passwd, err := readThroughPipe(func(w io.Writer) error {
		copyOut, err := containers.CopyToArchive(ctx, created.ID, "/etc/passwd", w)
		if err != nil {
			return err
		}
		return copyOut()
	}, func(r io.Reader) (string, error) { return readTarMember(r, "passwd") })
	for line := range strings.Lines(passwd) {
		if fields := strings.Split(line, ":"); len(fields) > 3 && fields[0] == name {
			_, err := fmt.Sscan(fields[2]+" "+fields[3], &id.uid, &id.gid)
			return id, err
		}
	}
	return id, cmp.Or(err, errors.New("not in the image's /etc/passwd"))
}
