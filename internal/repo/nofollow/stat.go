package nofollow

import "golang.org/x/sys/unix"

// Stat is what the kernel knows of a file. No process can set Ctime, so a file
// with an equal Stat is unchanged. The zero Stat stands for an absent file.
type Stat struct {
	Size, Mtime, Ctime int64
	Inode              uint64
	Mode, Links        uint32
	UID, GID           uint32
}

//nolint:unconvert // The fields' types differ between architectures.
func statOf(raw *unix.Stat_t) Stat {
	return Stat{
		Size: raw.Size, Mtime: raw.Mtim.Nano(), Ctime: raw.Ctim.Nano(), Inode: raw.Ino,
		Mode: uint32(raw.Mode), Links: uint32(raw.Nlink), UID: raw.Uid, GID: raw.Gid,
	}
}

// Exists reports whether there is a file of any kind.
func (s Stat) Exists() bool { return s.Mode != 0 }

// IsDir reports whether the file is a folder.
func (s Stat) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether the file is a regular one.
func (s Stat) IsRegular() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

// IsLink reports whether the file is a symbolic link.
func (s Stat) IsLink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Perm returns the permission bits, with the set-id and sticky bits.
func (s Stat) Perm() uint32 { return s.Mode & 0o7777 }

// Lstat describes path itself. An absent file is the zero Stat, and no error.
func (d Dir) Lstat(path string) (Stat, error) {
	var raw unix.Stat_t
	err := d.at("lstat", path, func(dirfd int, name string) error {
		return unix.Fstatat(dirfd, name, &raw, unix.AT_SYMLINK_NOFOLLOW)
	})
	if Absent(err) {
		return Stat{}, nil
	}
	return statOf(&raw), err
}

// StatPath describes what a trusted path leads to, or gives the zero Stat.
func StatPath(path string) Stat {
	var raw unix.Stat_t
	if unix.Stat(path, &raw) != nil {
		return Stat{}
	}
	return statOf(&raw)
}

// Peek opens a folder in one call, and so may follow links on the way to it.
// It is only for reading Stats where the folders on the way are verified too.
func (d Dir) Peek(path string) (Dir, error) {
	fd, err := openAt(d.fd, path, folderFlags|unix.O_NOFOLLOW, 0)
	return Dir{fd, path}, err
}
