package repo

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// sweep removes the temporary files that killed processes left behind.
func (r *Repo) sweep() {
	const age = 24 * time.Hour
	removeOld(r.path("tmp"), age, func(string) bool { return true })
	for _, dir := range []string{r.objects.Dir, r.undoCopies.Dir} {
		removeOld(dir, age, func(name string) bool { return strings.HasPrefix(name, "tmp_") })
	}
}

// removeOld does its best: what stays is tried again next time.
func removeOld(dir string, age time.Duration, chosen func(name string) bool) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if !chosen(file.Name()) {
			continue
		}
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = RemoveTree(filepath.Join(dir, file.Name()))
		}
	}
}
