package repo

import (
	"fmt"
	"sync/atomic"

	"drydock/internal/fault"
)

// The limits on what one commit may hold.
const (
	maxFiles      = 500_000
	maxFileBytes  = 2 << 30
	maxTotalBytes = 32 << 30
)

type limits struct{ files, fileBytes, totalBytes int64 }

// tally counts files against the limits before any of them is read.
type tally struct {
	limits       limits
	files, bytes atomic.Int64
}

func (t *tally) add(path string, size int64) error {
	var excess string
	switch {
	case size > t.limits.fileBytes:
		excess = fmt.Sprintf("%q is larger than %d MiB", path, t.limits.fileBytes>>20)
	case t.files.Add(1) > t.limits.files:
		excess = fmt.Sprintf("it has more than %d files and folders, among them %q", t.limits.files, path)
	case t.bytes.Add(size) > t.limits.totalBytes:
		excess = fmt.Sprintf("its files hold more than %d MiB, among them %q", t.limits.totalBytes>>20, path)
	default:
		return nil
	}
	return fault.New("too_large", "the project is too large: %s", excess).
		WithFix("List data and build output in .gitignore, or work in a subfolder.")
}
