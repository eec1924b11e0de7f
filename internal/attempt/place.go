package attempt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"drydock/internal/environment"
	"drydock/internal/repo"
	"drydock/internal/sandbox"
)

// place is a slot, and the commit that its checkout is at.
type place struct {
	repo     *repo.Repo
	slot     *environment.Slot
	checkout *repo.Checkout
	commit   string
	// tools are the recipe's folders of programs.
	tools []string
	// lent are the files that lendSetupFiles put in.
	lent []repo.Write
}

// moveTo makes the checkout equal to a commit, with or without the ignored
// files and dependency folders that are in it.
func (p *place) moveTo(ctx context.Context, commit string, keepProducts bool) (err error) {
	uid, gid := sandbox.HostOwner()
	p.commit, p.lent = commit, nil
	p.checkout, err = p.slot.Checkout(ctx, p.repo, commit, repo.CheckoutOptions{Owner: repo.Owner{UID: uid, GID: gid}, KeepProducts: keepProducts})
	return err
}

// setUp is the note that a slot keeps of a set-up that passed. A checkout
// carries only ignored products from one commit to the next, so the two commits
// stand for the other files that set-up made.
type setUp struct{ Key, Before, After string }

func (p *place) note() setUp {
	var note setUp
	_ = json.Unmarshal([]byte(p.slot.Note()), &note) // no note, no set-up
	return note
}

func (p *place) setNote(note setUp) error {
	data, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return p.slot.SetNote(string(data))
}

// noteSetup records that set-up has just passed here.
func (p *place) noteSetup(ctx context.Context, key string) error {
	after, err := p.checkout.Harvest(ctx, repo.HarvestOptions{Message: "Set-up"})
	if err != nil {
		return err
	}
	return p.setNote(setUp{Key: key, Before: p.commit, After: after})
}

// enter moves to a commit, with all that the noted set-up installed.
func (p *place) enter(ctx context.Context, commit string) error {
	if err := p.moveTo(ctx, commit, true); err != nil {
		return err
	}
	return p.lendSetupFiles(ctx)
}

func (p *place) lendSetupFiles(ctx context.Context) error {
	note := p.note()
	if note.Before == note.After {
		return nil
	}
	changes, err := p.repo.Changes(ctx, note.Before, note.After)
	if err != nil {
		return err
	}
	files, err := p.repo.Files(ctx, note.After)
	if err != nil {
		return err
	}
	for _, change := range changes {
		i, _ := slices.BinarySearchFunc(files, change.Path, func(f repo.File, path string) int { return strings.Compare(f.Path, path) })
		if change.Status != "added" || !files[i].Mode.IsRegular() {
			continue
		}
		if _, err := p.checkout.ReadFile(change.Path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		content, err := p.repo.ReadFile(ctx, note.After, change.Path)
		if err != nil {
			return err
		}
		p.lent = append(p.lent, repo.Write{Path: change.Path, Content: content, Executable: files[i].Mode&0o100 != 0})
	}
	return p.checkout.Write(p.lent)
}

func (p *place) holds(lent repo.Write) bool {
	content, err := p.checkout.ReadFile(lent.Path)
	return err == nil && bytes.Equal(content, lent.Content)
}

// isAsLent reports whether a file is set-up's, and unchanged.
func (p *place) isAsLent(file string) bool {
	i := slices.IndexFunc(p.lent, func(lent repo.Write) bool { return lent.Path == file })
	return i >= 0 && p.holds(p.lent[i])
}

// harvest commits the checkout's changes, less the lent files that are as they were.
func (p *place) harvest(ctx context.Context, options repo.HarvestOptions) (string, error) {
	var deletes []repo.Write
	for _, lent := range p.lent {
		if p.holds(lent) {
			deletes = append(deletes, repo.Write{Path: lent.Path, Delete: true})
		}
	}
	if len(deletes) > 0 {
		if err := p.checkout.Write(deletes); err != nil {
			return "", err
		}
	}
	return p.checkout.Harvest(ctx, options)
}
