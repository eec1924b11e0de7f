package repo

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"drydock/internal/fault"
	"drydock/internal/policy"
	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// headCopy copies a commit of the user's, and its submodules, into the store.
type headCopy struct {
	repo  *Repo
	batch *object.Batch
	tally tally
	files []object.Entry
}

func (r *Repo) snapshotHead(ctx context.Context, batch *object.Batch) (Snapshot, error) {
	user, err := r.userRepoAt(ctx, r.project)
	if err != nil {
		return Snapshot{}, err
	}
	if !user.inGit() {
		return Snapshot{}, noHead(r.project)
	}
	refs, err := r.refsOf(ctx, user)
	if err != nil {
		return Snapshot{}, err
	}
	if refs.head == "" {
		return Snapshot{}, noHead(r.project)
	}
	c := &headCopy{repo: r, batch: batch, tally: tally{limits: r.limits}}
	if err := c.addRepository(ctx, user, ".", refs.head); err != nil {
		return Snapshot{}, err
	}
	commit, err := r.commit(batch, c.files, "", headMessage)
	return Snapshot{Commit: commit, InGit: true, Head: refs.head}, err
}

func noHead(project string) error {
	return fault.Usage("no_head", "%s has no Git commit to start from", project).
		WithFix("Commit first, or leave out --clean to start from the folder as it is.")
}

// addRepository adds a commit below dir.
func (c *headCopy) addRepository(ctx context.Context, user *userRepo, dir, commit string) error {
	v, err := c.repo.openView(user)
	if err != nil {
		return err
	}
	defer v.close()
	listed, _, err := v.listCommit(ctx, commit)
	if err != nil {
		return err
	}
	var blobs []indexEntry
	var ids []string
	for _, e := range listed {
		if cleaned, err := policy.ContainedPath(e.Path); err != nil || cleaned != e.Path {
			return unsafePath(e.Path, "a commit cannot hold it")
		}
		if e.Mode != object.ModeSubmodule {
			blobs, ids = append(blobs, e), append(ids, e.ID)
		} else if err := c.addSubmodule(ctx, path.Join(dir, e.Path), e.ID); err != nil {
			return err
		}
	}
	return v.readObjects(ctx, ids, func(i int, size int64, content io.Reader) error {
		file := blobs[i].Entry
		if indexed := user.tracked[file.Path]; size < 0 && indexed != nil && indexed.skipWorktree {
			return nil // A sparse, partial clone never fetched it.
		}
		file.Path = path.Join(dir, file.Path)
		return c.addFile(user, file, size, content)
	})
}

func (c *headCopy) addSubmodule(ctx context.Context, dir, commit string) error {
	user, err := c.repo.userRepoAt(ctx, filepath.Join(c.repo.project, dir))
	if err != nil || user.gitDir == "" { // It is not initialised.
		return err
	}
	return c.addRepository(ctx, user, dir, commit)
}

func (c *headCopy) addFile(user *userRepo, file object.Entry, size int64, content io.Reader) (err error) {
	if size < 0 {
		return fault.New("git_failed", "the project's repository lacks the content of %q", file.Path).
			WithFix("Fetch it with `git checkout`, or leave out --clean.")
	}
	var small []byte
	if size <= streamBytes {
		if small, err = io.ReadAll(content); err != nil {
			return err
		}
		content = nil
	}
	if large, largeSize := user.openLFSObject(small); large != nil {
		defer large.Close()
		content, size = large, largeSize
	}
	if err := c.tally.add(file.Path, size); err != nil {
		return err
	}
	if content == nil {
		file.ID, err = c.batch.Put("blob", small)
	} else {
		file.ID, err = c.batch.PutStream("blob", size, content)
	}
	c.files = append(c.files, file)
	return err
}

// openLFSObject opens the content that an LFS pointer stands for, if blob is
// one and the user has fetched the content.
func (u *userRepo) openLFSObject(blob []byte) (*os.File, int64) {
	if !isLFSPointer(blob) {
		return nil, 0
	}
	var id string
	var size int64
	_, fields, _ := strings.Cut(string(blob), "\n")
	if _, err := fmt.Sscanf(fields, "oid sha256:%s\nsize %d", &id, &size); err != nil || !object.SHA256.IsID(id) {
		return nil, 0
	}
	dir, err := nofollow.Open(u.commonDir)
	if err != nil {
		return nil, 0
	}
	defer dir.Close()
	f, stat, err := dir.OpenFile(path.Join("lfs", "objects", id[:2], id[2:4], id))
	if err != nil {
		return nil, 0
	}
	if stat.Size != size {
		f.Close()
		return nil, 0
	}
	return f, size
}
