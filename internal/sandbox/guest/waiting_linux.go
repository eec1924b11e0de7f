package guest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// maxWatched bounds how much of a poll or select set is read.
const maxWatched = 4096

// input identifies a command's standard input. The zero value is /dev/null,
// which nothing can wait for.
type input struct {
	device, inode uint64
	terminal      bool
}

func identifyInput(fd int) (input, error) {
	var stat unix.Stat_t
	err := unix.Fstat(fd, &stat)
	return input{stat.Dev, stat.Ino, stat.Mode&unix.S_IFMT == unix.S_IFCHR}, err
}

// waitsForInput reports whether a thread of the command sleeps on its input
// while no thread in the sandbox has work to do.
func waitsForInput(command uint64, in input) (bool, error) {
	if in == (input{}) {
		return false, nil
	}
	pids, err := processes()
	if err != nil {
		return false, err
	}
	waiting := false
	for _, pid := range pids {
		owner, _ := commandOf(pid)
		tids, err := numberedEntries(fmt.Sprintf("/proc/%d/task", pid))
		if err != nil {
			return false, nil //nolint:nilerr // It has just ended, so the sandbox is not at rest.
		}
		for _, tid := range tids {
			t := thread(fmt.Sprintf("/proc/%d/task/%d/", pid, tid))
			if t.busy() {
				return false, nil
			}
			waiting = waiting || owner == command && slices.ContainsFunc(t.awaitedFiles(), func(fd int) bool { return t.has(fd, in) })
		}
	}
	return waiting, nil
}

// thread is a thread's folder in /proc. A thread can end at any moment, so
// what cannot be read counts as absent.
type thread string

func (t thread) read(name string) []byte {
	text, _ := os.ReadFile(string(t) + name)
	return text
}

// busy reports whether the thread is runnable or waits for the disk.
func (t thread) busy() bool {
	stat := t.read("stat")
	state := stat[bytes.LastIndexByte(stat, ')')+1:] // The name before it may hold anything.
	return bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
}

func (t thread) has(fd int, in input) bool {
	var stat unix.Stat_t
	if unix.Stat(string(t)+"fd/"+strconv.Itoa(fd), &stat) != nil {
		return false
	}
	isDevTTY := stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(5, 0)
	return stat.Dev == in.device && stat.Ino == in.inode || in.terminal && isDevTTY
}

// awaitedFiles lists the descriptors that the thread is blocked on for reading.
func (t thread) awaitedFiles() []int {
	var call, first, second uint64
	if _, err := fmt.Sscanf(string(t.read("syscall")), "%d 0x%x 0x%x", &call, &first, &second); err != nil {
		return nil
	}
	switch call {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREADV2, unix.SYS_SPLICE:
		return []int{int(int32(first))}
	case unix.SYS_PPOLL, sysPoll:
		return pollReaders(t.memory(first, 8*min(second, maxWatched)))
	case unix.SYS_PSELECT6, sysSelect:
		return selectReaders(t.memory(second, (min(first, maxWatched)+7)/8))
	case unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, sysEpollWait:
		return epollReaders(string(t.read(fmt.Sprintf("fdinfo/%d", int32(first)))))
	}
	return nil
}

func (t thread) memory(address, size uint64) []byte {
	file, err := os.Open(string(t) + "mem")
	if err != nil {
		return nil
	}
	defer file.Close()
	data := make([]byte, size)
	n, _ := file.ReadAt(data, int64(address))
	return data[:n]
}

// pollReaders reads an array of struct pollfd.
func pollReaders(set []byte) (fds []int) {
	for ; len(set) >= 8; set = set[8:] {
		if binary.NativeEndian.Uint16(set[4:])&unix.POLLIN != 0 {
			fds = append(fds, int(int32(binary.NativeEndian.Uint32(set))))
		}
	}
	return fds
}

// selectReaders reads an fd_set.
func selectReaders(set []byte) (fds []int) {
	for fd := range 8 * len(set) {
		if set[fd/8]&(1<<(fd%8)) != 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

// epollReaders reads the fdinfo of an epoll instance.
func epollReaders(info string) (fds []int) {
	for line := range strings.Lines(info) {
		var fd, events int64
		if _, err := fmt.Sscanf(line, "tfd: %d events: %x", &fd, &events); err == nil && events&unix.EPOLLIN != 0 {
			fds = append(fds, int(fd))
		}
	}
	return fds
}
