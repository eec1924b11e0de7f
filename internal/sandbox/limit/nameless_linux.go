package limit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

type fileID struct{ device, inode uint64 }

func idOf(file *unix.Statx_t) fileID {
	return fileID{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}
}

func sizeOf(file *unix.Statx_t) int64 { return int64(file.Blocks) * 512 }

const statFields = unix.STATX_BASIC_STATS | unix.STATX_BTIME

// nameless are the files that processes hold open and no folder lists: memfds,
// and deleted ones. Seccomp sees to it that a process's threads share one table of them.
type nameless struct {
	files map[fileID]*unix.Statx_t
	// concealed says that a process keeps its files from view, as one does whose program is unreadable.
	concealed bool
}

func (p *procFS) namelessFiles(processes []process) (nameless, error) {
	held := nameless{files: map[fileID]*unix.Statx_t{}}
	for _, one := range processes {
		err := p.addNameless(held.files, one)
		if errors.Is(err, fs.ErrPermission) {
			// So does any process while it exits.
			one.status, err = p.read(one.dir + "/status")
			held.concealed = held.concealed || one.hasMemory()
		}
		if err != nil {
			return held, err
		}
	}
	return held, nil
}

func (p *procFS) addNameless(files map[fileID]*unix.Statx_t, owner process) error {
	fds, err := p.numbers(owner.dir + "/fd")
	var file unix.Statx_t
	for _, fd := range fds {
		err := unix.Statx(p.dir, owner.dir+"/fd/"+fd, unix.AT_STATX_DONT_SYNC, statFields, &file)
		if errors.Is(err, fs.ErrPermission) {
			return err
		}
		if err == nil && file.Nlink == 0 && file.Mode&unix.S_IFMT == unix.S_IFREG {
			files[idOf(&file)] = new(file)
		}
	}
	return err
}

// mapping is a deleted file in a process's address space.
type mapping struct {
	file fileID
	path string
	// share is the process's part of the resident pages. Only smaps gives it.
	share int64
}

// deletedMappings reads maps or smaps.
func deletedMappings(text table) []mapping {
	var found []mapping
	wanted := false
	for line := range bytes.Lines(text) {
		if line[0] >= 'A' && line[0] <= 'Z' { // a figure, since addresses are in lower case
			if wanted {
				found[len(found)-1].share += table(line).bytes("Pss:")
			}
			continue
		}
		if wanted = bytes.HasSuffix(line, []byte(" (deleted)\n")); !wanted {
			continue
		}
		fields := strings.Fields(string(line))
		var major, minor uint32
		_, _ = fmt.Sscanf(fields[3], "%x:%x", &major, &minor)
		inode, _ := strconv.ParseUint(fields[4], 10, 64)
		found = append(found, mapping{file: fileID{unix.Mkdev(major, minor), inode}, path: strings.Join(fields[5:], " ")})
	}
	return found
}
