package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"drydock/internal/fault"
)

// BranchOptions describe a branch for the user's repository.
type BranchOptions struct {
	// Name is the branch's name, without refs/heads/.
	Name string
	// Head and Base are the Head and Commit of the run's snapshot.
	Head, Base string
	// Steps are commits of Drydock's, each following the one before, from Base on.
	Steps []Step
	// When dates every commit. The zero time stands for that of the first call.
	When time.Time
}

// Step is one commit of a branch.
type Step struct{ Commit, Message string }

// Branch creates a branch in the user's repository: on top of Head, a commit for
// uncommitted work if there was any, then one for each step. It writes a pack
// and the ref, runs no program of the user's, and may be repeated after a crash.
// Any failure but the end of ctx has the code `no_branch`.
func (r *Repo) Branch(ctx context.Context, o BranchOptions) (tip string, err error) {
	err = r.onBranch(ctx, o.Name, func(b *userBranch) (err error) {
		tip, err = b.make(ctx, o)
		return err
	})
	if err != nil {
		return "", explained(ctx, err, "no_branch", "the branch "+o.Name+" was not made",
			"The result is kept: `drydock apply` writes it into your folder, where you can commit it.")
	}
	return tip, nil
}

// RemoveBranch deletes a branch if it still points at tip and is checked out
// nowhere. Otherwise it fails with `branch_kept`. A missing branch is no error.
func (r *Repo) RemoveBranch(ctx context.Context, name, tip string) error {
	err := r.onBranch(ctx, name, func(b *userBranch) error { return b.remove(ctx, tip) })
	if err == nil || errors.Is(err, errNotInGit) {
		return nil
	}
	return explained(ctx, err, "branch_kept", "the branch "+name+" was kept", "Delete it with `git branch -D` once you no longer need it.")
}

func explained(ctx context.Context, err error, code, what, fix string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(code, "%s: %w", what, err).WithFix("%s", fix)
}

var errNotInGit = errors.New("the project is not in a Git repository")

func (r *Repo) onBranch(ctx context.Context, name string, do func(*userBranch) error) error {
	lock, err := r.lock(ctx, "branch")
	if err != nil {
		return err
	}
	defer lock.Release()
	user, err := r.userRepoAt(ctx, r.project)
	if err != nil {
		return err
	}
	if user.gitDir == "" {
		return errNotInGit
	}
	b, err := r.openBranch(ctx, user, name)
	if err != nil {
		return err
	}
	defer b.close()
	return do(b)
}

func (b *userBranch) make(ctx context.Context, o BranchOptions) (string, error) {
	current, err := b.read(ctx)
	if err != nil {
		return "", err
	}
	record := b.loadRecord()
	if request := o.digest(); record.request != request || !b.hasObject(ctx, record.tip()) {
		tip, err := b.build(ctx, o)
		if err != nil || tip == current {
			return tip, err
		}
		if err := b.checkMovable(ctx, current, record); err != nil {
			return "", err
		}
		record.request, record.tips = request, append(record.tips, tip)
		if err := errors.Join(b.saveRecord(record), b.repo.beforeStep()); err != nil {
			return "", err
		}
		if err := b.deliverObjects(ctx); err != nil {
			return "", err
		}
	} else if current != record.tip() {
		if err := b.checkMovable(ctx, current, record); err != nil {
			return "", err
		}
	}
	return record.tip(), b.point(ctx, current, record)
}

func (b *userBranch) checkMovable(ctx context.Context, current string, record branchRecord) error {
	if current != "" && !slices.Contains(record.tips, current) {
		return errors.New("a branch of that name exists, with commits that Drydock did not put there")
	}
	return b.checkNotInUse(ctx)
}

func (b *userBranch) remove(ctx context.Context, tip string) error {
	current, err := b.read(ctx)
	if err != nil {
		return err
	}
	if current != "" {
		if current != tip {
			return errors.New("it has moved since Drydock made it")
		}
		if err := b.checkNotInUse(ctx); err != nil {
			return err
		}
		if err := b.delete(ctx, tip); err != nil {
			return err
		}
	}
	return RemoveTree(b.recordPath())
}

func (o BranchOptions) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", o.Head, o.Base, o.Steps, o.When.Unix())))
}

// branchRecord is saved before the user's repository is touched. By it Drydock
// knows its own branch, and a lock that a crash left there.
type branchRecord struct {
	// request is the digest of the options that gave the last of tips.
	request string
	tips    []string
}

func (r branchRecord) tip() string { return strings.Join(r.tips[max(0, len(r.tips)-1):], "") }

func (r *branchRecord) code(c *codec) {
	c.text(&r.request)
	codeList(c, &r.tips, c.text)
}

func (b *userBranch) recordPath() string {
	return b.repo.path("branches", fmt.Sprintf("%x", sha256.Sum256([]byte(b.ref))))
}

// loadRecord gives an empty record for a lost one, and then no branch is Drydock's to move.
func (b *userBranch) loadRecord() (record branchRecord) {
	loadCache(b.recordPath(), record.code)
	return record
}

func (b *userBranch) saveRecord(record branchRecord) error {
	if err := os.MkdirAll(b.repo.path("branches"), 0o700); err != nil {
		return err
	}
	return b.repo.writeDurably(b.recordPath(), encodeChecked(record.code))
}
