package nofollow

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

var isRoot = sync.OnceValue(func() bool { return os.Geteuid() == 0 })

// Imitate gives path the plain permissions of another file, and then does SetOwnerAndTime.
func (d Dir) Imitate(path string, like Stat) error {
	if !like.IsLink() {
		if err := d.Chmod(path, like.Mode&0o777); err != nil {
			return err
		}
	}
	return d.SetOwnerAndTime(path, like)
}

// SetOwnerAndTime gives path itself the modification time of another file and, for root, its owner.
func (d Dir) SetOwnerAndTime(path string, like Stat) error {
	if isRoot() {
		if err := d.Chown(path, int(like.UID), int(like.GID)); err != nil {
			return err
		}
	}
	mtime := unix.NsecToTimespec(like.Mtime)
	return d.at("utimes", path, func(dirfd int, name string) error {
		return unix.UtimesNanoAt(dirfd, name, []unix.Timespec{mtime, mtime}, unix.AT_SYMLINK_NOFOLLOW)
	})
}
