package nofollow

import "golang.org/x/sys/unix"

func chmodAt(dirfd int, name string, perm uint32) error {
	var raw unix.Stat_t
	if err := unix.Fstatat(dirfd, name, &raw, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	if statOf(&raw).IsLink() {
		return unix.ELOOP
	}
	return unix.Fchmodat(dirfd, name, perm, unix.AT_SYMLINK_NOFOLLOW)
}

func renameExclusive(fromFD int, from string, toFD int, to string) error {
	return unix.RenameatxNp(fromFD, from, toFD, to, unix.RENAME_EXCL)
}

// SyncAll is Sync for each of paths that exists.
func (d Dir) SyncAll(paths []string) error { return d.syncEach(paths) }

// StampsEveryWrite reports whether every write below d moves a file's Ctime.
// That is not known of writes through a memory mapping here.
func (d Dir) StampsEveryWrite() bool { return false }
