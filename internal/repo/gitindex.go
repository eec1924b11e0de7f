package repo

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"time"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// Flags of an index entry, from gitformat-index(5).
const (
	flagAssumeValid  = 0x8000
	flagExtended     = 0x4000
	flagSkipWorktree = 0x4000 // in the extended flags
	stageShift       = 12
	maxNameLength    = 0xfff
)

// encodeIndex writes an index with the stats of the checkout's files, so that
// Git in the sandbox need not read those that match it.
func (f *filler) encodeIndex(ctx context.Context, format object.Format, index []indexEntry, files map[string]*entry) ([]byte, error) {
	version := uint32(2)
	data := append(make([]byte, 0, 112*len(index)+64), "DIRC\x00\x00\x00\x00"...)
	data = binary.BigEndian.AppendUint32(data, uint32(len(index)))
	for _, e := range index {
		var stat nofollow.Stat
		if file := files[e.Path]; file != nil && file.ID == e.ID {
			stat = file.stat
		} else if file != nil {
			conversion, err := f.scopes.conversion(ctx, e.Path, file.Mode)
			if err != nil {
				return nil, err
			}
			// Without its filter, Git would take every LFS file for modified.
			e.assumeUnchanged = e.assumeUnchanged || conversion.Filter != ""
		} else if e.Mode == object.ModeSubmodule {
			if err := f.keepSubmoduleFolder(e.Path); err != nil {
				return nil, err
			}
		}
		if e.skipWorktree {
			version = 3
		}
		data = appendIndexEntry(data, e, stat)
	}
	binary.BigEndian.PutUint32(data[4:], version)
	sum := format.NewHash()
	sum.Write(data)
	return sum.Sum(data), nil
}

// keepSubmoduleFolder makes the empty folder of a submodule that is not
// initialised, which Git would otherwise take for deleted.
func (f *filler) keepSubmoduleFolder(dir string) error {
	way := map[string]bool{dir: true}
	markFolders(way, dir, true)
	for folder := range way {
		if stat, err := f.root.Lstat(folder); err != nil || stat.Exists() && !stat.IsDir() {
			return err
		}
	}
	if _, err := resolve(f.root, dir, false); err != nil {
		return err
	}
	for folder := range way {
		f.folders[folder] = true
	}
	return f.makeParents(f.root, dir+"/")
}

func appendIndexEntry(data []byte, e indexEntry, stat nofollow.Stat) []byte {
	const second = int64(time.Second)
	start := len(data)
	for _, field := range [...]int64{
		stat.Ctime / second, stat.Ctime % second, stat.Mtime / second, stat.Mtime % second,
		0, int64(stat.Inode), int64(e.Mode), int64(stat.UID), int64(stat.GID), stat.Size,
	} {
		data = binary.BigEndian.AppendUint32(data, uint32(field))
	}
	data, _ = hex.AppendDecode(data, []byte(e.ID)) // Git printed it.
	flags := uint16(e.stage<<stageShift | min(len(e.Path), maxNameLength))
	if e.assumeUnchanged {
		flags |= flagAssumeValid
	}
	if e.skipWorktree {
		data = binary.BigEndian.AppendUint16(data, flags|flagExtended)
		flags = flagSkipWorktree
	}
	data = append(binary.BigEndian.AppendUint16(data, flags), e.Path...)
	return append(data, make([]byte, 8-(len(data)-start)%8)...)
}
