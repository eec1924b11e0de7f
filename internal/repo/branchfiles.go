package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// newObjects is where the objects of a branch are made, out of the user's repository.
func (v *view) newObjects() object.Store {
	return object.Store{Dir: filepath.Join(v.dir, "objects"), Format: v.user.format, Temporary: true}
}

// deliverObjects adds the new objects to the user's repository as one pack, so
// that Git sees all of them or none.
func (b *userBranch) deliverObjects(ctx context.Context) error {
	ids, err := b.newObjects().IDs()
	if err != nil || len(ids) == 0 {
		return err
	}
	staged := filepath.Join(b.dir, "branch")
	pack, err := os.Create(staged + ".pack")
	if err != nil {
		return err
	}
	cmd := b.git(ctx, "pack-objects", "--quiet", "--window=0", "--stdout")
	cmd.Stdin = strings.NewReader(strings.Join(ids, "\n") + "\n")
	if err := errors.Join(run(cmd, pack), pack.Close()); err != nil {
		return err
	}
	// A result may hold what `git fsck` rejects, such as a .gitmodules that is a link.
	answer, err := output(b.git(ctx, "index-pack", "--fsck-objects", staged+".pack"))
	if err != nil {
		return fmt.Errorf("its commits fail Git's own check: %w", err)
	}
	name, _, _ := strings.Cut(answer, "\n")
	for _, suffix := range []string{".pack", ".idx"} { // The index makes the pack count.
		file, err := os.Open(staged + suffix)
		if err != nil {
			return err
		}
		err = b.deliver("objects/pack/pack-"+name+suffix, 0o444, file)
		if file.Close(); err != nil && !errors.Is(err, fs.ErrExist) { // The name is the content's hash.
			return err
		}
	}
	return nil
}

// deliver makes a new file in the user's Git folder, whole and durable or not at
// all. It takes the owner of its folder, and those of its permissions that mask has.
func (b *userBranch) deliver(name string, mask uint32, content io.Reader) error {
	folder, err := b.makeFolders(path.Dir(name))
	if err != nil {
		return err
	}
	temp := b.temporary()
	for _, step := range []func() error{
		func() error { return b.common.RemoveAll(temp) },
		func() error {
			file, err := b.common.Create(temp, 0o600)
			if err != nil {
				return err
			}
			_, err = io.Copy(file, content)
			return errors.Join(err, file.Sync(), file.Close())
		},
		func() error { return b.makeLike(temp, folder, folder.Perm()&mask) },
		func() error { return b.common.Move(temp, name) },
	} {
		if err = b.repo.beforeStep(); err == nil {
			err = step()
		}
		if err != nil {
			_ = b.common.Remove(temp)
			return err
		}
	}
	return b.common.Sync(path.Dir(name))
}

// makeFolders makes the missing folders of a path, each like the one above it.
// None is ever seen with another owner, which would lock the user out.
func (b *userBranch) makeFolders(dir string) (nofollow.Stat, error) {
	parent, err := b.common.Lstat(dir)
	if err != nil || parent.IsDir() {
		return parent, err
	}
	if parent.Exists() {
		return parent, fmt.Errorf("%s is a link or a file, and not a folder", filepath.Join(b.user.commonDir, dir))
	}
	if parent, err = b.makeFolders(path.Dir(dir)); err != nil {
		return parent, err
	}
	temp := b.temporary()
	if err = errors.Join(b.common.RemoveAll(temp), b.common.Mkdir(temp, 0o700)); err == nil {
		err = errors.Join(b.repo.beforeStep(), b.makeLike(temp, parent, parent.Perm()))
	}
	if err == nil {
		err = b.common.Move(temp, dir)
	}
	if _ = b.common.Rmdir(temp); err != nil && !errors.Is(err, fs.ErrExist) { // Another run may have made it.
		return parent, err
	}
	return parent, b.common.Sync(path.Dir(dir))
}

func (b *userBranch) makeLike(name string, like nofollow.Stat, perm uint32) error {
	if isRoot() {
		if err := b.common.Chown(name, int(like.UID), int(like.GID)); err != nil {
			return err
		}
	} else {
		_ = b.common.Chown(name, -1, int(like.GID)) // It works where a group shares the repository.
	}
	return b.common.Chmod(name, perm)
}
