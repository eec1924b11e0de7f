package object

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Change is a file before and after. The zero Entry stands for an absent one.
type Change struct {
	Path     string
	Old, New Entry
}

// Compare lists the files that differ between two trees, sorted by path. It
// enters no folder that is the same in both, and stops at a name that check refuses.
func (s Store) Compare(before, after string, check func(dir, name string) error) ([]Change, error) {
	changes, err := s.appendChanges(nil, before, after, "", check)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func (s Store) appendChanges(changes []Change, before, after, prefix string, check func(dir, name string) error) ([]Change, error) {
	if before == after {
		return changes, nil
	}
	rows, err := s.Align(before, after)
	if err != nil {
		return nil, err
	}
	for name, row := range rows {
		if row[0] == row[1] {
			continue
		}
		if err := check(prefix, name); err != nil {
			return nil, err
		}
		if row[0].Leaf() != row[1].Leaf() {
			changes = append(changes, Change{prefix + name, row[0].Leaf().at(prefix), row[1].Leaf().at(prefix)})
		}
		if changes, err = s.appendChanges(changes, row[0].Subtree(), row[1].Subtree(), prefix+name+"/", check); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (e Entry) at(prefix string) Entry {
	if e.Exists() {
		e.Path = prefix + e.Path
	}
	return e
}

// ErrClash says that a file and a folder would have the same path.
var ErrClash = errors.New("it would be both a file and a folder")

// Edit adds a tree like the given one, with each change's path set to New. It
// reads and writes only the folders on the way to those paths.
func (b *Batch) Edit(tree string, changes []Change) (string, error) {
	id, err := b.editFolder(tree, "", changes)
	if err != nil {
		return "", err
	}
	return b.Top(id)
}

func (b *Batch) editFolder(tree, prefix string, changes []Change) (string, error) {
	if len(changes) == 0 {
		return tree, nil
	}
	listed, err := b.store.ReadFolder(tree)
	if err != nil {
		return "", err
	}
	entries := make(map[string]Entry, len(listed))
	for _, e := range listed {
		entries[e.Path] = e
	}
	here, below := map[string]Entry{}, map[string][]Change{}
	for _, c := range changes {
		if name, _, nested := strings.Cut(c.Path[len(prefix):], "/"); nested {
			below[name] = append(below[name], c)
		} else if c.New.Exists() {
			here[name] = Entry{name, c.New.Mode, c.New.ID}
		} else if entries[name].Mode != ModeTree {
			delete(entries, name)
		}
	}
	for name, inner := range below {
		id, err := b.editFolder(entries[name].Subtree(), prefix+name+"/", inner)
		switch occupied := entries[name].Leaf().Exists(); {
		case err != nil:
			return "", err
		case id != "" && occupied:
			return "", fmt.Errorf("%q: %w", prefix+name, ErrClash)
		case id != "":
			entries[name] = Entry{name, ModeTree, id}
		case !occupied:
			delete(entries, name)
		}
	}
	for name, e := range here {
		if entries[name].Mode == ModeTree {
			return "", fmt.Errorf("%q: %w", prefix+name, ErrClash)
		}
		entries[name] = e
	}
	return b.PutFolder(slices.Collect(maps.Values(entries)))
}
