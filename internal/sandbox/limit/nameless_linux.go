package limit

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

type fileID struct{ device, inode uint64 }

func idOf(file *unix.Statx_t) fileID {
	return fileID{unix.Mkdev(file.Dev_major, file.Dev_minor), file.Ino}
}

func sizeOf(file *unix.Statx_t) int64 { return int64(file.Blocks) * 512 }

const (
	statFields = unix.STATX_BASIC_STATS | unix.STATX_BTIME
	// mostDescriptors keeps a sandbox from making one look last as long as it likes.
	mostDescriptors = 100_000
)

// nameless are the files that processes hold open and no folder lists: memfds,
// and deleted ones. Seccomp sees to it that a process's threads share one table of them.
type nameless struct {
	files map[fileID]*unix.Statx_t
	// concealed says that a process keeps its files from view, by running a
	// program that it may not read, or by having too many.
	concealed bool
	// inTransit says that files wait in a socket, where they cannot be measured.
	inTransit   bool
	descriptors int
}

func (p *procFS) namelessFiles(processes []process) (nameless, error) {
	held := nameless{files: map[fileID]*unix.Statx_t{}}
	for _, one := range processes {
		err := p.addNameless(&held, one)
		if errors.Is(err, fs.ErrPermission) {
			// So does any process while it exits.
			one.status, err = p.read(one.dir + "/status")
			held.concealed = held.concealed || one.hasMemory()
		}
		if err != nil || held.descriptors > mostDescriptors {
			return held, err
		}
	}
	return held, nil
}

func (p *procFS) addNameless(held *nameless, owner process) error {
	fds, err := p.numbers(owner.dir + "/fd")
	if held.descriptors += len(fds); held.descriptors > mostDescriptors {
		held.concealed = true
		return err
	}
	var file unix.Statx_t
	for _, fd := range fds {
		err := unix.Statx(p.dir, owner.dir+"/fd/"+fd, unix.AT_STATX_DONT_SYNC, statFields, &file)
		switch kind := file.Mode & unix.S_IFMT; {
		case errors.Is(err, fs.ErrPermission):
			return err
		case err != nil: // closed meanwhile
		case kind == unix.S_IFREG && file.Nlink == 0:
			held.files[idOf(&file)] = new(file)
		case kind == unix.S_IFSOCK && !held.inTransit:
			info, _ := p.read(owner.dir + "/fdinfo/" + fd)
			held.inTransit = info.number("scm_fds:") > 0
		}
	}
	return err
}

// mapping is a deleted file in a process's address space.
type mapping struct {
	file fileID
	path string
	// extent is how far into the file it reaches.
	extent int64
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
		var start, end, offset, inode uint64
		var access string
		_, _ = fmt.Sscanf(string(line), "%x-%x %s %x %x:%x %d", &start, &end, &access, &offset, &major, &minor, &inode)
		found = append(found, mapping{
			file: fileID{unix.Mkdev(major, minor), inode}, path: strings.Join(fields[5:], " "), extent: int64(min(offset, 1<<40) + end - start),
		})
	}
	return found
}
