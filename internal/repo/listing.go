package repo

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"drydock/internal/repo/object"
)

// File is a file of a commit. Its Mode is 0644, 0755 or a symbolic link.
type File struct {
	Path string
	Size int64
	Mode fs.FileMode
}

// Files lists a commit, sorted by path.
func (r *Repo) Files(ctx context.Context, commit string) ([]File, error) {
	if err := r.checkCommits(commit); err != nil {
		return nil, err
	}
	list := &fileList{}
	if loadCache(r.path("files.cache"), list.code); list.commit != commit {
		if err := r.relist(ctx, list, commit); err != nil {
			return nil, err
		}
		_ = saveCache(r.path("files.cache"), list.code)
	}
	files := make([]File, len(list.files))
	for i, file := range list.files {
		files[i] = File{file.Path, file.size, fs.FileMode(file.Mode).Perm()}
		if file.Mode == object.ModeLink {
			files[i].Mode = fs.ModeSymlink | fs.ModePerm
		}
	}
	return files, nil
}

// fileList is the commit that was listed last. It is kept because a size is
// only to be had by opening the object.
type fileList struct {
	commit string
	files  []sizedFile
}

type sizedFile struct {
	object.Entry
	size int64
}

func (l *fileList) code(c *codec) {
	c.text(&l.commit)
	c.expect(100 * len(l.files))
	codeList(c, &l.files, func(file *sizedFile) {
		c.text(&file.Path)
		c.text(&file.ID)
		c.small(&file.Mode)
		codeWide(c, &file.size)
	})
}

// relist opens only the files that differ from the commit that was listed before.
func (r *Repo) relist(ctx context.Context, list *fileList, commit string) error {
	changes, err := r.compare(list.commit, commit)
	if err != nil { // There was none, or it was pruned.
		tree, err := r.treeID(commit)
		if err != nil {
			return err
		}
		if changes, err = r.objects.Compare("", tree, checkName); err != nil {
			return err
		}
		list.files = nil
	}
	old, files := list.files, make([]sizedFile, 0, len(list.files)+len(changes))
	for _, change := range changes {
		before, found := slices.BinarySearchFunc(old, change.Path, func(f sizedFile, name string) int { return strings.Compare(f.Path, name) })
		if files, old = append(files, old[:before]...), old[before:]; found {
			old = old[1:]
		}
		if change.New.Exists() {
			files = append(files, sizedFile{change.New, -1})
		}
	}
	*list = fileList{commit, append(files, old...)}
	var unsized []*sizedFile
	for i := range list.files {
		if list.files[i].size < 0 {
			unsized = append(unsized, &list.files[i])
		}
	}
	return inParallel(ctx, unsized, func(item **sizedFile) error {
		file := *item
		blob, err := r.objects.Open("blob", file.ID)
		if err != nil {
			return err
		}
		file.size = blob.Size
		return blob.Close()
	})
}
