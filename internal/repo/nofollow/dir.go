// Package nofollow works below an open folder without ever following a link.
// Each part of a path is opened from the descriptor of the part before it, so
// swapping a folder for a link at any moment cannot lead an operation outside.
package nofollow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const folderFlags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// Dir is an open folder. Its methods take clean, slash-separated relative paths.
type Dir struct {
	fd   int
	path string
}

// Open opens a folder by a trusted path, which may itself lead through links.
func Open(path string) (Dir, error) {
	fd, err := openAt(unix.AT_FDCWD, path, folderFlags, 0)
	if err != nil {
		return Dir{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return Dir{fd, path}, nil
}

// Close releases the folder.
func (d Dir) Close() { _ = unix.Close(d.fd) }

// Absent reports whether err says that nothing is at a path, which includes a
// file or link standing where one of its folders should be.
func Absent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

func openAt(dirfd int, name string, flags int, perm uint32) (int, error) {
	for {
		if fd, err := unix.Openat(dirfd, name, flags, perm); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// at calls do with the folder that holds path, and the last name in path.
func (d Dir) at(op, path string, do func(dirfd int, name string) error) error {
	if err := descend(d.fd, path, do); err != nil {
		return &fs.PathError{Op: op, Path: filepath.Join(d.path, path), Err: err}
	}
	return nil
}

func descend(dirfd int, path string, do func(dirfd int, name string) error) error {
	first, rest, nested := strings.Cut(path, "/")
	if first == ".." {
		return unix.EINVAL
	}
	if !nested {
		return do(dirfd, first)
	}
	fd, err := openAt(dirfd, first, folderFlags|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return descend(fd, rest, do)
}

func (d Dir) open(path string, flags int, perm uint32) (fd int, err error) {
	err = d.at("open", path, func(dirfd int, name string) (err error) {
		fd, err = openAt(dirfd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, perm)
		return err
	})
	return fd, err
}

// Sub opens a folder below d.
func (d Dir) Sub(path string) (Dir, error) {
	fd, err := d.open(path, folderFlags, 0)
	return Dir{fd, d.path + "/" + path}, err
}

// Names lists a folder, in no particular order.
func (d Dir) Names(path string) ([]string, error) {
	fd, err := d.open(path, folderFlags, 0)
	if err != nil {
		return nil, err
	}
	f := os.NewFile(uintptr(fd), filepath.Join(d.path, path))
	defer f.Close()
	return f.Readdirnames(-1)
}

// OpenFile opens a regular file for reading. It does not wait on a FIFO.
func (d Dir) OpenFile(path string) (*os.File, Stat, error) {
	fd, err := d.open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, Stat{}, err
	}
	f := os.NewFile(uintptr(fd), filepath.Join(d.path, path))
	var raw unix.Stat_t
	if err = unix.Fstat(fd, &raw); err == nil && !statOf(&raw).IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		f.Close()
		return nil, Stat{}, &fs.PathError{Op: "open", Path: f.Name(), Err: err}
	}
	return f, statOf(&raw), nil
}

// ReadFile reads a regular file of at most limit bytes.
func (d Dir) ReadFile(path string, limit int64) ([]byte, error) {
	f, stat, err := d.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if stat.Size > limit {
		return nil, &fs.PathError{Op: "read", Path: f.Name(), Err: unix.EFBIG}
	}
	content := make([]byte, stat.Size)
	n, err := io.ReadFull(f, content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil // It shrank meanwhile.
	}
	return content[:n], err
}

// Readlink returns a link's target.
func (d Dir) Readlink(path string) (target string, err error) {
	err = d.at("readlink", path, func(dirfd int, name string) error {
		buffer := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dirfd, name, buffer)
		target = string(buffer[:max(n, 0)])
		return err
	})
	return target, err
}
