package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"drydock/internal/repo/object"
	"drydock/internal/secret"
)

const uncommittedMessage = "Uncommitted work\n\nThe changes that were in the folder when Drydock's run began."

// branchBuilder turns commits of Drydock's into commits of the user's kind, where
// the project may be a subfolder and have LFS pointers and submodules.
type branchBuilder struct {
	*view
	batch             *object.Batch
	author, committer string
	tip, tree         string
	// trackedSecrets has the secret files that may be in a commit.
	trackedSecrets map[string]bool
	// theirs has entries that are in the user's form already.
	theirs map[object.Entry]bool
	// fixed says, by path, why the branch cannot take a change at or below it.
	fixed map[string]string
}

// build makes the branch's objects in the view, and returns its tip.
func (v *view) build(ctx context.Context, o BranchOptions) (tip string, err error) {
	if v.user.format != v.repo.objects.Format {
		return "", fmt.Errorf("the repository now uses %s, and Drydock's copy of it %s", v.user.format, v.repo.objects.Format)
	}
	store := v.newObjects()
	store.ForeignTree = func(id string) ([]byte, error) { return v.readTreeObject(ctx, id) }
	b := &branchBuilder{view: v, batch: store.NewBatch(), trackedSecrets: map[string]bool{}, theirs: map[object.Entry]bool{}, fixed: map[string]string{}}
	if b.author, b.committer, err = v.repo.signatures(ctx, v.user, o.When); err != nil {
		return "", err
	}
	if err := b.start(ctx, o.Head, o.Base); err != nil {
		return "", err
	}
	previous := o.Base
	for _, step := range o.Steps {
		if err := b.follow(ctx, previous, step.Commit); err != nil {
			return "", err
		}
		if err := b.commit(cmp.Or(strings.TrimSpace(step.Message), "Result")); err != nil {
			return "", err
		}
		previous = step.Commit
	}
	if b.tip == "" {
		return "", errors.New("there is nothing to commit")
	}
	return b.tip, nil
}

// start leads from the user's head to the base, by a commit if they differ.
func (b *branchBuilder) start(ctx context.Context, head, base string) error {
	if err := b.repo.checkCommits(base); err != nil {
		return err
	}
	var committed []indexEntry
	if b.tip = head; head != "" {
		content, err := b.readNeeded(ctx, head)
		if err != nil {
			return err
		}
		b.tree, _, _ = strings.Cut(strings.TrimPrefix(string(content), "tree "), "\n")
		if committed, _, err = b.listCommit(ctx, head); err != nil {
			return err
		}
	}
	headTree := cmp.Or(b.tree, b.user.format.ID("tree", nil))
	id, snapshot, err := b.repo.snapshotOf(base)
	if err != nil {
		return err
	}
	if err := b.addUncommitted(ctx, committed, id, snapshot); err != nil {
		return err
	}
	if err := b.follow(ctx, id, base); err != nil || b.tree == "" || b.tree == headTree {
		return err
	}
	return b.commit(uncommittedMessage)
}

// follow makes the change between two commits of Drydock's to the branch's tree.
func (b *branchBuilder) follow(ctx context.Context, from, to string) error {
	changes, err := b.repo.compare(from, to)
	if err != nil {
		return err
	}
	for _, c := range changes {
		for end := range len(c.Path) + 1 {
			if why := b.fixed[c.Path[:end]]; why != "" && (end == len(c.Path) || c.Path[end] == '/') {
				return fmt.Errorf("%q was changed, and %q %s", c.Path, c.Path[:end], why)
			}
		}
	}
	// The earlier rules count too, or dropping an attribute would commit in the clear what a filter encrypts.
	return b.change(ctx, changes, b.repo.scopesInCommit(to), b.repo.scopesInCommit(from))
}

// change edits the branch's tree. The first of rules that names a filter for a file holds.
func (b *branchBuilder) change(ctx context.Context, changes []object.Change, rules ...*scopes) (err error) {
	var edits []object.Change
	for _, c := range changes {
		if secret.IsSecretFile(c.Path) && !b.trackedSecrets[c.Path] {
			continue
		}
		if c.New.Exists() && c.New.Mode != object.ModeSubmodule && !b.theirs[c.New] {
			if c.New.ID, err = b.addBlob(ctx, c, rules); err != nil {
				return err
			}
		}
		c.Path = b.user.prefix + c.Path
		edits = append(edits, c)
	}
	if len(edits) == 0 {
		return nil
	}
	if b.tree, err = b.batch.Edit(b.tree, edits); err != nil {
		return err
	}
	return b.batch.Flush()
}

// addBlob adds a file as the user's Git would store it, and returns that id.
func (b *branchBuilder) addBlob(ctx context.Context, c object.Change, rules []*scopes) (string, error) {
	var filter string
	for _, version := range rules {
		conversion, err := version.conversion(ctx, c.Path, c.New.Mode)
		if err != nil {
			return "", err
		}
		filter = cmp.Or(filter, conversion.Filter)
	}
	if filter == "" {
		return c.New.ID, b.batch.Copy(b.repo.objects, "blob", c.New.ID)
	}
	if filter != "lfs" {
		return "", fmt.Errorf("%q needs the filter %q, and Drydock runs no filter", c.Path, filter)
	}
	pointer, err := b.repo.lfsForm(c.New.ID)
	if err != nil {
		return "", err
	}
	// If the repository has the pointer, LFS has been given the content.
	if id := b.user.format.ID("blob", pointer); id != c.New.ID && !b.hasObject(ctx, id) {
		return "", fmt.Errorf("%q has new content, which only Git LFS can store", c.Path)
	}
	return b.batch.Put("blob", pointer)
}

func (b *branchBuilder) commit(message string) error {
	tree, err := b.batch.Top(b.tree)
	if err != nil {
		return err
	}
	if b.tip, err = b.batch.Put("commit", object.Commit{Tree: tree, Parent: b.tip, Message: message}.By(b.author, b.committer)); err != nil {
		return err
	}
	return b.batch.Flush()
}

func (v *view) hasObject(ctx context.Context, id string) bool {
	return v.user.format.IsID(id) && run(v.git(ctx, "cat-file", "-e", id), nil) == nil
}

// readTreeObject saves a process where the store has the same tree, as it mostly does.
func (v *view) readTreeObject(ctx context.Context, id string) ([]byte, error) {
	if id == v.user.format.ID("tree", nil) {
		return nil, nil
	}
	if v.repo.objects.Has(id) {
		return v.repo.objects.Read("tree", id)
	}
	return v.readNeeded(ctx, id)
}

func (v *view) readNeeded(ctx context.Context, id string) (content []byte, err error) {
	if v.user.format.IsID(id) {
		content, err = v.readObject(ctx, id)
	}
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("the repository lacks the object %q", id)
	}
	return content, err
}
