package environment

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// stamp identifies one state of a file. A program can forge every field but
// the change time, which the kernel moves at each write.
type stamp struct {
	Mode               fs.FileMode
	Size, Mtime, Ctime int64
	Inode              uint64
	UID, GID           uint32
}

func stampOf(path string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	mode := fs.FileMode(st.Mode) & fs.ModePerm
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return stamp{mode, st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino, st.Uid, st.Gid}, nil
}

// index describes a sealed environment's files, or a slot's copies of them.
type index struct {
	// Seal is shared by a sealed environment and the slots that were made equal to it.
	Seal string
	// Paths has folders before their content, and Stamps is in the same order.
	Paths  []string
	Stamps []stamp
}

var errDamaged = errors.New("the environment is damaged")

func readIndex(dir string) (index, error) {
	data, err := os.ReadFile(filepath.Join(dir, indexName))
	if err != nil {
		return index{}, err
	}
	body := data[:max(0, len(data)-sha256.Size)]
	var found index
	if sum := sha256.Sum256(body); !bytes.HasSuffix(data, sum[:]) || gob.NewDecoder(bytes.NewReader(body)).Decode(&found) != nil {
		return index{}, errDamaged
	}
	return found, nil
}

// write stores the index, and returns only when the file system's clock has
// passed every stamp in it, so that no later write can share a change time.
func (x index) write(dir string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(x); err != nil {
		return err
	}
	sum := sha256.Sum256(data.Bytes())
	path := filepath.Join(dir, indexName)
	if err := os.WriteFile(path, append(data.Bytes(), sum[:]...), 0o600); err != nil {
		return err
	}
	first, err := stampOf(path)
	for latest := first; err == nil && latest.Ctime == first.Ctime; {
		time.Sleep(time.Millisecond)
		if err = os.Chmod(path, 0o600); err == nil {
			latest, err = stampOf(path)
		}
	}
	return err
}

// walk visits what is below root without following links, folders first. visit
// says whether to enter a folder. Folders that a sandbox locked are opened up.
func walk(root, below string, visit func(path string, s stamp) (bool, error)) error {
	entries, err := os.ReadDir(filepath.Join(root, below))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(below, entry.Name())
		found, err := stampOf(filepath.Join(root, path))
		if err != nil {
			return err
		}
		if needed := ownerAccess(found.Mode); found.Mode&needed != needed {
			if err = os.Chmod(filepath.Join(root, path), found.Mode|needed); err == nil {
				found, err = stampOf(filepath.Join(root, path))
			}
		}
		enter := false
		if err == nil {
			enter, err = visit(path, found)
		}
		if err == nil && enter && found.Mode.IsDir() {
			err = walk(root, path, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ownerAccess(mode fs.FileMode) fs.FileMode {
	switch {
	case mode.IsDir():
		return 0o700
	case mode.IsRegular():
		return 0o400
	}
	return 0
}
