package repo

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
)

// Undo takes an applied run back out of the project, all or nothing, and keeps
// the edits that the user made since.
func (r *Repo) Undo(ctx context.Context, id string) (Outcome, error) {
	lock, err := r.lockProject(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer lock.Release()
	record, err := r.appliedRecord(id)
	if err != nil || record == nil {
		return Outcome{AlreadyDone: err == nil}, err
	}
	p, err := r.newPlanner(id, record.root)
	if err != nil {
		return Outcome{}, err
	}
	defer p.close()
	p.undo = true
	if err := p.planUndo(ctx, record); err != nil {
		return Outcome{}, err
	}
	return p.finish(ctx, "Undo later runs first, or take back your own edits to those files, and undo again.")
}

func (p *planner) planUndo(ctx context.Context, record *journal) error {
	// The roots differ if the user has deleted the project.
	lead, err := filepath.Rel(p.root, record.root)
	if err != nil {
		return err
	}
	for _, file := range record.files {
		file.path = filepath.Join(lead, file.path)
		if err := errors.Join(ctx.Err(), p.planRevert(ctx, file)); err != nil {
			return err
		}
	}
	spare := map[string]bool{}
	for _, folder := range record.madeFolders {
		spare[filepath.Join(lead, folder.path)] = true
	}
	for i, folder := range record.removedFolders {
		record.removedFolders[i].path = filepath.Join(lead, folder.path)
	}
	return p.planFolders(record.removedFolders, spare)
}

func (p *planner) planRevert(ctx context.Context, file fileStep) error {
	current, raw, err := p.current(file.path)
	if err != nil {
		return err
	}
	if !current.exists() && file.after.exists() {
		// Behind a link, the applied file may still be there.
		if resolved, err := resolve(p.dir, file.path, false); err != nil || resolved != file.path {
			p.conflict(file.path, "a link has taken the place of its folder")
			return err
		}
	}
	restored, content, ok, err := p.repo.revert(ctx, file, current, raw)
	if err != nil {
		return err
	}
	if !ok {
		p.conflict(file.path, "it was changed after the apply")
		return nil
	}
	if restored.blob != file.before.blob && restored.blob != current.blob {
		p.merged = append(p.merged, strings.TrimPrefix(file.path, p.prefix))
	}
	return p.change(file.path, current, raw, restored, content)
}

// revert takes a step back out of a file as it is now. It is not ok if the
// user's edits conflict with that.
func (r *Repo) revert(ctx context.Context, file fileStep, current version, raw []byte) (restored version, content []byte, ok bool, err error) {
	applied, err := r.readCopy(file.after)
	if err != nil {
		return version{}, nil, false, err
	}
	original, err := r.readCopy(file.before)
	if err != nil {
		return version{}, nil, false, err
	}
	merged, why, err := r.merge(ctx, applied, text{current.mode &^ permBits, raw}, original)
	if err != nil || why != "" || merged.kind == 0 {
		return version{}, nil, err == nil && why == "", err
	}
	restored = file.before
	if merged.kind == current.mode&^permBits {
		restored = current // The user's later chmod or chown stays.
		if file.after.mode == current.mode && merged.kind == original.kind {
			restored.mode = file.before.mode
		}
	}
	restored.blob = r.undoCopies.Format.ID("blob", merged.content)
	return restored, merged.content, true, nil
}

func (r *Repo) readCopy(v version) (text, error) {
	if !v.exists() {
		return text{}, nil
	}
	content, err := r.undoCopies.Read("blob", v.blob)
	return text{v.mode &^ permBits, content}, err
}
