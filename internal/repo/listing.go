package repo

import (
	"context"
	"io/fs"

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
	codeList(c, &l.files, func(file *sizedFile) {
		c.text(&file.Path)
		c.text(&file.ID)
		c.small(&file.Mode)
		codeWide(c, &file.size)
	})
}

func (r *Repo) relist(ctx context.Context, list *fileList, commit string) error {
	entries, err := r.listTree(commit, everyFolder)
	if err != nil {
		return err
	}
	sizes := make(map[string]int64, len(list.files))
	for _, file := range list.files {
		sizes[file.ID] = file.size
	}
	*list = fileList{commit, make([]sizedFile, len(entries))}
	for i, entry := range entries {
		list.files[i].Entry = entry
	}
	return inParallel(ctx, list.files, func(file *sizedFile) error {
		if size, known := sizes[file.ID]; known {
			file.size = size
			return nil
		}
		blob, err := r.objects.Open("blob", file.ID)
		if err != nil {
			return err
		}
		file.size = blob.Size
		return blob.Close()
	})
}
