package repo

import (
	"cmp"
	"context"
	"errors"

	"drydock/internal/repo/object"
)

// Combined is the outcome of Combine.
type Combined struct {
	// Commit has all that merged cleanly. It is a child of onto, or onto itself.
	Commit string
	// Conflicts lists, sorted, the paths that were left as they are in onto.
	Conflicts []string
}

// Combine merges the change between from and to into onto, following renames.
// The same arguments give the same commit, whatever any config or attribute says.
func (r *Repo) Combine(ctx context.Context, onto, from, to, message string) (Combined, error) {
	var s sides
	var errs [3]error
	s.base, errs[0] = r.treeID(from)
	s.ours, errs[1] = r.treeID(onto)
	s.theirs, errs[2] = r.treeID(to)
	if err := cmp.Or(ctx.Err(), errs[0], errs[1], errs[2]); err != nil {
		return Combined{}, err
	}
	batch := r.objects.NewBatch()
	defer batch.Discard()
	var combined Combined
	tree, err := r.joinApart(batch, s)
	if errors.Is(err, errOverlap) {
		tree, combined.Conflicts, err = r.joinOverlapping(ctx, batch, s)
	}
	if err == nil {
		tree, err = batch.Top(tree)
	}
	if err == nil {
		combined.Commit, err = r.commitTree(batch, tree, onto, message)
	}
	if err != nil {
		return Combined{}, err
	}
	return combined, nil
}

// sides are the three versions of a folder in a merge, by the ids of their trees.
type sides struct{ base, ours, theirs string }

var errOverlap = errors.New("both sides changed one path")

// joinApart merges sides that changed different files. It enters only the
// folders that both changed.
func (r *Repo) joinApart(batch *object.Batch, s sides) (string, error) {
	switch s.base {
	case s.theirs:
		return s.ours, nil
	case s.ours:
		return s.theirs, nil
	}
	rows, err := r.objects.Align(s.base, s.ours, s.theirs)
	if err != nil {
		return "", err
	}
	joined := make([]object.Entry, 0, len(rows))
	for _, row := range rows {
		base, ours, theirs := row[0], row[1], row[2]
		switch {
		case base == theirs:
		case base == ours:
			ours = theirs
		case ours.Mode == object.ModeTree && theirs.Mode == object.ModeTree && !base.Leaf().Exists():
			if ours.ID, err = r.joinApart(batch, sides{base.ID, ours.ID, theirs.ID}); err != nil {
				return "", err
			}
		default: // Even what both sides deleted may be two different renames.
			return "", errOverlap
		}
		if ours.Exists() {
			joined = append(joined, ours)
		}
	}
	return batch.PutFolder(joined)
}
