package limit

import (
	"errors"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// smallestFile is charged even for an empty one, since inodes run out too.
	smallestFile = 4 << 10
	// No file up to this size is opened to see how much of it is only reserved.
	smallReservation = 64 << 10
	// deepest bounds the descriptors that a walk holds.
	deepest      = 400
	namesPerRead = 1024
	ownerReads   = unix.S_IRUSR | unix.S_IXUSR
)

// tally adds up the room that files take, each once. It follows no link.
type tally struct {
	since unix.Timespec
	seen  map[fileID]bool
	// Of the total, born is in files made since then, and changed in older ones touched since.
	total, born, changed int64
	// reserved is the part of changed that may have been allocated without a write.
	reserved int64
	// incomplete says that some folder could not be read.
	incomplete bool
}

func newTally(since unix.Timespec) *tally { return &tally{since: since, seen: map[fileID]bool{}} }

// isRecent allows for file systems that keep whole seconds.
func (t *tally) isRecent(stamp unix.StatxTimestamp) bool {
	return stamp.Sec > t.since.Sec || stamp.Sec == t.since.Sec && (stamp.Nsec == 0 || int64(stamp.Nsec) >= t.since.Nsec)
}

// add reports whether the file is new to the tally. dataSize is called only for large, changed files.
func (t *tally) add(file *unix.Statx_t, dataSize func() int64) bool {
	// Only a file that has other names, or has just been moved, can be met again.
	changed := t.isRecent(file.Ctime)
	if id := idOf(file); changed || file.Nlink != 1 || file.Mode&unix.S_IFMT == unix.S_IFDIR {
		if t.seen[id] {
			return false
		}
		t.seen[id] = true
	}
	size := max(sizeOf(file), smallestFile)
	t.total += size
	switch {
	case file.Mask&unix.STATX_BTIME != 0 && t.isRecent(file.Btime):
		t.born += size
	case changed:
		t.changed += size
		if size > smallReservation && file.Mode&unix.S_IFMT == unix.S_IFREG {
			t.reserved += max(size-dataSize(), 0)
		}
	}
	return true
}

// dataIn measures a file's written parts: the kernel shows reserved ones as holes.
func dataIn(parent int, name string) (total int64) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	for end := int64(0); ; {
		start, err := unix.Seek(fd, end, unix.SEEK_DATA)
		if err == nil {
			end, err = unix.Seek(fd, start, unix.SEEK_HOLE)
		}
		if err != nil || end <= start {
			return total
		}
		total += end - start
	}
}

func (t *tally) addTree(path string) { t.visit(unix.AT_FDCWD, path, 0) }

func (t *tally) visit(parent int, name string, depth int) {
	var file unix.Statx_t
	err := unix.Statx(parent, name, unix.AT_SYMLINK_NOFOLLOW, statFields, &file)
	if err == nil && t.add(&file, func() int64 { return dataIn(parent, name) }) && file.Mode&unix.S_IFMT == unix.S_IFDIR {
		err = t.enter(parent, name, depth)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) { // deleted or replaced meanwhile
		t.incomplete = true
	}
}

func (t *tally) enter(parent int, name string, depth int) error {
	if depth > deepest {
		return unix.ELOOP
	}
	handle, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(handle)
	fd, err := unix.Openat(handle, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) {
		defer unlock(handle)()
		fd, err = unix.Openat(handle, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(namesPerRead)
		for _, name := range names {
			t.visit(fd, name, depth+1)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// unlock makes a folder readable for a while. It goes by the handle, since a link could replace the name.
func unlock(handle int) (relock func()) {
	path := "/proc/self/fd/" + strconv.Itoa(handle)
	var before, after unix.Stat_t
	if unix.Fstat(handle, &before) != nil || unix.Chmod(path, before.Mode&^unix.S_IFMT|ownerReads) != nil {
		return func() {}
	}
	return func() {
		if unix.Fstat(handle, &after) == nil && after.Mode == before.Mode|ownerReads {
			_ = unix.Chmod(path, before.Mode&^unix.S_IFMT)
		}
	}
}
