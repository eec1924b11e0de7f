package environment

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"time"

	"drydock/internal/repo/nofollow"
)

// stamp identifies one state of a file. A program can forge every field but
// the change time, which the kernel moves at each write.
type stamp = nofollow.Stat

// index describes a sealed environment's files, or a slot's copies of them.
type index struct {
	// seal is shared by a sealed environment and the slots that were made equal to it.
	seal string
	// paths starts with ".". It has folders before their content, and the content
	// of one folder side by side. A slot's index has only stamps, in the same order.
	paths  []string
	stamps []stamp
}

var errDamaged = errors.New("the environment is damaged")

const (
	// indexLayout seeds the checksum, so that another layout reads as damage.
	indexLayout = 2
	stampBytes  = 48
)

var order = binary.LittleEndian

func checksum(data []byte) uint32 { return crc32.Update(indexLayout, crc32.IEEETable, data) }

// encode writes the number of stamps, the stamps, then the seal and the paths, and a checksum.
func (x index) encode() []byte {
	names := strings.Join(append([]string{x.seal}, x.paths...), "\x00")
	data := order.AppendUint32(make([]byte, 0, 8+stampBytes*len(x.stamps)+len(names)), uint32(len(x.stamps)))
	for _, s := range x.stamps {
		for _, field := range [...]uint64{
			uint64(s.Size), uint64(s.Mtime), uint64(s.Ctime), s.Inode,
			uint64(s.Mode)<<32 | uint64(s.Links), uint64(s.UID)<<32 | uint64(s.GID),
		} {
			data = order.AppendUint64(data, field)
		}
	}
	data = append(data, names...)
	return order.AppendUint32(data, checksum(data))
}

func readIndex(dir string) (index, error) {
	data, err := os.ReadFile(filepath.Join(dir, indexName))
	if err != nil {
		return index{}, err
	}
	end := len(data) - crc32.Size
	if end < 4 || checksum(data[:end]) != order.Uint32(data[end:]) {
		return index{}, errDamaged
	}
	x := index{stamps: make([]stamp, order.Uint32(data))}
	data = data[4:end]
	for i := range x.stamps {
		field := func(n int) uint64 { return order.Uint64(data[8*n:]) }
		x.stamps[i] = stamp{
			Size: int64(field(0)), Mtime: int64(field(1)), Ctime: int64(field(2)), Inode: field(3),
			Mode: uint32(field(4) >> 32), Links: uint32(field(4)), UID: uint32(field(5) >> 32), GID: uint32(field(5)),
		}
		data = data[stampBytes:]
	}
	names := strings.Split(string(data), "\x00")
	x.seal, x.paths = names[0], names[1:]
	return x, nil
}

// write stores the index, and returns only when the file system's clock has
// passed every stamp in it, so that no later write can share a change time.
func (x index) write(dir string) error {
	path := filepath.Join(dir, indexName)
	_ = os.Remove(path) // ext4 would write out at once a file that is overwritten.
	err := os.WriteFile(path, x.encode(), 0o600)
	for first := nofollow.StatPath(path).Ctime; err == nil; time.Sleep(time.Millisecond) {
		if err = os.Chmod(path, 0o600); nofollow.StatPath(path).Ctime != first {
			break
		}
	}
	return err
}

// positions finds a path's place in the index.
func (x index) positions() map[string]int {
	position := make(map[string]int, len(x.paths))
	for i, path := range x.paths {
		position[path] = i
	}
	return position
}
