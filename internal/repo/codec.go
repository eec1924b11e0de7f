package repo

import (
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"os"
	"slices"
	"sync"
	"unsafe"
)

// codec writes or reads the fields of a manifest or journal. JSON would mangle
// names that are not UTF-8, and gob would take longer than checking the files.
type codec struct {
	reading bool
	data    []byte
	// strings is data once more, for text fields to share.
	strings string
	offset  int
}

// layoutVersion seeds the checksum, so that another layout reads as damage.
const layoutVersion = 1

func checksum(data []byte) uint32 { return crc32.Update(layoutVersion, crc32.IEEETable, data) }

func encodeChecked(fields func(*codec)) []byte { return encodeInto(nil, fields) }

func encodeInto(room []byte, fields func(*codec)) []byte {
	c := &codec{data: room[:0]}
	fields(c)
	return binary.LittleEndian.AppendUint32(c.data, checksum(c.data))
}

// decodeChecked sets no field unless data is whole. Texts share data, which must never change again.
func decodeChecked(data []byte, fields func(*codec)) bool {
	end := len(data) - crc32.Size
	if end <= 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return false
	}
	fields(&codec{reading: true, data: data, strings: unsafe.String(&data[0], len(data))})
	return true
}

// loadCache sets no field if the file is missing or damaged.
func loadCache(path string, fields func(*codec)) {
	if data, err := os.ReadFile(path); err == nil {
		decodeChecked(data, fields)
	}
}

// cacheBuffers are worth reusing: a large project's manifest has megabytes.
var cacheBuffers = sync.Pool{New: func() any { return new([]byte) }}

// saveCache replaces a file whose loss would cost only time, and so does not sync it.
func saveCache(path string, fields func(*codec)) error {
	temp := path + "." + rand.Text()
	defer os.Remove(temp)
	buffer := cacheBuffers.Get().(*[]byte)
	defer cacheBuffers.Put(buffer)
	*buffer = encodeInto(*buffer, fields)
	if err := os.WriteFile(temp, *buffer, 0o600); err != nil {
		return err
	}
	_ = os.Remove(path) // ext4 would write out at once a file that is renamed over another.
	return os.Rename(temp, path)
}

// layout writes a cache's version, or reports whether the cache has it.
func (c *codec) layout(version uint32) bool {
	found := version
	c.small(&found)
	return found == version
}

// expect makes room for about so many more bytes.
func (c *codec) expect(size int) {
	if !c.reading {
		c.data = slices.Grow(c.data, size)
	}
}

func (c *codec) small(v *uint32) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint32(c.data, *v)
		return
	}
	*v = binary.LittleEndian.Uint32(c.data[c.offset:])
	c.offset += 4
}

func codeWide[T int64 | uint64](c *codec, v *T) {
	if !c.reading {
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(*v))
		return
	}
	*v = T(binary.LittleEndian.Uint64(c.data[c.offset:]))
	c.offset += 8
}

func (c *codec) flag(v *bool) {
	var bit uint32
	if *v {
		bit = 1
	}
	if c.small(&bit); c.reading {
		*v = bit == 1
	}
}

func (c *codec) text(v *string) {
	length := uint32(len(*v))
	if c.small(&length); !c.reading {
		c.data = append(c.data, *v...)
		return
	}
	*v = c.strings[c.offset : c.offset+int(length)]
	c.offset += int(length)
}

func codeList[T any](c *codec, list *[]T, item func(*T)) {
	length := uint32(len(*list))
	if c.small(&length); c.reading && length > 0 {
		*list = make([]T, length)
	}
	for i := range *list {
		if !c.reading && cap(c.data)-len(c.data) < 256 {
			c.data = slices.Grow(c.data, len(c.data)) // Append alone grows a large buffer in small steps.
		}
		item(&(*list)[i])
	}
}
