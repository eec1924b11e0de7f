package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/repo/nofollow"
)

// userBranch is one branch of the user's repository, which need not exist.
type userBranch struct {
	*view
	ref string
	// common is the user's Git folder. No link in it is followed for a write.
	common nofollow.Dir
}

func (r *Repo) openBranch(ctx context.Context, user *userRepo, name string) (*userBranch, error) {
	ref := "refs/heads/" + name
	if _, err := output(r.git(ctx, r.path("git"), "check-ref-format", ref)); err != nil || name == "HEAD" || strings.HasPrefix(name, "-") {
		return nil, errors.New("that is not a valid name for a branch")
	}
	common, err := nofollow.Open(user.commonDir)
	if err != nil {
		return nil, err
	}
	v, err := r.openView(user)
	if err != nil {
		common.Close()
		return nil, err
	}
	return &userBranch{v, ref, common}, nil
}

func (b *userBranch) close() {
	b.common.Close()
	b.view.close()
}

// read returns the branch's commit, or "" if there is room for a new one.
func (b *userBranch) read(ctx context.Context) (current string, err error) {
	listing, err := output(b.git(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads"))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(listing) {
		switch fields := strings.Split(strings.TrimSuffix(line, "\n"), " "); {
		case fields[0] == b.ref && fields[2] == "":
			current = fields[1]
		case strings.HasPrefix(b.ref+"/", fields[0]+"/") || strings.HasPrefix(fields[0], b.ref+"/"):
			return "", fmt.Errorf("your branch %s is in its way", strings.TrimPrefix(fields[0], "refs/heads/"))
		}
	}
	if stat, err := b.common.Lstat(b.ref); err != nil || current == "" && stat.Exists() && !stat.IsDir() {
		return "", errors.Join(err, fmt.Errorf("%s exists, and Git cannot read it", b.ref))
	}
	return current, nil
}

// checkNotInUse fails if a worktree is on the branch, or will return to it
// after a rebase or a bisection.
func (b *userBranch) checkNotInUse(ctx context.Context) error {
	gitDirs := []string{b.user.commonDir}
	linked, err := os.ReadDir(filepath.Join(b.user.commonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, dir := range linked {
		gitDirs = append(gitDirs, filepath.Join(b.user.commonDir, "worktrees", dir.Name()))
	}
	for _, dir := range gitDirs {
		worktree := &userRepo{gitDir: dir, commonDir: b.user.commonDir, format: b.user.format, reftable: b.user.reftable}
		var uses []string
		for _, name := range []string{"HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			uses = append(uses, strings.TrimPrefix(strings.TrimSpace(worktree.read(filepath.Join(dir, name))), "ref: "))
		}
		if uses[0] != "" {
			refs, err := b.repo.refsOf(ctx, worktree) // HEAD may be in a table, or lead through other refs.
			if err != nil {
				return err
			}
			uses = append(uses, refs.branch)
		}
		if slices.Contains(uses, b.ref) || slices.Contains(uses, strings.TrimPrefix(b.ref, "refs/heads/")) {
			return errors.New("it is checked out")
		}
	}
	return nil
}

// point moves the branch from current to the record's tip, under Git's own lock.
// The lock file appears with its content, so one that a crash left is known by that.
func (b *userBranch) point(ctx context.Context, current string, record branchRecord) error {
	if b.user.reftable {
		return b.updateByGit(ctx, b.ref, record.tip(), current)
	}
	lock := b.ref + ".lock"
	if left, err := b.common.ReadFile(lock, 128); err == nil && slices.Contains(record.tips, strings.TrimSpace(string(left))) {
		if err := b.common.Remove(lock); err != nil {
			return err
		}
	}
	if current == record.tip() {
		return nil
	}
	err := b.deliver(lock, 0o666, strings.NewReader(record.tip()+"\n"))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another Git command holds %s", filepath.Join(b.user.commonDir, lock))
	}
	if err != nil {
		return err
	}
	if err := b.commitLock(ctx, lock, current); err != nil {
		return errors.Join(err, b.common.Remove(lock))
	}
	return b.common.Sync(path.Dir(b.ref))
}

func (b *userBranch) commitLock(ctx context.Context, lock, expected string) error {
	if err := b.repo.beforeStep(); err != nil {
		return err
	}
	if now, err := b.read(ctx); err != nil || now != expected {
		return errors.Join(err, errors.New("another Git command changed it just now"))
	}
	if stat, _ := b.common.Lstat(b.ref); stat.IsDir() { // Git leaves empty folders of refs behind.
		if err := b.common.Rmdir(b.ref); err != nil {
			return err
		}
	}
	return b.common.Replace(lock, b.ref)
}

func (b *userBranch) delete(ctx context.Context, tip string) error {
	if err := b.updateByGit(ctx, "-d", b.ref, tip); err != nil {
		return err
	}
	return b.common.Remove("logs/" + b.ref)
}

// updateByGit has Git change the ref through the view, which has no hooks. The
// shared files that Git replaces on the way get their owner and permissions back.
func (b *userBranch) updateByGit(ctx context.Context, args ...string) error {
	shared := "packed-refs"
	if b.user.reftable {
		shared = "reftable/tables.list"
	}
	before, err := b.common.Lstat(shared)
	if err != nil {
		return err
	}
	for name := b.ref; name != "."; name = path.Dir(name) {
		if isLink(filepath.Join(b.user.commonDir, name)) || before.IsLink() || b.user.reftable && !before.Exists() {
			return errors.New("a link leads its refs out of the repository")
		}
	}
	if _, err := output(b.git(ctx, append([]string{"update-ref", "--no-deref"}, args...)...)); err != nil || !before.Exists() {
		return err
	}
	replaced := []string{shared}
	if b.user.reftable {
		tables, _ := b.common.ReadFile(shared, maxRulesBytes)
		for table := range strings.FieldsSeq(string(tables)) {
			replaced = append(replaced, "reftable/"+table)
		}
	}
	for _, name := range replaced {
		if now, _ := b.common.Lstat(name); now.Exists() && (now.UID != before.UID || now.Perm() != before.Perm()) {
			err = errors.Join(err, b.makeLike(name, before, before.Perm()))
		}
	}
	return err
}

// temporary names a file that a repeat finds again, and that `git gc` would clear away.
func (b *userBranch) temporary() string {
	return fmt.Sprintf("objects/tmp_drydock_%.8x", sha256.Sum256([]byte(b.repo.dir+b.ref)))
}
