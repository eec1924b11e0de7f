package repo

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
)

const (
	// maxPointerBytes is the largest size of an LFS pointer.
	maxPointerBytes = 1024
	pointerStart    = "version https://git-lfs"
)

func isLFSPointer(blob []byte) bool {
	return len(blob) <= maxPointerBytes && bytes.HasPrefix(blob, []byte(pointerStart))
}

// lfsForm returns what LFS would store for a blob: its pointer, or the blob
// itself if that is empty or a pointer already.
func (r *Repo) lfsForm(id string) ([]byte, error) {
	blob, err := r.objects.Open("blob", id)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	if blob.Size == 0 || isLFSPointer(blob.Head()) {
		return io.ReadAll(blob)
	}
	sum := sha256.New()
	_, err = io.Copy(sum, blob)
	return fmt.Appendf(nil, "%s.github.com/spec/v1\noid sha256:%x\nsize %d\n", pointerStart, sum.Sum(nil), blob.Size), err
}
