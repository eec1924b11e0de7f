package repo

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"drydock/internal/repo/nofollow"
	"drydock/internal/repo/object"
)

// Prune drops the refs, objects and undo records that neither keepCommits, with
// their ancestors, nor the undoing of keepRuns need. It returns the bytes freed.
// It needs the repository to itself: see Monopolize. No other call on r may run meanwhile.
func (r *Repo) Prune(ctx context.Context, keepCommits, keepRuns []string) (freed int64, err error) {
	if !r.alone {
		if err := r.Monopolize(ctx); err != nil {
			return 0, err
		}
		defer func() { r.alone, err = false, errors.Join(err, r.share(ctx)) }()
	}
	lock, err := r.lockProject(ctx)
	if err != nil {
		return 0, err
	}
	defer lock.Release()
	p := &pruner{repo: r, objects: map[string]bool{}, copies: map[string]bool{}, records: map[string]bool{}}
	for _, commit := range keepCommits {
		if err := errors.Join(ctx.Err(), p.needHistory(commit)); err != nil {
			return 0, err
		}
	}
	for _, run := range keepRuns {
		if err := p.needRecord(run); err != nil {
			return 0, err
		}
	}
	err = p.dropTheRest(ctx)
	return p.freed, err
}

// pruner finds all that is needed before it removes anything.
type pruner struct {
	repo                     *Repo
	objects, copies, records map[string]bool
	freed                    int64
}

func (p *pruner) needHistory(id string) error {
	for p.repo.objects.Has(id) && !p.objects[id] {
		c, err := p.repo.objects.ReadCommit(id)
		if err == nil {
			err = p.needTree(c.Tree)
		}
		if err != nil {
			return err
		}
		if note, found := strings.CutPrefix(c.Message, notedMessage); found {
			p.objects[note] = true
		}
		p.objects[id], id = true, c.Parent
	}
	return nil
}

func (p *pruner) needTree(id string) error {
	if id == "" || p.objects[id] {
		return nil
	}
	entries, err := p.repo.objects.ReadFolder(id)
	if err != nil {
		return err
	}
	p.objects[id] = true
	for _, e := range entries {
		if err := p.needTree(e.Subtree()); err != nil {
			return err
		}
		p.objects[e.ID] = true
	}
	return nil
}

func (p *pruner) needRecord(run string) error {
	record, err := p.repo.loadJournal(p.repo.recordPath(run))
	if err != nil || record == nil {
		return err
	}
	p.records[filepath.Base(p.repo.recordPath(run))] = true
	for _, file := range record.files {
		p.copies[file.before.blob], p.copies[file.after.blob] = true, true
	}
	return nil
}

// dropTheRest removes what vouches for an object before the object: a cache is
// believed if its commit exists, so after a crash no commit may lack its files.
func (p *pruner) dropTheRest(ctx context.Context) error {
	r := p.repo
	isCommit := func(id string) bool {
		found, err := r.objects.Open("commit", id)
		return err == nil && found.Close() == nil
	}
	var h history
	if len(p.objects) > 0 {
		loadCache(r.path("history.layers"), h.code)
	}
	for _, step := range []func() error{
		func() error { return p.drop(r.path("runs"), func(name string) bool { return p.records[name] }) },
		func() error {
			return p.drop(r.path("git", "refs", "drydock"), func(id string) bool { return p.objects[id] })
		},
		func() error {
			return p.dropObjects(r.objects, func(id string) bool { return p.objects[id] || !isCommit(id) })
		},
		func() error { return p.dropObjects(r.objects, func(id string) bool { return p.objects[id] }) },
		func() error { return p.dropObjects(r.undoCopies, func(id string) bool { return p.copies[id] }) },
		func() error {
			return p.drop(r.path("history"), func(name string) bool {
				return slices.ContainsFunc(h.layers, func(l layer) bool { return l.name == name })
			})
		},
		func() error { return p.drop(r.path("tmp"), func(string) bool { return false }) },
	} {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pruner) dropObjects(store object.Store, needed func(id string) bool) error {
	var errs []error
	err := p.drop(store.Dir, func(name string) bool {
		folder := filepath.Join(store.Dir, name)
		if len(name) == 2 {
			errs = append(errs, p.drop(folder, func(rest string) bool { return needed(name + rest) }))
		}
		return nofollow.StatPath(folder).IsDir() // Any file here is a dead process's temporary one.
	})
	return errors.Join(append(errs, err)...)
}

// drop removes, durably, what is in dir and not needed.
func (p *pruner) drop(dir string, needed func(name string) bool) error {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	files = slices.DeleteFunc(files, func(file fs.DirEntry) bool { return needed(file.Name()) })
	if err != nil || len(files) == 0 {
		return err
	}
	for _, file := range files {
		name := filepath.Join(dir, file.Name())
		size := TreeBytes(name)
		if err := RemoveTree(name); err != nil {
			return err
		}
		p.freed += size
	}
	return syncPath(dir)
}

// TreeBytes adds up the sizes of the files that can be seen at or below path. It follows no link.
func TreeBytes(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			if info, err := file.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
