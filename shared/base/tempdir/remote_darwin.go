package tempdir

import "golang.org/x/sys/unix"

// isRemote reports whether other machines may have dir mounted too.
func isRemote(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) != nil || fs.Flags&unix.MNT_LOCAL == 0
}
