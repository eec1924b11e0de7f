package run

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"drydock/internal/event"
	"drydock/internal/weakening"
)

// flagTests gives a reason for each way in which the result makes its own checks easier.
func (r *run) flagTests(ctx context.Context, files []event.File) ([]event.Reason, error) {
	s := r.state
	if s.Spec.Job == event.JobExec || s.Spec.Job == event.JobNew || len(files) == 0 {
		return nil, nil
	}
	var checks []string
	for _, check := range s.finalChecks() {
		checks = append(checks, check.Text)
	}
	var changes []weakening.Change
	for _, file := range files {
		change, old := weakening.Change{Path: file.Path, OldPath: file.OldPath}, cmp.Or(file.OldPath, file.Path)
		if !weakening.Matters(file.Path, checks) && !weakening.Matters(old, checks) {
			continue
		}
		var err error
		if file.Status != "added" {
			change.Before, err = r.readPresent(ctx, s.Spec.Base, old)
		}
		if err == nil && file.Status != "deleted" {
			change.After, err = r.readPresent(ctx, s.Head(), file.Path)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	// An unchanged Makefile or package.json says which changed scripts a check reaches.
	for _, file := range weakening.Consulted(checks) {
		if slices.ContainsFunc(files, func(f event.File) bool { return f.Path == file || f.OldPath == file }) {
			continue
		}
		if content, err := r.readPresent(ctx, s.Spec.Base, file); err == nil {
			changes = append(changes, weakening.Change{Path: file, Before: content, After: content})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return weakening.Find(changes, checks), nil
}

// readPresent is never nil, which would mean that the file is absent.
func (r *run) readPresent(ctx context.Context, commit, file string) ([]byte, error) {
	content, err := r.site.Repo.ReadFile(ctx, commit, file)
	return append([]byte{}, content...), err
}
