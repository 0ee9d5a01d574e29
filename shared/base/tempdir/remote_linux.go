package tempdir

import "golang.org/x/sys/unix"

// isRemote reports whether other machines may have dir mounted too.
func isRemote(dir string) bool {
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return true
	}
	const lustre, gpfs = 0x0bd00bd0, 0x47504653
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC,
		unix.V9FS_MAGIC, unix.AFS_FS_MAGIC, unix.AFS_SUPER_MAGIC, lustre, gpfs:
		return true
	}
	return false
}
