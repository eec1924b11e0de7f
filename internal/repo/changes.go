package repo

import (
	"context"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"drydock/internal/repo/object"
)

// Change is the difference in one file between two commits.
type Change struct {
	// OldPath is set for a renamed file.
	Path, OldPath string
	// Status is added, modified, deleted or renamed.
	Status string
	// Added and Removed count lines, and are zero for a binary file.
	Added, Removed int
	Binary         bool
}

// Changes lists the files that differ between two commits.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	var listing strings.Builder
	if err := r.diffTree(ctx, from, to, &listing, nil, "--raw", "--numstat", "-z"); err != nil {
		return nil, err
	}
	// First come all raw records, then the counts in the same order.
	var changes []Change
	fields := records(listing.String())
	for ; len(fields) > 0 && fields[0][0] == ':'; fields = fields[2:] {
		change := Change{Path: fields[1], Status: "modified"}
		switch fields[0][strings.LastIndexByte(fields[0], ' ')+1] {
		case 'A':
			change.Status = "added"
		case 'D':
			change.Status = "deleted"
		case 'R':
			change = Change{Path: fields[2], OldPath: fields[1], Status: "renamed"}
			fields = fields[1:]
		}
		changes = append(changes, change)
	}
	for i := range changes {
		change := &changes[i]
		counts := strings.SplitN(fields[0], "\t", 3)
		if change.Binary = counts[0] == "-"; !change.Binary {
			change.Added, _ = strconv.Atoi(counts[0])
			change.Removed, _ = strconv.Atoi(counts[1])
		}
		if fields = fields[1:]; change.OldPath != "" {
			fields = fields[2:]
		}
	}
	return changes, nil
}

// Diff writes the patch between two commits, in a form that `git apply` takes.
func (r *Repo) Diff(ctx context.Context, from, to string, w io.Writer) error {
	return r.diffTree(ctx, from, to, w, nil, "--patch", "--binary")
}

// maxPathBytes keeps a command line far below the kernel's limit.
const maxPathBytes = 64 << 10

// DiffOf is Diff for the given files and folders only. They are names, not
// patterns, and with none nothing is written.
func (r *Repo) DiffOf(ctx context.Context, from, to string, paths []string, w io.Writer) error {
	changes, err := r.compare(from, to)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, name := range paths {
		wanted[path.Clean(name)] = true
	}
	changes = slices.DeleteFunc(changes, func(c object.Change) bool { return !wanted["."] && !within(c.Path, wanted) })
	for len(changes) > 0 {
		var names []string
		for size := 0; len(changes) > 0 && size < maxPathBytes; changes = changes[1:] {
			names, size = append(names, changes[0].Path), size+len(changes[0].Path)+1
		}
		if err := r.diffTree(ctx, from, to, w, names, "--patch", "--binary"); err != nil {
			return err
		}
	}
	return nil
}

// within reports whether a file is one of paths, or lies below one.
func within(file string, paths map[string]bool) bool { return paths[file] || liesBelow(file, paths) }

// ChangedPaths lists, sorted, the files that differ between two commits: a
// renamed one by both its names. It reads only the folders that differ.
func (r *Repo) ChangedPaths(from, to string) ([]string, error) {
	changes, err := r.compare(from, to)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

func (r *Repo) compare(from, to string) ([]object.Change, error) {
	before, err := r.treeID(from)
	if err != nil {
		return nil, err
	}
	after, err := r.treeID(to)
	if err != nil {
		return nil, err
	}
	return r.objects.Compare(before, after, checkName)
}

func (r *Repo) diffTree(ctx context.Context, from, to string, w io.Writer, paths []string, format ...string) error {
	if err := r.checkCommits(from, to); err != nil || from == to {
		return err
	}
	args := append([]string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv"}, format...)
	return run(r.git(ctx, r.path("git"), slices.Concat(args, []string{from, to, "--"}, paths)...), w)
}
